--- Runs a reporter's code so that it can neither end tare nor keep Ctrl-C from ending it.
local interrupt = require "tare.internal.interrupt"

local M = {}

local SIGINT = 2
local execute = os.execute

---@param start fun(body: function): any coroutine.create or coroutine.wrap
---@return fun(body: function): any
local function watched(start)
  return function(body)
    if type(body) ~= "function" then return start(body) end
    return start(function(...)
      interrupt.watch_coroutine()
      return body(...)
    end)
  end
end

--- While os.execute waits, the C library keeps Ctrl-C from tare, and only the command's death tells of it.
---@param command? string
---@return boolean?, string?, integer?
local function execute_unless_interrupted(command)
  local ok, how, code = execute(command)
  if how == "signal" and code == SIGINT then error("interrupted", 2) end
  return ok, how, code
end

local function refuse_exit() error("a reporter cannot end tare; raise an error to make it exit 3", 2) end

---@type { library: table, name: string, stand_in: function }[]
local STAND_INS = {
  { library = os, name = "exit", stand_in = refuse_exit },
  { library = os, name = "execute", stand_in = execute_unless_interrupted },
  { library = coroutine, name = "create", stand_in = watched(coroutine.create) },
  { library = coroutine, name = "wrap", stand_in = watched(coroutine.wrap) },
}

--- As xpcall.
---@param action fun()
---@param handler fun(problem: any): any
---@return boolean ok, any problem
function M.xpcall(action, handler)
  local originals = {}
  for i, entry in ipairs(STAND_INS) do
    originals[i] = entry.library[entry.name]
    entry.library[entry.name] = entry.stand_in
  end
  local ok, problem = interrupt.xpcall(action, handler)
  for i, entry in ipairs(STAND_INS) do
    entry.library[entry.name] = originals[i]
  end
  return ok, problem
end

return M
