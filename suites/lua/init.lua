--- Classes written in Lua. Their code runs only in child processes: one to list the methods, and one for each trial.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"

---@type tare.Suite
local M = { options = { file = "string" } }

local DISCOVERY_SECONDS = 60

---@param action "list"|"run"
---@return string
local function child(action) return ('require("tare.suites.lua.child").%s(...)'):format(action) end

function M.expand(with, ctx)
  if not with.file then options.refuse('the suite "lua" needs a `file`') end
  local file = fs.join(ctx.directory, with.file)
  local done = process.run(
    { system.program(), "lua", "-e", child "list", file },
    { cwd = ctx.directory, timeout = DISCOVERY_SECONDS }
  )
  -- The class may print while it loads, so the list is the last line.
  local names = done.ok and json.decode(done.stdout:sub(-(done.stdout:reverse():find("\n", 2) or 0)))
  if type(names) ~= "table" then
    local cause = done.stderr:match("tare: error: ([^\n]*)") or done.message or "it ended while loading"
    options.refuse(("cannot list the methods of %s: %s"):format(with.file, cause))
  end
  local methods = json.object()
  for _, name in ipairs(names) do
    methods[name] = { run = { "{{tare.program}}", "lua", "-e", child "run", file, name, "{{tare.context}}" } }
  end
  return { methods = methods }
end

return M
