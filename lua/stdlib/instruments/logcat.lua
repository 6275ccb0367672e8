--- Keeps what an Android phone logs during a trial, as logcat.txt in the trial's output folder.
local fs = require "tare.fs"
local phones = require "tare.hardware.android"

---@type tare.Instrument
local M = {}

function M.before(_, trial)
  trial.shell = phones.current().shell
  trial.shell:run "logcat -b all -c; true"
end

function M.after(_, trial)
  if not trial.shell then return end
  local is_read, log = pcall(trial.shell.run, trial.shell, "logcat -d", { timeout = 30 })
  if not is_read then return { warnings = { "logcat could not be read" } } end
  local is_warm_up = trial.number == 0
  if log:find("%S") and not is_warm_up then assert(fs.write(trial.output_dir .. "/logcat.txt", log)) end
end

return M
