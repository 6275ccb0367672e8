--- Stands between the engine and the kinds of hardware. A state serves at most one device.
local modules = require "tare.internal.modules"
local options = require "tare.options"

local M = {}

local OPTIONAL = { "probe", "run", "before_trial", "after_trial" }

local kind ---@type tare.HardwareKind
local device ---@type tare.Device
local context ---@type tare.HardwareContext

---@param name string
---@return tare.HardwareKind
local function find_kind(name) return (modules.find("hardware", name, "kind of hardware")) end

---@param entry string
---@param name string
---@param given table<string, any>
function M.check(entry, name, given)
  local checked = find_kind(name)
  if not checked.find or not (checked.probe or checked.run) then
    options.refuse(('the kind of hardware "%s" needs the functions `find`, and `probe` or `run`'):format(name))
  end
  options.check(given, checked.options, ('the hardware "%s"'):format(entry))
  if checked.check then checked.check(given) end
end

---@param entry string
---@param name string
---@param given table<string, any>
---@return tare.Device[]
function M.find(entry, name, given)
  local devices = find_kind(name).find(given)
  if #devices == 0 then options.refuse("no device was found") end
  for _, found in ipairs(devices) do
    found.name = tostring(found.name or entry)
    found.identity = tostring(found.identity or name .. " " .. found.name)
  end
  return devices
end

---@param found tare.Device
---@param ctx tare.HardwareContext
---@return table
local function prepare(found, ctx)
  kind, device, context = find_kind(ctx.kind), found, ctx
  if kind.prepare then kind.prepare(device, context) end
  if device.directory and not (kind.push and kind.pull) then
    options.refuse("a device with a `directory` needs `push` and `pull`")
  end
  local prepared = { directory = device.directory, env = device.env, facts = device.facts } ---@type table<string, any>
  for _, name in ipairs(OPTIONAL) do
    prepared[name] = kind[name] ~= nil
  end
  return prepared
end

--- Calls a function of the kind with the device, the arguments and the context.
---@param action string
---@param ... any
---@return any
function M.act(action, ...)
  if action == "prepare" then return prepare(...) end
  if not (kind and kind[action]) then return nil end
  local arguments = { ... }
  arguments[#arguments + 1] = context
  return kind[action](device, table.unpack(arguments))
end

return M
