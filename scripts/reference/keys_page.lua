--- The page of recipe keys, from the JSON Schema that `tare describe schema` prints.
local markdown = require "markdown"
local options = require "tare.options"

--- Each section has a heading, the path of its map in a recipe, and an introduction. In a path, `*` stands for a name
--- of the user's. A key is listed only in the first section that has it.
--- The section without a path has the settings.
local SECTIONS = {
  { "Settings", nil, "A [setting](recipes.md#settings) may stand at the top of a recipe, in a class or in a method." },
  { "The top of a recipe", "", "These keys stand beside any settings." },
  { "A class", "benchmarks *", "Each entry of `benchmarks` takes these keys and any settings." },
  {
    "A method",
    "benchmarks * methods *",
    "Each entry of `methods` is a command, or a map with these keys, `exclude`, `include` and any settings.",
  },
  { "A hook or a step", "build", "A [hook](recipes.md#hooks) takes these keys. A step takes all but `steps`." },
  { "Trials", "trials", "A map under `trials` changes [how `auto` stops](comparisons.md#how-many-trials)." },
  {
    "A metric",
    "metrics *",
    "Each entry of `metrics` [declares a metric](metrics.md#metrics-that-a-recipe-declares).",
  },
  { "A target", "metrics * reach *", "The entry of `reach` gives [the bound to reach](training.md#time-to-a-target)." },
  { "A check", "checks *", "Each entry of `checks` or `warn` [bounds a metric](metrics.md#checks)." },
  { "Compare", "compare", "These keys of `compare` govern [comparisons](comparisons.md)." },
  { "A variant", "variants *", "Each entry of `variants` is [one side of a comparison](comparisons.md#variants)." },
  { "Parse", "parse", "`parse` [reads a trial's output](importing.md#parsing-a-trials-output) in a known format." },
  { "A profile", "profiler", "A map under `profiler` names [a file](profiles.md#profiles-that-a-benchmark-writes)." },
  {
    "A search",
    "search *",
    "The entry of `search` gives [a parameter's range](training.md#search-for-the-largest-value-that-passes).",
  },
  { "A service", "benchmarks * service", "A class's `service` is [a server](classes.md#services)." },
  { "Data", "data *", "Each entry of `data` is [an address](data.md#data), or a map with these keys." },
  {
    "A repository",
    "repos *",
    "Each entry of `repos` is [an address](data.md#repositories), or a map with these keys.",
  },
  { "Hardware", "hardware *", "Each entry of `hardware` takes these keys and [its kind's options](hardware.md)." },
  { "A reporter", "reporters *", "Each reporter takes these keys and [its own options](results.md#reporters)." },
}

--- Of the forms that a value may take, the one that is a map.
---@param schema table
---@return table?
local function map_form(schema)
  if schema.properties then return schema end
  for _, form in ipairs(schema.anyOf or {}) do
    local map = map_form(form)
    if map then return map end
  end
  return nil
end

---@param schema table
---@param path string
---@return table<string, table> properties
local function keys_at(schema, path)
  local map = schema
  for name in path:gmatch("%S+") do
    map = assert(map_form(name == "*" and map.additionalProperties or map.properties[name]), path)
  end
  return map.properties
end

--- The settings are the keys that mean the same at the top of a recipe and in a method.
---@param schema table
---@return table<string, table> properties
local function settings_of(schema)
  local of_method, settings = keys_at(schema, "benchmarks * methods *"), {}
  for name, key in pairs(schema.properties) do
    if of_method[name] and of_method[name].description == key.description then settings[name] = key end
  end
  return settings
end

--- Raises if the schema has a map whose keys no section shows, so that a new one cannot be forgotten.
---@param schema table
---@param is_listed table<string, boolean> by a key's name and description
local function check_all_listed(schema, is_listed)
  for name, key in pairs(schema.properties or {}) do
    assert(is_listed[name .. key.description], ("the key %s needs a section in keys_page.lua"):format(name))
    check_all_listed(key, is_listed)
  end
  for _, form in ipairs(schema.anyOf or {}) do
    check_all_listed(form, is_listed)
  end
  if schema.items then check_all_listed(schema.items, is_listed) end
  if type(schema.additionalProperties) == "table" then check_all_listed(schema.additionalProperties, is_listed) end
end

---@param schema table
---@return string[] blocks
return function(schema)
  local blocks = { "This page lists every key. [recipes.md](recipes.md) explains how they fit together." }
  local is_listed = {}
  for _, section in ipairs(SECTIONS) do
    local heading, path, introduction = section[1], section[2], section[3]
    local keys = path and keys_at(schema, path) or settings_of(schema)
    local rows = {}
    for _, name in ipairs(options.keys(keys)) do
      local description = keys[name].description
      if not is_listed[name .. description] then
        local meaning, forms = description:match("^(.*)\n\nTakes (.*)%.$")
        table.insert(rows, { "`" .. name .. "`", markdown.prose(meaning), markdown.prose(forms) })
        is_listed[name .. description] = true
      end
    end
    table.insert(blocks, ("## %s\n\n%s"):format(heading, introduction))
    table.insert(blocks, markdown.table({ "Key", "Meaning", "Takes" }, rows))
  end
  check_all_listed(schema, is_listed)
  return blocks
end
