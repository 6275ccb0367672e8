--- How a drop-in hands its work to tare: as a recipe or as an import, with the flags that all drop-ins take.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local suites = require "tare.internal.suites"
local system = require "tare.system"
local tare = require "tare"

local M = {}

local WIDTH = 110
local FIRST_KEYS = { "name", "suite", "with", "python", "vars", "trials", "hardware", "data", "repos", "variants" }

--- A drop-in's flags, and those of one that runs something.
---@param own tare.Flag[]
---@return tare.Flag[]
function M.flags(own)
  own[#own + 1] = { "--print-recipe", help = "print the recipe that this amounts to, and run nothing" }
  own[#own + 1] = { "--resume", help = "run only what the last such run lacks" }
  return own
end

--- A map in its own order or else, if it has none, with a recipe's leading keys first.
---@param map table
---@return any[]
local function keys_of(map)
  local keys, is_listed = {}, {}
  for _, key in ipairs(getmetatable(map) and {} or FIRST_KEYS) do
    keys[#keys + 1], is_listed[key] = map[key] ~= nil and key or nil, true
  end
  for key in pairs(getmetatable(map) and map or {}) do
    keys[#keys + 1] = key
  end
  for _, key in ipairs(getmetatable(map) and {} or options.keys(map)) do
    keys[#keys + 1] = not is_listed[key] and key or nil
  end
  return keys
end

---@param value any
---@return string
local function flow(value)
  if type(value) ~= "table" then
    local is_plain = type(value) == "string" and value:find("^[%a_/][%w_./-]*$")
    local is_keyword = is_plain
      and (" true false null yes no on off nan inf "):find(" " .. value:lower() .. " ", 1, true)
    return is_plain and not is_keyword and value or json.encode(value)
  end
  local parts, is_map = {}, value[1] == nil and (next(value) or getmetatable(value))
  for i, item in ipairs(is_map and keys_of(value) or value) do
    parts[i] = flow(item) .. (is_map and ": " .. flow(value[item]) or "")
  end
  return (is_map and "{%s}" or "[%s]"):format(table.concat(parts, ", "))
end

--- YAML for what follows a key's colon or an item's dash: on that line if it fits.
---@param value any
---@param indent string
---@param column integer
---@return string
local function block(value, indent, column)
  local line = flow(value)
  if column + #line <= WIDTH or type(value) ~= "table" or not next(value) then return " " .. line .. "\n" end
  local lines = { "\n" }
  for _, item in ipairs(value[1] == nil and keys_of(value) or value) do
    local lead = indent .. (value[1] == nil and flow(item) .. ":" or "-")
    if value[1] == nil then item = value[item] end
    lines[#lines + 1] = lead .. block(item, indent .. "  ", #lead)
  end
  return table.concat(lines)
end

---@param recipe table
---@return string
function M.yaml(recipe) return block(recipe, "", WIDTH):sub(2) end

--- The class that a suite makes of its options, in the working folder.
---@param suite string
---@param with table<string, any>
---@return table
function M.class(suite, with) return suites.expand(suite, with, { directory = fs.absolute ".", env = {} }) end

--- The reporters of `-r` join the drop-in's own.
---@param reporters table
---@param given table<string, any>
---@return table
local function with_flags(reporters, given)
  for _, flag in ipairs(given.reporter) do
    local name, output = flag:match("^([^=]*)=(.+)$")
    table.insert(reporters, name and { [name] = { output = output } } or flag)
  end
  return reporters
end

--- Runs a recipe, or prints it.
---@param recipe table
---@param given table<string, any> the drop-in's flags
---@return integer exit_code, tare.Result?
function M.run(recipe, given)
  recipe.reporters = with_flags(recipe.reporters or {}, given)
  if given.print_recipe then return assert(system.write(M.yaml(recipe))) and 0 end
  local result, exit_code = tare.run(recipe, {
    option = given.option,
    label = given.label,
    workspace = given.workspace,
    resume = given.resume,
    baseline = given.baseline,
  })
  if result and result.run.status == "interrupted" then
    system.message "tare: the same command with --resume runs the rest"
  end
  return exit_code, result
end

--- Imports files, and reports them with the format's own reporter and those of `-r`.
---@param paths string[]
---@param settings tare.CommandOptions with `format`
---@param own table<string, any> the options of the format's reporter
---@param given table<string, any> the drop-in's flags
---@return integer exit_code
function M.import(paths, settings, own, given)
  settings.reporters, settings.option = with_flags({ { [settings.format] = own } }, given), given.option
  settings.label, settings.workspace, settings.result = given.label, given.workspace, false
  return (select(2, tare.import(paths, settings)))
end

return M
