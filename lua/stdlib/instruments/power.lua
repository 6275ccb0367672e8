--- What an Android phone draws during a trial, from its battery's charge counter or from an outside meter.
local meters = require "tare.phone.power"
local options = require "tare.options"
local phones = require "tare.hardware.android"

---@type tare.Instrument
local M = {}

local JOULES_PER_MAH_AND_VOLT = 3.6

--- The function that it gives ends the measurement.
---@param phone tare.AndroidPhone
---@return fun(): tare.Record[], string?
local function begin_battery(phone)
  local before = phone:battery()
  if not before.charge then options.refuse "the phone has no charge counter" end
  return function()
    local after = phone:battery()
    local used = before.charge - after.charge
    local records = {
      { name = "battery_start", value = before.charge, unit = "mAh" },
      { name = "battery_used", value = used, unit = "mAh", better = "lower" },
    }
    local volts = ((before.volts or 0) + (after.volts or 0)) / 2
    if volts > 0 then
      local energy = used * JOULES_PER_MAH_AND_VOLT * volts
      table.insert(records, { name = "battery_energy", value = energy, unit = "J", better = "lower" })
    end
    if before.is_powered or after.is_powered or used < 0 then
      return records, "the phone was plugged in, so its battery shows less than it used"
    end
    return records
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
