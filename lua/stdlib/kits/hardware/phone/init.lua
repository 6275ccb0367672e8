--- What Android phones and iPhones share: how they are chosen, and how an app gets a command's arguments.
local json = require "tare.json"
local options = require "tare.options"

local M = {}

--- Applies the options `devices`, `exclude` and `names`. A phone that is asked for by name must be usable.
---@param seen tare.Device[] each with its `serial`
---@param given table<string, any>
---@return tare.Device[]
function M.choose(seen, given)
  local by_serial, is_excluded, chosen = {}, {}, {}
  for _, device in ipairs(seen) do
    by_serial[device.serial], device.name = device, (given.names or {})[device.serial] or device.serial
    device.identity = "phone " .. device.serial
  end
  for _, serial in ipairs(options.names(given.exclude or {})) do
    is_excluded[serial] = true
  end
  local is_all = (given.devices or "all") == "all"
  for _, serial in ipairs(is_all and options.keys(by_serial) or options.names(given.devices)) do
    local device = by_serial[serial] or { problem = "it is not connected" }
    if device.problem and not is_all and not is_excluded[serial] then
      options.refuse(serial .. ": " .. device.problem)
    end
    if not is_excluded[serial] then table.insert(chosen, device) end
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
