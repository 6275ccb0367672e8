--- Page faults and context switches, and what the CPU's own counters read where the kernel offers them.
local counting = require "tare.counting"

---@type tare.Instrument
local M = { counts_work = true, reads_counters = true }

local FROM_KERNEL = { "page_faults", "context_switches" }
local FROM_CPU = { "cycles", "cache_misses", "branch_misses" }

function M.after(device, trial)
  if not trial.has_passed then return end
  local notes = { metrics = {}, warnings = {} }
  for _, name in ipairs(FROM_KERNEL) do
    counting.add_reading(notes, name, trial.counters[name])
  end
  local lacking = {}
  for _, name in ipairs(FROM_CPU) do
    if device.counters[name] then
      counting.add_reading(notes, name, trial.counters[name], counting.basis("counter", device))
    else
      table.insert(lacking, name)
    end
  end
  if lacking[1] then table.insert(notes.warnings, "this device has no counter for " .. table.concat(lacking, ", ")) end
  return notes
end

return M
