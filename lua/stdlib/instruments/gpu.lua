--- The memory, use, energy and clock of the NVIDIA cards that a trial may use.
local gpus = require "tare.hardware.gpu"
local nvml = require "tare.nvml"
local options = require "tare.options"

---@type tare.Instrument
local M = {}

local READINGS = {
  { key = "memory", unit = "B", better = "lower" },
  { key = "utilization", unit = "%" },
  { key = "energy", unit = "J", better = "lower" },
  { key = "clock", unit = "MHz" },
}

--- A device of the kind `gpu` knows its cards. In a cluster's job they are those that the scheduler has left visible.
---@param device tare.Device
---@return integer[]? indexes, string? why_none
local function indexes_of(device)
  if device.indexes then return device.indexes end
  local cards, problem = nvml.cards()
  if not cards then return nil, problem end
  local indexes = {}
  for _, card in ipairs(cards) do
    if gpus.is_visible(card) then table.insert(indexes, card.index) end
  end
  if not indexes[1] then return nil, "no card is visible" end
  device.indexes = indexes
  return indexes
end

function M.before(device, trial)
  if trial.is_in_duet then options.refuse "a duet judges CPU time, which says nothing of work on a GPU" end
  if device.directory then options.refuse "it reads this machine's cards, and the device is another machine" end
  local indexes, why_none = indexes_of(device)
  if not indexes then return { warnings = { "there are no readings of the GPU: " .. why_none } } end
  trial.watch = assert(nvml.watch(indexes))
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
  local seen, records = trial.watch:finish(), {}
  for _, reading in ipairs(READINGS) do
    local value = seen[reading.key]
    if value then
      table.insert(
        records,
        { name = "gpu_" .. reading.key, value = value, unit = reading.unit, better = reading.better }
      )
    end
  end
  return { metrics = records, warnings = warnings_of(seen) }
end

return M
