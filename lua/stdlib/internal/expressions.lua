--- A metric's `expr`: one Lua expression over the trial's metrics, `params` and `vars`.
local options = require "tare.options"
local text = require "tare.text"

local M = {}

---@alias tare.ExpressionNames { params: table<string, any>, vars: table<string, any> }

local MOST_INSTRUCTIONS = 1000000
local FUNCTIONS = { math = math, string = string, tonumber = tonumber, tostring = tostring }

---@param expression string
---@param environment table
---@return function
local function compile(expression, environment)
  local chunk, problem = load("return (" .. expression .. "\n)", "=expr", "t", environment)
  if not chunk then options.refuse("bad expr: " .. tostring(problem):gsub("^expr:%d+: ", "")) end
  return chunk --[[@as function]]
end

--- Metrics may arrive under any name, so only the syntax, `params.X` and `vars.X` can be checked beforehand.
---@param expression string
---@param names tare.ExpressionNames
function M.check(expression, names)
  compile(expression, {})
  for owner, name in expression:gmatch("%f[%w_.](%a+)%.([%a_][%w_]*)") do
    if names[owner] and names[owner][name] == nil then
      options.refuse(
        ("the expr uses %s.%s, which does not exist"):format(owner, name),
        text.suggest(name, options.keys(names[owner]))
      )
    end
  end
end

--- Integers would wrap round in a product of sizes.
---@param values table<string, any>
---@return table<string, any>
local function with_floats(values)
  for name, value in pairs(values) do
    if math.type(value) == "integer" then values[name] = value + 0.0 end
  end
  return values
end

---@param expression string
---@param names tare.ExpressionNames
---@param metrics table<string, number|string>
---@return number|string|boolean
function M.evaluate(expression, names, metrics)
  local tables = { params = with_floats(names.params), vars = with_floats(names.vars), metrics = with_floats(metrics) }
  local environment = setmetatable({}, {
    __index = function(_, name)
      for _, place in ipairs { metrics, tables, names.params, names.vars, FUNCTIONS, math } do
        if place[name] ~= nil then return place[name] end
      end
      error(('there is no metric "%s"'):format(name), 0)
    end,
  })
  local thread = coroutine.create(compile(expression, environment))
  debug.sethook(thread, function() error("it does not end", 0) end, "", MOST_INSTRUCTIONS)
  local ok, value = coroutine.resume(thread)
  if not ok then options.refuse((tostring(value):gsub("^expr:%d+: ", ""))) end
  if value == nil or type(value) == "table" or type(value) == "function" then
    options.refuse("it gave " .. type(value) .. ", not a number")
  end
  return value
end

return M
