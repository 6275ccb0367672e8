--- Counts the instructions of each function, exactly, with valgrind's callgrind.
local callgrind = require "tare.callgrind"

---@type tare.Instrument
local M = { is_profiler = true, counts_work = true, slowdown = callgrind.SLOWDOWN }

function M.check() callgrind.check "the profiler callgrind is a part of valgrind" end

function M.wrap(_, _, step) return callgrind.wrap(step) end

function M.after(_, trial)
  if not trial.has_passed then return callgrind.explain_failure(trial) end
  return { profile = { format = "callgrind", files = callgrind.read(trial).files, covers = "user_time" } }
end

return M
