--- Asks a suite for its part of a class.
local modules = require "tare.internal.modules"
local options = require "tare.options"

local M = {}

---@param name string
---@param with table<string, any>
---@param directory string
---@return table
function M.expand(name, with, directory)
  local suite = modules.find("suites", name, "suite") --[[@as tare.Suite]]
  if not suite.expand then
    options.refuse(('the suite "%s" has no `expand`, so it cannot make a class'):format(name))
  end
  options.check(with, suite.options, ('the suite "%s"'):format(name))
  return suite.expand(with, { directory = directory })
end

return M
