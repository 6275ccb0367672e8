--- The recipe that `tare init` writes: one for the project's own benchmarks, or else an example.
local json = require "tare.json"
local modules = require "tare.internal.modules"
local system = require "tare.system"
local yaml = require "tare.yaml"

local M = {}

local HEADING = [[
# `tare list` shows the benchmarks, and `tare run --against main...` says whether your change has slowed them.
]]

---@param directory string the recipe's
---@return { text: string, suites: string[] }
function M.recipe(directory)
  local recipe = json.object({ compare = { fail_on = { "worse", "missing" } } }, { "compare" })
  local classes, suites = {}, {}
  for _, name in ipairs(modules.names "suites") do
    local recognise = modules.find("suites", name, "suite").recognise
    local class, build = nil, nil
    if recognise then
      class, build = recognise(directory)
    end
    if class then
      class.suite = name
      local lines = yaml.encode { [name:gsub("^%l", string.upper)] = json.object(class, { "suite" }) }
      table.insert(classes, (lines:gsub("[^\n]+", "  %0")))
      recipe.build = build or recipe.build
      table.insert(suites, name)
    end
  end
  if not suites[1] then return { text = assert(system.embedded "starter.yaml"), suites = suites } end
  return { text = HEADING .. yaml.encode(recipe) .. "benchmarks:\n" .. table.concat(classes), suites = suites }
end

return M
