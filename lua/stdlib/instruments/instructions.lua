--- The instructions that a trial's whole tree executes: by the CPU's counter, or else by valgrind.
local callgrind = require "tare.callgrind"
local counting = require "tare.counting"
local system = require "tare.system"

---@type tare.Instrument
local M = { reads_counters = true, slowdown = callgrind.SLOWDOWN }

local REPEAT_TOLERANCE = 1e-4 -- Even a process id or the name of an output folder moves a count a little.
local MOST_COUNTS = 20 -- of a command that does not repeat; enough for a verdict in a run of any size

--- How valgrind's counting of one case on this device has gone so far.
---@class tare.CountState
---@field counts integer the trials that have one
---@field first? number a count that waits for its repetition
---@field exact_in? integer the trial in which it repeated

local states = {} ---@type table<string, tare.CountState>

---@param trial tare.TrialInfo
---@return tare.CountState
local function state_of(trial)
  local key = trial.case .. "\n" .. (trial.variant or "")
  states[key] = states[key] or { counts = 0 }
  return states[key]
end

---@param device tare.Device
---@return boolean
local function needs_valgrind(device) return not device.counters.instructions end

M.disturbs_timing = needs_valgrind

function M.check()
  if not system.counters().instructions then callgrind.check "this machine has no counter of instructions" end
end

function M.wants_attempt(device, trial)
  local state = state_of(trial)
  if trial.attempts > 0 then return state.first ~= nil end
  if not needs_valgrind(device) then return true end
  -- A trial that is tried again takes the place of the attempt that had the count.
  if state.exact_in == trial.number then
    state.exact_in, state.counts = nil, 0
  end
  state.first = nil
  return not state.exact_in and state.counts < MOST_COUNTS
end

function M.wrap(device, _, step)
  if not needs_valgrind(device) then return step.words end
  return callgrind.wrap(step)
end

--- The first trial counts twice, to learn whether the command repeats.
---@param device tare.Device
---@param trial tare.TrialInfo
---@param counted tare.CallgrindRun
---@return tare.TrialNotes?
local function take_count(device, trial, counted)
  local state, count = state_of(trial), counted.instructions
  if state.counts == 0 and not state.first then
    state.first = count
    return
  end
  local is_exact = state.first and math.abs(count - state.first) <= REPEAT_TOLERANCE * count
  if is_exact then state.exact_in = trial.number end
  state.first, state.counts = nil, state.counts + 1
  local basis = counting.basis(counted.version, device)
  return { metrics = { { name = "instructions", value = count, better = "lower", basis = basis, exact = is_exact } } }
end

function M.after(device, trial)
  if needs_valgrind(device) then
    local _ <close> = callgrind.tidier(trial)
    if not trial.has_passed then return callgrind.explain_failure(trial) end
    return take_count(device, trial, callgrind.read(trial))
  end
  if not trial.has_passed then return end
  local notes = { metrics = {}, warnings = {} }
  counting.add_reading(notes, "instructions", trial.counters.instructions, counting.basis("counter", device))
  return notes
end

return M
