--- What Android phones and iPhones share: how they are chosen, and how an app gets a command's arguments.
local json = require "tare.json"
local options = require "tare.options"

local M = {}

---@param given? string|any[]
---@return table<string, boolean>
local function set_of(given)
  local set = {}
  for _, name in ipairs(options.names(given or {})) do
    set[name] = true
  end
  return set
end

--- For each phone, by its identity, the entries that lead to it, in the order in which they were seen.
---@param seen tare.Device[]
---@return table<string, tare.Device[]>
local function group_by_phone(seen)
  local groups = {}
  for _, device in ipairs(seen) do
    device.identity = device.identity or ("phone " .. device.serial)
    groups[device.identity] = groups[device.identity] or {}
    table.insert(groups[device.identity], device)
  end
  return groups
end

--- What a map has under the first of a phone's serials that it knows.
---@param map table<string, any>
---@param entries tare.Device[]
---@return any
local function look_up(map, entries)
  for _, device in ipairs(entries) do
    if map[device.serial] then return map[device.serial] end
  end
end

--- Applies the options `devices`, `exclude` and `names`. A phone that is asked for by name must be usable. Entries
--- with the same `identity` are one phone, which is reached by the first that `devices` names, or else the first seen.
---@param seen tare.Device[] each with its `serial`
---@param given table<string, any>
---@return tare.Device[]
function M.choose(seen, given)
  local groups, is_excluded, names = group_by_phone(seen), set_of(given.exclude), given.names or {}
  local by_serial = {}
  for _, device in ipairs(seen) do
    by_serial[device.serial] = device
    device.name = names[device.serial] or look_up(names, groups[device.identity]) or device.serial
  end

  local chosen = {}
  if (given.devices or "all") == "all" then
    for _, entries in pairs(groups) do
      if not look_up(is_excluded, entries) then table.insert(chosen, entries[1]) end
    end
    table.sort(chosen, function(a, b) return a.serial < b.serial end)
    return chosen
  end
  local is_taken = {}
  for _, serial in ipairs(options.names(given.devices)) do
    local device = by_serial[serial] or { problem = "it is not connected" }
    if not is_excluded[serial] then
      if device.problem then options.refuse(serial .. ": " .. device.problem) end
      if not is_taken[device.identity] then table.insert(chosen, device) end
      is_taken[device.identity] = true
    end
  end
  return chosen
end

--- The content of benchmark.json: the `--key value` and `--key=value` pairs after the command's first word.
---@param words string[]
---@return string
function M.arguments(words)
  local settings, key = json.object(), nil
  for _, word in ipairs { table.unpack(words, 2) } do
    local name, value = word:match("^%-%-([^=]+)=?(.*)$")
    if not (name or key) then options.refuse(('an app takes only --key value pairs, not "%s"'):format(word)) end
    settings[name or key] = not name and word or word:find("=") and value or "true"
    key = name and not word:find("=") and name or nil
  end
  return json.encode(settings)
end

return M
