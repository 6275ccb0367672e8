--- Where a spec's files come from, and their paths on the host and on the device.
local fs = require "tare.fs"
local options = require "tare.options"
local specs = require "tare.suites.pep.spec"
local templates = require "tare.suites.pep.template"

local M = {}

local KEEP = [[mkdir -p "${2%/*}" && cp "$1" "$2.part" && mv -f "$2.part" "$2"]]

--- A name that is safe in a path, by FAI-PEP's rule.
---@param name any
---@return string
function M.cleaned(name)
  local plain = tostring(name):gsub("[ \\:/]", "-"):gsub("[^%w_.-]", "")
  return plain:find("[^.]") and plain or "_"
end

--- Makes a file one of the recipe's `data`, which tare fetches, checks and brings to each device.
---@param recipe table
---@param name string
---@param entry table<string, string> as `data` has it
---@return string name the one that it got
function M.add_data(recipe, name, entry)
  recipe.data = recipe.data or {}
  for _, known in ipairs(options.keys(recipe.data)) do
    if recipe.data[known].url == entry.url and recipe.data[known].md5 == entry.md5 and not known:find(".", 1, true) then
      return known
    end
  end
  name = name:gsub("[^%w_]", "_")
  while recipe.data[name] do
    name = name .. "_"
  end
  recipe.data[name] = entry
  return name
end

--- A file that has an md5 is taken from the model cache while that has it, and is put there when it was fetched.
---@param recipe table
---@param spec tare.PepSpec
---@param entry table<string, string>
---@param given table<string, any> the flags
---@return tare.PepTemplate placeholder
function M.of_model(recipe, spec, entry, given)
  local location, md5 = entry.location, (entry.md5 or ""):lower()
  if location:find("^//") then
    location =
      fs.join(given.root_model_dir or specs.refuse(spec.path, location, "needs --root_model_dir"), location:sub(3))
  elseif entry.md5 and not location:find("^%a+://") then
    location = fs.join(fs.parent(spec.path), location)
  end
  local name = entry.filename or location:match("[^/]*$")
  if md5 == "" or md5 == "directory" then
    return templates.placeholder("data." .. M.add_data(recipe, name, { url = location }))
  end
  if not md5:find("^" .. ("%x"):rep(32) .. "$") then
    specs.refuse(spec.path, "the md5 of " .. name, "must be 32 hexadecimal digits")
  end
  local cached = ("%s/%s/%s/%s"):format(
    given.model_cache,
    M.cleaned(spec.model.format),
    M.cleaned(spec.model.name),
    M.cleaned(name)
  )
  local is_cached = not given.print_recipe and fs.kind(cached) == "file" and fs.digest(cached, "md5") == md5
  local count = #options.keys(recipe.data or {})
  local key = M.add_data(recipe, name, { url = is_cached and cached or location, md5 = md5 })
  if not is_cached and #options.keys(recipe.data) > count then
    recipe.build = recipe.build or { steps = {} }
    table.insert(recipe.build.steps, { "sh", "-c", KEEP, "keep", ("{{data.%s}}"):format(key), cached })
  end
  return templates.placeholder("data." .. key)
end

return M
