--- The hardware entry that FAI-PEP's flags and a run's specs ask for.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local system = require "tare.system"

local M = {}

---@param flag string
---@param content? string
---@return table?
function M.decoded(flag, content)
  if not content then return nil end
  local value, problem = json.decode(content)
  return type(value) == "table" and value or options.refuse(("%s: %s"):format(flag, problem or "it is no JSON object"))
end

--- One way of measuring serves the whole run.
---@param all tare.PepSpec[]
---@param given table<string, any>
---@return string|table|nil
local function power_of(all, given)
  local chosen
  for _, spec in ipairs(all) do
    for _, test in ipairs(spec.tests) do
      local own, method = test.monsoon or test, test.method or "monsoon"
      local monsoon = {
        voltage = own.voltage or 4,
        usb = method == "monsoon_with_usb" or nil,
        serials = M.decoded("--monsoon_map", given.monsoon_map),
      }
      local wanted = test.metric == "power"
        and (method == "software" and "battery" or { monsoon = monsoon, disable_usb = own.disable_usb })
      if wanted and chosen and json.encode(wanted) ~= json.encode(chosen) then
        options.refuse(
          ("%s: %s measures power in another way than a test before it"):format(spec.path, test.where),
          "run it by itself"
        )
      end
      if wanted and (own.collection_time or method == "software") then
        local note = method == "software" and "no hub is switched, so unplug the phone"
          or "collection_time is not needed: the meter follows the command"
        system.message(("tare: warning: %s: %s: %s"):format(spec.path, test.where, note))
      end
      chosen = wanted or chosen
    end
  end
  return chosen
end

---@param platform string android or ios
---@param all tare.PepSpec[]
---@param given table<string, any> the flags
---@param program? string the treatment's
---@return table
function M.entry(platform, all, given, program)
  local device = (given.device or ""):find("^{") and (M.decoded("--device", given.device) or {}).hash or given.device
  local entry = {
    devices = device or given.devices,
    exclude = given.excluded_devices,
    reboot = given.reboot,
    dir = given[platform .. "_dir"],
  }
  local power = power_of(all, given)
  if platform == "ios" then
    if power or given.set_freq then options.refuse "power and --set_freq need an Android phone" end
    entry.app, entry.via = program, given.via or "localhost"
    return entry
  end
  entry.frequency, entry.power = math.tointeger(tonumber(given.set_freq or "")) or given.set_freq, power
  entry.root = given.framework == "oculus" or nil
  local model = all[1].model
  local app = (program or ""):find("intent%.txt$")
      and M.decoded(program --[[@as string]], fs.read_text(program --[[@as string]]))
    or tostring(model.platform):find("^android") and model.app
  entry.app = app
      and { package = app.package, activity = app.activity, apk = (program or ""):find("%.apk$") and program or nil }
    or nil
  return entry
end

return M
