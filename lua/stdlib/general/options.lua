--- Checks the options that a recipe gives to a reporter, a suite or a kind of hardware.
local text = require "tare.text"

local M = {}

--- For each option, the Lua types that it may have, joined by "|"; "any"; or a function that refuses a bad value.
---@alias tare.OptionTypes table<string, string|fun(value: any, key: string)>

local NOUNS = {
  string = "text",
  number = "a number",
  integer = "a whole number",
  boolean = "true or false",
  table = "a list or a map",
}

--- Raises a mistake of the user's. It is shown without a place in Lua and, for an option `key`, with the recipe's line.
---@param message string
---@param hint? string
---@param key? string
---@return any never so that it may stand in an expression
function M.refuse(message, hint, key)
  error(
    setmetatable(
      { message = message, hint = hint, key = key, is_usage = true },
      { __tostring = function(self) return self.message end }
    )
  )
end

--- An error as text, with its hint on a second line.
---@param problem any
---@return string
function M.describe(problem)
  return tostring(problem) .. (type(problem) == "table" and problem.hint and "\nhint: " .. problem.hint or "")
end

--- A map's keys, in order.
---@generic K
---@param map table<K, any>
---@return K[] sorted
function M.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

--- An option that is a list, or names joined by commas.
---@param given string|any[]
---@return string[]
function M.names(given)
  local names = {}
  for name in (type(given) == "table" and table.concat(given, ",") or tostring(given)):gmatch("[^,]+") do
    names[#names + 1] = name:match("^ *(.-) *$")
  end
  return names
end

--- Refuses an option that is unknown or has the wrong type.
---@param given table<string, any>
---@param types? tare.OptionTypes nil accepts anything
---@param owner string such as 'the reporter "table"'
function M.check(given, types, owner)
  if not types then return end
  for key, value in pairs(given) do
    local allowed = types[key]
    if not allowed then
      M.refuse(('%s has no option "%s"'):format(owner, key), text.suggest(key, M.keys(types)), key)
    end
    if type(allowed) == "function" then
      allowed(value, key)
    elseif allowed ~= "any" and not allowed:find(type(value)) and not allowed:find(math.type(value) or type(value)) then
      local wanted = allowed:gsub("%a+", NOUNS):gsub("|", ", or ")
      M.refuse(('the option "%s" of %s must be %s'):format(key, owner, wanted), nil, key)
    end
  end
end

return M
