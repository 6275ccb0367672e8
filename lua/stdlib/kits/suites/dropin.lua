--- How a drop-in hands its work to tare: as a recipe or as an import, with the flags that all drop-ins take.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local suites = require "tare.internal.suites"
local system = require "tare.system"
local tare = require "tare"
local yaml = require "tare.yaml"

local M = {}

local FIRST_KEYS = { "name", "suite", "with", "python", "vars", "trials", "hardware", "data", "repos", "variants" }

--- A drop-in's flags, and those of one that runs something.
---@param own tare.Flag[]
---@return tare.Flag[]
function M.flags(own)
  own[#own + 1] = { "--print-recipe", help = "print the recipe that this amounts to, and run nothing" }
  own[#own + 1] = { "--resume", help = "run only what the last such run lacks" }
  return own
end

--- The keys of a map in its own order. If it has none, those that a reader looks for first lead the others.
---@param map table
---@return any[]
local function ordered_keys(map)
  local keys = {}
  if getmetatable(map) then
    for key in pairs(map) do
      table.insert(keys, key)
    end
    return keys
  end
  local is_leading = {}
  for _, key in ipairs(FIRST_KEYS) do
    is_leading[key] = true
    if map[key] ~= nil then table.insert(keys, key) end
  end
  for _, key in ipairs(options.keys(map)) do
    if not is_leading[key] then table.insert(keys, key) end
  end
  return keys
end

--- A copy in which every map has the order of `ordered_keys`.
---@param value any
---@return any
local function ordered_copy(value)
  if type(value) ~= "table" or next(value) == nil then return value end
  local copy = {}
  if value[1] ~= nil then
    for _, item in ipairs(value) do
      table.insert(copy, ordered_copy(item))
    end
    return copy
  end
  local names = {}
  for _, key in ipairs(ordered_keys(value)) do
    copy[tostring(key)] = ordered_copy(value[key])
    table.insert(names, tostring(key))
  end
  return json.object(copy, names)
end

--- A recipe as YAML, for a person to read and edit.
---@param recipe table
---@return string
function M.yaml(recipe) return yaml.encode(ordered_copy(recipe)) end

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

---@param result tare.Result
---@return boolean
local function is_all_skipped(result)
  for _, case in ipairs(result.cases) do
    if case.status ~= "skipped" then return false end
  end
  return true
end

--- Runs a recipe, or prints it. The exit code is 1 if every case was skipped, since a script would take 0 for a pass.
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
  if exit_code == 0 and result and is_all_skipped(result) then
    system.message "tare: error: every benchmark was skipped, so nothing ran"
    return 1, result
  end
  return exit_code, result
end

--- Imports files, and reports them with the format's own reporter and those of `-r`.
---@param paths string[]
---@param settings tare.CommandOptions with `format`, and with `result = true` if the result is wanted
---@param own table<string, any> the options of the format's reporter
---@param given table<string, any> the drop-in's flags
---@return integer exit_code, tare.Result?
function M.import(paths, settings, own, given)
  settings.reporters, settings.option = with_flags({ { [settings.format] = own } }, given), given.option
  settings.label, settings.workspace, settings.result = given.label, given.workspace, settings.result or false
  local result, exit_code = tare.import(paths, settings)
  if not settings.result then return exit_code end
  return exit_code, result
end

return M
