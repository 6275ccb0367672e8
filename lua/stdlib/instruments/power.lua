--- What an Android phone draws during a trial, from its battery's charge counter or from an outside meter.
local meters = require "tare.phone.power"
local options = require "tare.options"
local phones = require "tare.hardware.android"
local system = require "tare.system"

---@type tare.Instrument
local M = {}

local JOULES_PER_MAH_AND_VOLT = 3.6
local SHORT_SECONDS = 60 -- in less, the counter takes only a few of its steps

--- Why the counter says nothing of the trial. A figure of 0 would pass for a trial that needs no energy.
---@param before tare.Battery
---@param after tare.Battery
---@return string?
local function why_unmeasured(before, after)
  if not after.charge then return "the phone's charge counter could not be read" end
  if after.charge < before.charge then return nil end
  if before.is_powered or after.is_powered or after.charge > before.charge then return "the phone was plugged in" end
  return "the trial was too short for the phone's charge counter to move"
end

---@param before tare.Battery
---@param after tare.Battery
---@param seconds number between them
---@return string?
local function why_doubtful(before, after, seconds)
  if before.is_powered or after.is_powered then
    return "the phone was plugged in, so its battery shows less than it used"
  end
  if not (before.is_fresh and after.is_fresh) then
    return "the phone gives a cached charge, up to ten minutes old, so `battery_used` may be of another stretch of time"
  end
  if seconds < SHORT_SECONDS then return "`battery_used` is rough, since a trial took less than a minute" end
end

--- The function that it gives ends the measurement.
---@param phone tare.AndroidPhone
---@return fun(): tare.Record[], string?
local function begin_battery(phone)
  local before, start = phone:battery(), system.clock()
  if not before.charge then options.refuse "the phone has no charge counter" end
  return function()
    local after = phone:battery()
    local records = { { name = "battery_start", value = before.charge, unit = "mAh" } }
    local problem = why_unmeasured(before, after)
    if problem then return records, "`battery_used` and `battery_energy` are left out, since " .. problem end
    local used = before.charge - after.charge
    table.insert(records, { name = "battery_used", value = used, unit = "mAh", better = "lower" })
    local volts = ((before.volts or 0) + (after.volts or 0)) / 2
    if volts > 0 then
      local energy = used * JOULES_PER_MAH_AND_VOLT * volts
      table.insert(records, { name = "battery_energy", value = energy, unit = "J", better = "lower" })
    end
    return records, why_doubtful(before, after, system.clock() - start)
  end
end

function M.before(device, trial, ctx)
  local phone, source = phones.current(), ctx.options.power or "battery"
  local is_warm_up = trial.number == 0
  if is_warm_up or (trial.vars or {}).power == false then return end
  if trial.is_in_duet then options.refuse "in a duet, the phone's power is that of all the sides together" end
  if source == "battery" then
    trial.finish = begin_battery(phone)
    return
  end
  if source.disable_usb then phones.stop_charging(device, source.disable_usb, ctx) end
  trial.finish = meters.begin(source, device, trial, ctx)
end

function M.after(device, trial)
  local ok, records, warning = true, nil, nil
  if trial.finish then
    ok, records, warning = pcall(trial.finish)
  end
  -- The phone must charge again even if the measurement has failed.
  if device.usb_switch then phones.resume_charging(device) end
  if not ok then error(records, 0) end
  return { metrics = records, warnings = { warning } }
end

return M
