--- tare's commands, for scripts. Each does just what it does on the command line.
local store = require "tare.store"
local system = require "tare.system"
local units = require "tare.units"

local M = {}

M.version = system.version

--- Keys are the command's long flags, with `_` for `-`. A list repeats its flag, and a map gives KEY=VALUE pairs.
---@class tare.CommandOptions
---@field patterns? string[]
---@field workspace? string
---@field reporters? table for an import: as a recipe has them
---@field result? boolean false spares the loading of the result
---@field [string] any

---@param value any
---@return string
local function spell(value) return type(value) == "number" and units.exact(value) or tostring(value) end

---@param name string
---@param value any
---@return string[]
local function flags_of(name, value)
  local flag = "--" .. name:gsub("_", "-")
  if type(value) == "boolean" then return { value and flag or nil } end
  if type(value) ~= "table" then return { flag .. "=" .. spell(value) } end
  local flags = {}
  for key, item in pairs(value) do
    flags[#flags + 1] = flag .. "=" .. (type(key) == "string" and key .. "=" or "") .. spell(item)
  end
  if #value == 0 then table.sort(flags) end
  return flags
end

---@param name string
---@param words string[]
---@param options? tare.CommandOptions
---@param recipe? table
---@return tare.Result? result nil if nothing was stored or found
---@return integer exit_code
local function command(name, words, options, recipe)
  options = options or {}
  local workspace = options.workspace or system.workspace
  local arguments = { name, "--workspace", workspace }
  ---@param more string[]
  local function add(more) table.move(more, 1, #more, #arguments + 1, arguments) end
  for key, value in pairs(options) do
    if key ~= "patterns" and key ~= "result" and key ~= "reporters" then add(flags_of(key, value)) end
  end
  add { "--" }
  add(words)
  add(options.patterns or {})
  local exit_code, run_id = system.command(arguments, recipe)
  return options.result ~= false and run_id and store.result(run_id, workspace) or nil, exit_code
end

---@param recipe string|table a recipe's path, or the recipe itself
---@param options? tare.CommandOptions
---@return tare.Result?, integer
function M.run(recipe, options)
  if type(recipe) == "table" then return command("run", {}, options, recipe) end
  return command("run", { recipe }, options)
end

---@param paths string|string[]
---@param options? tare.CommandOptions
---@return tare.Result?, integer
function M.import(paths, options)
  local reporters = options and options.reporters
  return command(
    "import",
    type(paths) == "table" and paths or { paths },
    options,
    reporters and { reporters = reporters }
  )
end

---@param run? string as for `tare report`
---@param options? tare.CommandOptions
---@return tare.Result?, integer
function M.report(run, options) return command("report", { run }, options) end

return M
