--- Puts the words of the setting `wrap` before each timed command. The setting switches it on.
local options = require "tare.options"

---@type tare.Instrument
local M = {}

function M.wrap(device, _, step)
  local words = step.wrap or {}
  if words[1] and device.runs_apps and step.is_remote then
    options.refuse "this device starts an app, and has no command line that words could be put before"
  end
  return table.move(step.words, 1, #step.words, #words + 1, words)
end

return M
