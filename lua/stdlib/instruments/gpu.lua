--- The memory, use, energy and clock of the NVIDIA cards that a trial may use.
local gpus = require "tare.gpus"
local nvml = require "tare.nvml"
local options = require "tare.options"

---@type tare.Instrument
local M = {}

--- A shorter trial than `least_seconds` would get the figure of the time before or after it. The cards are sampled
--- every 50 ms, their counter of energy moves about every 100 ms, and their utilization covers up to the last second.
local READINGS = {
  { key = "memory", unit = "B", better = "lower", least_seconds = 0.1 },
  { key = "utilization", unit = "%", least_seconds = 2 },
  { key = "energy", unit = "J", better = "lower", least_seconds = 1 },
  { key = "clock", unit = "MHz", least_seconds = 0.1 },
}

--- A device of the kind `gpu` knows its cards. In a cluster's job they are those that the scheduler has left visible.
---@param device tare.Device
---@return (integer|string)[]? watched, string? why_none
local function watched_of(device)
  if device.watched or device.indexes then return device.watched or device.indexes end
  local cards, problem = nvml.cards()
  if not cards then return nil, problem end
  local visible, fault = gpus.visible(cards)
  if not visible[1] then return nil, fault or "no card is visible" end
  device.watched = gpus.watched(visible)
  return device.watched
end

function M.before(device, trial)
  if trial.is_in_duet then options.refuse "a duet judges CPU time, which says nothing of work on a GPU" end
  if device.directory then options.refuse "it reads this machine's cards, and the device is another machine" end
  local watched, why_none = watched_of(device)
  if not watched then return { warnings = { "there are no readings of the GPU: " .. why_none } } end
  trial.watch = assert(nvml.watch(watched))
end

---@param seen tare.GpuReadings
---@return string[]
local function warnings_of(seen)
  local warnings = {}
  if seen.throttled[1] then
    table.insert(warnings, "the GPU was throttled by " .. table.concat(seen.throttled, " and "))
  end
  if seen.strangers[1] then
    table.insert(warnings, ("another process used the GPU (id %s)"):format(table.concat(seen.strangers, ", ")))
  end
  return warnings
end

function M.after(_, trial)
  if not trial.watch then return end
  local seen = trial.watch:finish()
  local records, warnings, too_short = {}, warnings_of(seen), {}
  for _, reading in ipairs(READINGS) do
    local name, value = "gpu_" .. reading.key, seen[reading.key]
    if seen.seconds < reading.least_seconds then
      table.insert(too_short, ("%s needs %s s"):format(name, reading.least_seconds))
    elseif value then
      table.insert(records, { name = name, value = value, unit = reading.unit, better = reading.better })
    elseif reading.better then -- It would have had a verdict, which must not go missing in silence.
      table.insert(warnings, ("%s is left out, since the GPU gave no such reading"):format(name))
    end
  end
  if too_short[1] then
    table.insert(warnings, "a trial was too short for readings that are left out: " .. table.concat(too_short, ", "))
  end
  return { metrics = records, warnings = warnings }
end

return M
