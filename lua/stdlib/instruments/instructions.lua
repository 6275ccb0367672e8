--- The instructions that a trial's whole tree executes: by the CPU's counter, or else by valgrind.
local callgrind = require "tare.callgrind"
local counting = require "tare.counting"
local system = require "tare.system"

---@type tare.Instrument
local M = { counts_work = true, reads_counters = true, slowdown = callgrind.SLOWDOWN }

local REPEAT_TOLERANCE = 1e-4 -- Even a process id or the name of an output folder moves a count a little.
local MOST_COUNTS = 20 -- of a command that does not repeat; enough for a verdict in a run of any size

local MOST_FAILURES = 2

--- How valgrind's counting of one case on this device has gone so far.
---@class tare.CountState
---@field attempts integer
---@field counts integer[] that those have given
---@field exact_in? integer the trial in which the count repeated
---@field counts_twice? boolean since it has only one trial

local states = {} ---@type table<string, tare.CountState>

---@param trial tare.TrialInfo
---@return tare.CountState
local function state_of(trial)
  local key = trial.case .. "\n" .. (trial.variant or "")
  states[key] = states[key] or { attempts = 0, counts = {} }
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
  if not needs_valgrind(device) then return trial.attempts == 0 end
  local state = state_of(trial)
  state.counts_twice = trial.is_only
  if trial.attempts > 0 then return trial.is_only == true and #state.counts == 1 end
  -- A trial that is tried again takes the place of the attempt that had the count.
  if state.exact_in then return state.exact_in == trial.number end
  return #state.counts < MOST_COUNTS and state.attempts - #state.counts < MOST_FAILURES
end

function M.wrap(device, _, step)
  if not needs_valgrind(device) then return step.words end
  return callgrind.wrap(step)
end

--- The count is exact if the first two agree. They are of two trials, since a command may depend on its trial's number.
---@param device tare.Device
---@param trial tare.TrialInfo
---@param counted tare.CallgrindRun
---@return tare.TrialNotes?
local function take_count(device, trial, counted)
  local state, count = state_of(trial), counted.instructions
  table.insert(state.counts, count)
  if state.counts_twice and #state.counts == 1 then return end
  local is_second = #state.counts == 2 or state.exact_in == trial.number
  local is_exact = is_second and math.abs(count - state.counts[1]) <= REPEAT_TOLERANCE * count
  state.exact_in = is_exact and trial.number or nil
  local basis = counting.basis(counted.version, device)
  return { metrics = { { name = "instructions", value = count, better = "lower", basis = basis, exact = is_exact } } }
end

function M.after(device, trial)
  if needs_valgrind(device) then
    local _ <close> = callgrind.tidier(trial)
    state_of(trial).attempts = state_of(trial).attempts + 1
    if not trial.has_passed then return callgrind.explain_failure(trial) end
    return take_count(device, trial, callgrind.read(trial))
  end
  if not trial.has_passed then return end
  local notes = { metrics = {}, warnings = {} }
  counting.add_reading(notes, "instructions", trial.counters.instructions, counting.basis("counter", device))
  return notes
end

return M
