--- tare's commands, for scripts. They are the very functions that the command line calls.
local commands = require "tare.internal.commands"
local options = require "tare.options"
local system = require "tare.system"

local M = {}

--- tare's version.
M.version = system.version

--- Keys are the command's long flags, with `_` for `-`. A list repeats its flag, and a map gives KEY=VALUE pairs.
--- The list under `wrap` is the wrapper's words.
--- An example is `{ trials = 3, set = { sizes = { 8, 16 } }, reporter = { "json=r.json" }, patterns = { "Gzip" } }`.
---@class tare.CommandOptions
---@field patterns? string[]
---@field workspace? string
---@field reporters? table for an import: as a recipe has them
---@field result? boolean false spares the loading of the result
---@field [string] any

local NOT_FLAGS = { patterns = true, reporters = true, result = true }

--- A table's items in their order, and then each of its named members as a pair.
---@param given table
---@return any[]
local function values_of(given)
  local values = table.move(given, 1, #given, 1, {})
  local named = {}
  for key, value in pairs(given) do
    local has_text = type(value) == "table" and (getmetatable(value) or {}).__tostring
    if type(key) == "string" then named[key] = has_text and tostring(value) or value end
  end
  for _, key in ipairs(options.keys(named)) do
    table.insert(values, { [key] = named[key] })
  end
  return values
end

---@param given tare.CommandOptions
---@return table<string, any>
local function flags_of(given)
  local flags = { workspace = system.workspace } ---@type table<string, any>
  for key, value in pairs(given) do
    if type(value) == "table" then value = values_of(value) end
    if not NOT_FLAGS[key] then flags[key:gsub("_", "-")] = value end
  end
  return flags
end

---@param name string
---@param words string[]
---@param given? tare.CommandOptions
---@param recipe? table stands in for a recipe's file
---@return tare.Result? result nil if nothing was stored or found
---@return integer exit_code
local function call(name, words, given, recipe)
  given = given or {}
  local all_words = table.move(words, 1, #words, 1, {})
  for _, pattern in ipairs(given.patterns or {}) do
    table.insert(all_words, pattern)
  end
  local exit_code, result = commands.call(name, all_words, flags_of(given), recipe, given.result ~= false)
  return result, exit_code
end

--- Does what `tare run` does, and returns the result and the exit code.
---@param recipe string|table a recipe's path, or the recipe itself
---@param given? tare.CommandOptions
---@return tare.Result?, integer
function M.run(recipe, given)
  if type(recipe) == "table" then return call("run", {}, given, recipe) end
  return call("run", { recipe }, given)
end

--- Does what `tare import` does, and returns the result and the exit code.
---@param paths string|string[]
---@param given? tare.CommandOptions
---@return tare.Result?, integer
function M.import(paths, given)
  if type(paths) ~= "table" then paths = { paths } end
  if given and given.reporters then return call("import", paths, given, { reporters = given.reporters }) end
  return call("import", paths, given)
end

--- Does what `tare report` does, and returns the result and the exit code.
---@param run? string as for `tare report`
---@param given? tare.CommandOptions
---@return tare.Result?, integer
function M.report(run, given) return call("report", { run }, given) end

--- Does what `tare compare` does, and returns the result and the exit code.
---@param control string as for `tare compare`
---@param treatment string
---@param given? tare.CommandOptions
---@return tare.Result?, integer
function M.compare(control, treatment, given)
  if type(control) == "table" or type(treatment) == "table" then
    error("tare.compare takes the names of stored runs, such as result.run.id", 2)
  end
  return call("compare", { control, treatment }, given)
end

return M
