--- PerfZero's classes, summaries and command line. What only a report or the drop-in needs is loaded when it is needed.
local json = require "tare.json"
local python = require "tare.suites.python"

local M = {
  parser = require "tare.suites.perfzero.parser",
  options = {
    class = "string",
    interpreter = "string",
    path = "table",
    arguments = "string|table",
    bare = "boolean",
    profile = "table",
    output = "string",
    execution_id = "any",
    scratch_url = "string",
  },
}

--- A Python class, with PerfZero's own doings around each method.
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return table
function M.expand(with, ctx)
  local own =
    { bare = with.bare, profile = with.profile, execution_id = with.execution_id, scratch_url = with.scratch_url }
  own.output = with.output or "output"
  local more = { "--observer", "{{tare.suites.perfzero.observer.py}}", "--options", json.encode(own) }
  for _, folder in ipairs(with.path or {}) do
    table.move({ "--late-path", ctx:path(folder) }, 1, 2, #more + 1, more)
  end
  return python.expand({ class = with.class, interpreter = with.interpreter, arguments = with.arguments }, ctx, more)
end

return setmetatable(M, {
  __index = function(_, key)
    return (key == "reporter" or key == "command") and require("tare.suites.perfzero." .. key) or nil
  end,
})
