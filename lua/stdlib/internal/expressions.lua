--- A metric's `expr`: one Lua expression over the trial's metrics, `params` and `vars`.
local options = require "tare.options"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

---@alias tare.ExpressionNames { params: table<string, any>, vars: table<string, any> }

local MOST_INSTRUCTIONS = 1000000
local FUNCTIONS = { math = math, string = string, tonumber = tonumber, tostring = tostring, ipairs = ipairs }
local REQUIRED = { __index = function(_, name) error { missing = name } end }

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

--- Numbers become floats, since integers would wrap round in a product of sizes.
---@param values table<string, any>
---@param reads_text boolean a spelling such as 1e-3 is a number too
---@return table<string, any>
local function with_floats(values, reads_text)
  for name, value in pairs(values) do
    local number = type(value) == "number" and value or reads_text and type(value) == "string" and units.parse(value)
    if number then values[name] = number + 0.0 end
  end
  return values
end

---@param expression string
---@param names tare.ExpressionNames
---@param figures table<string, table> `metrics`, with false for a declared one that has no value; `series`; `steps`
---@return number|string|boolean|{ missing: string }
function M.evaluate(expression, names, figures)
  local metrics = with_floats(figures.metrics, false)
  local curves = { series = setmetatable(figures.series, REQUIRED), steps = setmetatable(figures.steps, REQUIRED) }
  local tables = { params = with_floats(names.params, true), vars = with_floats(names.vars, true) }
  tables.metrics = setmetatable(
    {},
    { __index = function(_, name) return metrics[name] or error { missing = name } end }
  )
  local environment = setmetatable({}, {
    __index = function(_, name)
      for _, place in
        ipairs(metrics[name] == nil and { tables, names.params, names.vars, curves, FUNCTIONS, math } or {})
      do
        if place[name] ~= nil then return place[name] end
      end
      return tables.metrics[name]
    end,
  })
  local thread = coroutine.create(compile(expression, environment))
  debug.sethook(thread, function() error("it does not end", 0) end, "", MOST_INSTRUCTIONS)
  local ok, value = coroutine.resume(thread)
  if not ok and type(value) == "table" then return value end
  if not ok then options.refuse((tostring(value):gsub("^expr:%d+: ", ""))) end
  if value == nil or type(value) == "table" or type(value) == "function" then
    options.refuse("it gave " .. type(value) .. ", not a number")
  end
  return value
end

return M
