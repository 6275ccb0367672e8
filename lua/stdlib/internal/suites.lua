--- Asks a suite for its part of a class, or to stand in for its tool.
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

---@param words string[] the suite's name, and its arguments
---@return integer exit_code
function M.command(words)
  local suite = modules.find("suites", words[1], "drop-in") --[[@as tare.Suite]]
  if not suite.command then options.refuse(('the suite "%s" stands in for no tool'):format(words[1])) end
  return suite.command { table.unpack(words, 2) } or 0
end

return M
