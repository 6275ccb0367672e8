--- Classes written in Lua. Their code runs only in child processes: one to list the methods, and one for each trial.
local json = require "tare.json"
local options = require "tare.options"

---@type tare.Suite
local M = { options = { file = "string" } }

---@param action "list"|"run"
---@param ... string
---@return string[]
local function child(action, ...)
  return { "{{tare.program}}", "lua", "-e", ('require("tare.suites.lua.child").%s(...)'):format(action), ... }
end

function M.expand(with, ctx)
  if not with.file then options.refuse 'the suite "lua" needs a `file`' end
  local file, methods = ctx:path(with.file), json.object()
  for _, name in ipairs(ctx:discover_json(child("list", file))) do
    methods[name] = { run = child("run", file, name, "{{tare.context}}") }
  end
  return { methods = methods, code = { with.file }, source = { with.file } }
end

return M
