--- Stands between the engine and the instruments, and calls those of one attempt in turn.
local hardware = require "tare.internal.hardware"
local modules = require "tare.internal.modules"
local options = require "tare.options"

local M = {}

local MEMBERS = {
  check = "any",
  wants_attempt = "any",
  before = "any",
  wrap = "any",
  after = "any",
  disturbs_timing = "boolean|function",
  reads_counters = "boolean",
  slowdown = "number",
  counts_work = "boolean",
  is_profiler = "boolean",
  suits_only = "string",
}

--- An instrument at work around one attempt.
---@class tare.ActiveInstrument
---@field name? string nil for the hooks of the device's kind
---@field module tare.Instrument
---@field trial tare.TrialInfo its own copy, in which it may keep what it needs from `before` to `after`

--- What the instruments of an attempt have said, as the engine takes it.
---@class tare.InstrumentNotes
---@field warnings string[]
---@field metrics tare.Record[]
---@field problem? string the first error
---@field handle? integer
---@field wraps? boolean
---@field reads_counters? boolean
---@field slowdown? number
---@field profile? tare.ProfileFiles
---@field words? string[]

---@class tare.InstrumentedAttempt
---@field begun tare.ActiveInstrument[]
---@field sources table<string, tare.ActiveInstrument> who gave each reading, by its case and name
---@field is_timed boolean false where a disturbing instrument has the attempt to itself

local attempts = {} ---@type table<integer, tare.InstrumentedAttempt> by handle, since several may be in flight
local last_handle = 0
local is_available = {} ---@type table<string, boolean> by name, since a plan asks once for each case

---@param name string
---@return tare.Instrument
local function find(name) return (modules.find("instruments", name, "instrument")) end

--- How a method is going to use an instrument.
---@class tare.InstrumentUse
---@field runs_here boolean its commands will run on this machine, which must then have what the instrument needs
---@field is_timeboxed boolean the benchmark loops for a set time
---@field as_profiler? boolean
---@field will_run? boolean this and the next, of a profiler
---@field offered? string[] the profilers that the class's suite offers

---@param name string
---@param instrument tare.Instrument
---@param use tare.InstrumentUse
local function check_role(name, instrument, use)
  if use.as_profiler and not instrument.is_profiler then
    options.refuse(('the instrument "%s" is no profiler'):format(name), "perf, callgrind, py-spy and torch are")
  end
  if instrument.is_profiler and not use.as_profiler then
    options.refuse(('"%s" is a profiler'):format(name), ("use `--profiler %s`"):format(name))
  end
  if instrument.counts_work and use.is_timeboxed then
    options.refuse(
      ('"%s" counts a whole trial\'s work, but this benchmark loops for a set time, however fast it is'):format(name),
      "its own `time` is the figure to judge, and `--duet` makes that surer"
    )
  end
  if not (instrument.suits_only and use.will_run) then return end
  for _, offered in ipairs(use.offered or {}) do
    if offered == name then return end
  end
  options.refuse(('the profiler "%s" suits only %s'):format(name, instrument.suits_only))
end

---@param name string
---@param use tare.InstrumentUse
function M.check(name, use)
  local instrument = find(name)
  -- A misspelt `disturbs_timing` would spoil every figure in silence.
  options.check(instrument, MEMBERS, ('the instrument "%s"'):format(name))
  if not (instrument.before or instrument.wrap or instrument.after) then
    options.refuse(('the instrument "%s" needs a function `before`, `wrap` or `after`'):format(name))
  end
  check_role(name, instrument, use)
  if use.runs_here and instrument.check and not is_available[name] then
    instrument.check()
    is_available[name] = true
  end
end

---@param instrument tare.Instrument
---@param device tare.Device
---@return boolean
local function disturbs_timing(instrument, device)
  local answer = instrument.disturbs_timing
  if type(answer) == "function" then return answer(device) end
  return answer == true
end

--- Sorts the instruments by whether they may stand around a timed attempt. One that is named twice runs once.
---@param wanted { always: string[], measure: string[]?, is_in_duet: boolean }
---@param counters? table<string, number> those that the device has
---@return { beside_timing: string[], disturbing: string[] }
function M.choose(wanted, counters)
  local _, device = hardware.current()
  device.counters = counters or device.counters
  local choice, is_chosen = { beside_timing = {}, disturbing = {} }, {}
  for _, names in ipairs { wanted.always, wanted.measure } do
    -- In a duet, the readings would be of all the sides together.
    local needs_solitude = wanted.is_in_duet and names == wanted.measure
    for _, name in ipairs(names) do
      if not is_chosen[name] then
        is_chosen[name] = true
        local is_apart = needs_solitude or disturbs_timing(find(name), device)
        table.insert(is_apart and choice.disturbing or choice.beside_timing, name)
      end
    end
  end
  return choice
end

---@param name string
---@param trial tare.TrialInfo
---@return boolean
function M.wants_attempt(name, trial)
  local _, device, ctx = hardware.current()
  local wants = find(name).wants_attempt
  if not wants then return trial.attempts == 0 end
  return wants(device, trial, ctx) and true or false
end

---@param notes tare.InstrumentNotes
---@param active tare.ActiveInstrument
---@param problem any
local function note_problem(notes, active, problem)
  if notes.problem then return end
  notes.problem = options.describe(problem)
  -- The warning about an instrument's own attempt names it already.
  if active.name and active.trial.is_timed then
    notes.problem = ('the instrument "%s": %s'):format(active.name, notes.problem)
  end
end

--- Two instruments' readings under one name would be averaged into a figure that neither gave.
---@param attempt tare.InstrumentedAttempt
---@param active tare.ActiveInstrument
---@param record any
---@param notes tare.InstrumentNotes
local function take_reading(attempt, active, record, notes)
  if type(record) == "table" and record.name then
    local key = ("%s\n%s"):format(record.case or "", record.name)
    attempt.sources[key] = attempt.sources[key] or active
    if attempt.sources[key] ~= active then
      local warning = "an instrument's %s is left out, since another metric has that name"
      table.insert(notes.warnings, warning:format(record.name))
      return
    end
  end
  table.insert(notes.metrics, record)
end

---@param phase "before"|"after"
---@param said any
---@param failure any
local function check_answer(phase, said, failure)
  if not said and failure then error(failure, 0) end
  if type(said) ~= "table" then return end
  if said[1] or type(said.warnings or {}) ~= "table" or type(said.metrics or {}) ~= "table" then
    error(("`%s` must return nothing, or a table with the lists `metrics` and `warnings`"):format(phase), 0)
  end
end

--- Calls `before` or `after`, and adds what it returns to the notes.
---@param attempt tare.InstrumentedAttempt
---@param active tare.ActiveInstrument
---@param phase "before"|"after"
---@param notes tare.InstrumentNotes
local function consult(attempt, active, phase, notes)
  if not active.module[phase] then return end
  local _, device, ctx = hardware.current()
  local ok, problem = pcall(function()
    local said, failure = active.module[phase](device, active.trial, ctx)
    if active.name then check_answer(phase, said, failure) end
    if type(said) ~= "table" then return end
    for _, warning in pairs(said.warnings or {}) do
      table.insert(notes.warnings, warning)
    end
    notes.profile = said.profile or notes.profile
    -- The kind's hooks ready the device for every attempt, but the trial has their readings from the timed one.
    if not active.name and not attempt.is_timed then return end
    for _, record in pairs(said.metrics or {}) do
      take_reading(attempt, active, record, notes)
    end
  end)
  if not ok then note_problem(notes, active, problem) end
end

---@param name? string
---@param module tare.Instrument
---@param trial tare.TrialInfo
---@return tare.ActiveInstrument
local function activate(name, module, trial)
  local copy = {}
  for key, value in pairs(trial) do
    copy[key] = value
  end
  return { name = name, module = module, trial = copy }
end

--- The kind's own hooks come first, since they may wait for the device to be ready.
---@param trial tare.TrialInfo
---@param names string[]
---@return tare.InstrumentNotes
function M.before(trial, names)
  local kind = hardware.current()
  local wanted = { activate(nil, { before = kind.before_trial, after = kind.after_trial }, trial) }
  local attempt = { begun = {}, sources = {}, is_timed = trial.is_timed }
  for _, name in ipairs(names) do
    table.insert(wanted, activate(name, find(name), trial))
  end
  last_handle = last_handle + 1
  attempts[last_handle] = attempt
  local notes = { warnings = {}, metrics = {}, handle = last_handle }
  for _, active in ipairs(wanted) do
    -- One that fails halfway may have changed something already, so it gets its `after` too.
    table.insert(attempt.begun, active)
    if active.module.wrap then notes.wraps = true end
    if active.module.reads_counters then notes.reads_counters = true end
    if not attempt.is_timed then notes.slowdown = active.module.slowdown or notes.slowdown end
    consult(attempt, active, "before", notes)
    if notes.problem then break end
  end
  return notes
end

--- The last instrument wraps first, so that the first one's words stand at the front of the command.
---@param handle integer
---@param step tare.StepInfo
---@return tare.InstrumentNotes
function M.wrap(handle, step)
  local _, device, ctx = hardware.current()
  local begun, notes = attempts[handle].begun, { warnings = {}, metrics = {} }
  for i = #begun, 1, -1 do
    local active = begun[i]
    if active.module.wrap then
      local ok, words = pcall(active.module.wrap, device, active.trial, step, ctx)
      if ok and type(words) == "table" and words[1] then
        step.words = words
      else
        note_problem(notes, active, ok and "`wrap` must return a list of words" or words)
        return notes
      end
    end
  end
  notes.words = step.words
  return notes
end

--- They stop in the reverse of the order in which they began, and each does even if another has failed.
---@param handle integer
---@param ending { has_passed: boolean, counters: table<string, number>, is_of_method: boolean }
---@return tare.InstrumentNotes
function M.after(handle, ending)
  local attempt, notes = attempts[handle], { warnings = {}, metrics = {} }
  attempts[handle] = nil
  for i = #attempt.begun, 1, -1 do
    for key, value in pairs(ending) do
      attempt.begun[i].trial[key] = value
    end
    consult(attempt, attempt.begun[i], "after", notes)
  end
  return notes
end

return M
