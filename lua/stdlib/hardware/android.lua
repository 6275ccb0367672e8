--- Android phones, through adb.
local adb = require "tare.phone.adb"
local devices = require "tare.devices"
local frequency = require "tare.phone.frequency"
local fs = require "tare.fs"
local log_buffers = require "tare.phone.log_buffers"
local options = require "tare.options"
local phones = require "tare.phone"
local process = require "tare.process"
local remotes = require "tare.remote"

local MONSOON = { voltage = "number", usb = "boolean", serials = "table" }
local POWER = { meter = "table", monsoon = "table", window = "number", disable_usb = "string" }

---@class tare.AndroidKind: tare.HardwareKind
local M = {
  options = {
    devices = "any",
    exclude = "any",
    names = "table",
    models = "table",
    dir = "string",
    cpus = devices.check_cpus,
    probe = "string",
    frequency = "string|integer",
    reboot = "boolean",
    root = "boolean",
    max_temperature = "number",
    min_battery = "number",
    max_wait = devices.quantity "s",
    app = "table",
    power = "string|table",
  },
}

local phone ---@type tare.AndroidPhone
local standing_warning ---@type string?

---@param script string
---@return string
local function as_root(script) return phone:as_root(script) end

function M.check(given)
  if type(given.frequency) == "string" and not ({ max = true, min = true, mid = true })[given.frequency] then
    options.refuse("`frequency` must be max, min, mid or a number of kHz", nil, "frequency")
  end
  options.check(given.app or {}, { package = "string", activity = "string", apk = "string" }, "`app`")
  if given.app and not (given.app.package and given.app.activity) then
    options.refuse("`app` needs `package` and `activity`", nil, "app")
  end
  options.check(type(given.power) == "table" and given.power or {}, POWER, "`power`")
  options.check(type(given.power) == "table" and given.power.monsoon or {}, MONSOON, "`monsoon`")
  if
    given.power
    and given.power ~= "battery"
    and not (type(given.power) == "table" and (given.power.meter or given.power.monsoon))
  then
    options.refuse("`power` must be battery, or a map with `meter` or `monsoon`", nil, "power")
  end
end

function M.find(given) return phones.choose(adb.list(), given) end

function M.survey(device, given)
  local facts = adb.open(device.serial):facts(given.models)
  return ("%s, %s, %s"):format(facts.product or facts.model, facts.os, facts.chip)
end

function M.prepare(device, ctx)
  local given = ctx.options
  phone = adb.open(device.serial)
  if given.reboot then phone:reboot(ctx) end
  for _, action in ipairs(given.root and { "root", "wait-for-device", "remount" } or {}) do
    phone:adb(action)
  end
  local facts, folder = phone:facts(given.models), fs.join(given.dir or "/data/local/tmp", "tare")
  local machine = given.app and phone.shell:enter(folder, true) or phone.shell:prepare(folder, true, ctx)
  facts.serial, facts.architecture, facts.kernel, facts.cpus =
    device.serial, machine.architecture, machine.kernel, machine.cpus
  device.facts, device.directory, device.has_no_probe = facts, phone.shell.directory, given.app and true
  device.runs_apps = given.app ~= nil
  device.env = { LD_LIBRARY_PATH = device.directory }
  device.instruments = given.power and { "power", "logcat" } or { "logcat" }
  device.log_sizes = log_buffers.enlarge(phone.shell)
  if given.app and given.app.apk then
    pcall(phone.adb, phone, "uninstall", given.app.package) -- it may not be there
    phone:adb("install", fs.join(ctx.directory, given.app.apk))
  end
  if given.frequency and not phone:is_rooted() then
    standing_warning = "the frequency is not fixed, since the phone is not rooted"
  elseif given.frequency then
    device.saved = frequency.read(as_root)
    ctx:remember("the fixed frequency of " .. device.name)
    facts.frequencies, standing_warning = frequency.fix(as_root, device.saved, given.frequency)
  end
end

--- In app mode, where no probe runs.
function M.run(_, command, ctx)
  if not command.is_hook then return phone:run_app(ctx.options.app, command) end
  local words = table.move(
    command.arguments,
    1,
    #command.arguments,
    #command.env + 2,
    { command.directory, table.unpack(command.env) }
  )
  local said =
    phone.shell:run('cd "$1" && shift && env "$@" 2>&1; echo " $?"', { values = words, timeout = command.timeout })
  if command.log then assert(fs.append(command.log, (said:gsub(" %d+\n$", "")))) end
  return { exit_code = tonumber(said:match("(%d+)\n$")) }
end

--- The phone of this Lua state, for its instruments.
---@return tare.AndroidPhone
function M.current() return phone or options.refuse "the device is no Android phone" end

--- Writes 1 to a file of the phone that switches its charging off. `tare gc` undoes that if tare is killed.
---@param device tare.Device
---@param switch string
---@param ctx tare.HardwareContext
function M.stop_charging(device, switch, ctx)
  if not device.usb_switch then
    device.usb_switch = switch
    ctx:remember("the charging of " .. device.name .. " switched off")
  end
  as_root("echo 1 > " .. process.quote { switch })
end

---@param device tare.Device
function M.resume_charging(device) as_root("echo 0 > " .. process.quote { device.usb_switch }) end

---@param given table<string, any>
---@param battery tare.Battery
---@return string?
local function why_unready(given, battery)
  if given.max_temperature and (battery.temperature or math.huge) > given.max_temperature then
    return ("%s is not known to be at or below %s °C"):format(phone.serial, given.max_temperature)
  end
  if given.min_battery and (battery.level or 0) < given.min_battery then
    return ("%s has under %s%% of charge"):format(phone.serial, given.min_battery)
  end
end

function M.before_trial(_, _, ctx)
  local given, warnings = ctx.options, { standing_warning }
  if given.max_temperature or given.min_battery then
    local battery
    local obstacle = devices.await(ctx, function()
      battery = phone:battery()
      return why_unready(given, battery)
    end)
    if given.max_temperature and not battery.is_fresh then
      table.insert(warnings, "the phone gives a cached temperature, so it may have been warmer than `max_temperature`")
    end
    if obstacle then table.insert(warnings, "a trial began although " .. obstacle) end
  end
  return { warnings = warnings }
end

--- The readings come from the device's instruments. A kind that builds on this one may still call its hook.
---@return tare.TrialNotes
function M.after_trial() return { warnings = {}, metrics = {} } end

function M.diagnose() phone.shell:run("true", { timeout = 30 }) end

function M.restore(device, ctx)
  phone = phone and phone.serial == device.serial and phone or adb.open(device.serial)
  phone.shell.directory = device.directory
  phone.shell:tidy(ctx)
  if device.log_sizes then log_buffers.restore(phone.shell, device.log_sizes) end
  if device.usb_switch then M.resume_charging(device) end
  if device.saved then frequency.restore(as_root, device.saved) end
end

remotes.serve(M, function() return phone.shell end)

return M
