--- Stands between the engine and the kinds of hardware. A state serves at most one device.
local fs = require "tare.fs"
local modules = require "tare.internal.modules"
local options = require "tare.options"
local pending = require "tare.internal.pending"
local system = require "tare.system"

local M = {}

local kind ---@type tare.HardwareKind
local device ---@type tare.Device
local context ---@type tare.HardwareContext
local owners = {} ---@type table<any, string> of the parts of the devices found so far
local list ---@type tare.Pending?
local reminder ---@type integer? its row
local next_worker = 0 -- of a slice: the one that the next call is about

---@param name string
---@return tare.HardwareKind
local function find_kind(name) return (modules.find("hardware", name, "kind of hardware")) end

---@param entry string
---@param name string
---@param given table<string, any>
function M.check(entry, name, given)
  local checked = find_kind(name)
  if not checked.find or not (checked.probe or checked.run or checked.submit) then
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
  local devices, problems = {}, {}
  for _, found in ipairs(find_kind(name).find(given)) do
    found.name = tostring(found.name or entry)
    found.identity = tostring(found.identity or name .. " " .. found.name)
    for _, part in ipairs(found.parts or {}) do
      if owners[part] then options.refuse(("%s and %s would both use %s"):format(owners[part], found.name, part)) end
      owners[part] = found.name
    end
    table.insert(found.problem and problems or devices, found.problem and found.name .. ": " .. found.problem or found)
  end
  if #devices == 0 then options.refuse(table.concat({ "no device was found", table.unpack(problems) }, "; ")) end
  for _, problem in ipairs(problems) do
    system.message("tare: warning: left out " .. problem)
  end
  return devices
end

--- Stores the device as it now is, so that `tare gc` can restore it if tare is killed.
---@param ctx tare.HardwareContext
---@param what string
local function remember(ctx, what)
  local plain = { kind = ctx.kind, options = ctx.options, run_id = ctx.run_id, prefix = ctx.prefix }
  plain.directory = fs.absolute(ctx.directory)
  list = list or pending.open()
  local earlier = reminder
  reminder = list:add("cleanup", ctx.run_id, { what = what, device = device, context = plain }, { "" })[1]
  if earlier then list:remove(earlier) end
end

--- A restoration that raises stays on the list.
local function restore()
  if kind and kind.restore then kind.restore(device, context) end
  for _, entry in ipairs(list and list:list() or {}) do -- a resumed run has also seen to what it left before
    local is_own = entry.kind == "cleanup" and entry.run == context.run_id and entry.about.device.name == device.name
    if list and is_own then list:remove(entry.row) end
  end
end

--- Restores the devices that killed runs have left.
---@param is_dry boolean
---@return boolean ok
function M.clean_up(is_dry)
  local left <close> = pending.open()
  local all_ok = true
  for _, entry in ipairs(left:list()) do
    local about = entry.about
    if entry.kind == "cleanup" and left:take(entry.row) then
      modules.set_directory(about.context.directory)
      local ok, problem = pcall(function()
        if is_dry then return end
        find_kind(about.context.kind).restore(about.device, about.context)
        left:remove(entry.row)
      end)
      local outcome = not ok and "error: cannot clean up" or is_dry and "would clean up" or "cleaned up"
      system.message(("tare: %s %s%s"):format(outcome, about.what, ok and "" or ": " .. options.describe(problem)))
      all_ok = all_ok and ok
    end
  end
  return all_ok
end

---@param found tare.Device
---@param ctx tare.HardwareContext
---@return table
local function prepare(found, ctx)
  kind, device, context = find_kind(ctx.kind), found, ctx
  context.remember, context.worker = remember, 0
  if kind.prepare then kind.prepare(device, context) end
  if device.directory and not (kind.push and kind.pull) then
    options.refuse("a device with a `directory` needs `push` and `pull`")
  end
  local workers = device.workers or 1
  local has_remote_probe = device.directory and kind.probe and not device.has_no_probe
  if workers < 1 or workers > 1 and not has_remote_probe then
    options.refuse("a device with `workers` needs at least one, a `directory` and a `probe`")
  end
  return {
    directory = device.directory,
    workers = workers,
    env = device.env,
    facts = device.facts,
    instruments = device.instruments,
    has_probe = kind.probe ~= nil and not device.has_no_probe,
    has_trial_hooks = kind.before_trial ~= nil or kind.after_trial ~= nil,
  }
end

--- The device that this state serves, once it is prepared.
---@return tare.HardwareKind, tare.Device, tare.HardwareContext
function M.current() return kind, device, context end

--- Calls a function of the kind with the device, the arguments and the context.
---@param name string
---@param ... any
---@return any
function M.call(name, ...)
  if name == "prepare" then return prepare(...) end
  if name == "restore" then return restore() end
  if name == "select_worker" then
    next_worker = math.tointeger(...) --[[@as integer]]
    return nil
  end
  if not (kind and kind[name]) then return nil end
  context.worker, next_worker = next_worker, 0
  local arguments = { ... }
  table.insert(arguments, context)
  return kind[name](device, table.unpack(arguments))
end

return M
