--- Samples the stacks of a trial's whole tree in user mode, with Linux's perf.
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"

---@type tare.Instrument
local M = { is_profiler = true, slowdown = 20 }

local WANTED_SAMPLES, SLOWEST_RATE, FASTEST_RATE = 1000, 49, 3999
local OTHER_WAY = "or use `--profiler callgrind`, which needs no permission"

-- Unwinding by DWARF needs no frame pointers. Without --user-callchains, an ordinary user is refused any stacks.
-- The samples get their names at once, since a later build may replace the program.
local RECORD = [[
stem=$1 rate=$2; shift 2
perf record --quiet --no-buildid-cache --no-bpf-event --event cpu-clock:u --freq "$rate" --call-graph dwarf \
  --user-callchains --output "$stem.data" -- "$@" || exit
perf script --input "$stem.data" --no-inline --fields period,ip,sym,dso >"$stem.txt"; status=$?
rm -f "$stem.data"; exit $status]]

---@param stem string
---@param rate integer
---@param words string[]
---@return string[]
local function recording(stem, rate, words)
  local all = { "sh", "-c", RECORD, "sh", stem, tostring(rate) }
  return table.move(words, 1, #words, #all + 1, all)
end

function M.check()
  if not process.run({ "perf", "--version" }).ok then
    options.refuse(
      "the profiler perf is not installed",
      "install it, as with `sudo apt install linux-perf`, " .. OTHER_WAY
    )
  end
  local _ <close>, folder = fs.temporary()
  if process.run(recording(folder .. "/check", SLOWEST_RATE, { "true" })).ok then return end
  local level = (fs.read "/proc/sys/kernel/perf_event_paranoid" or "unknown"):match "%S+"
  options.refuse(
    ("perf may not sample here, where kernel.perf_event_paranoid is %s"):format(level),
    "run `sudo sysctl kernel.perf_event_paranoid=2`, and allow perf_event_open in a container; " .. OTHER_WAY
  )
end

function M.before(_, trial) trial.files = {} end

function M.wrap(_, trial, step)
  local rate = WANTED_SAMPLES // (trial.usual_seconds or 1)
  rate = math.floor(math.max(SLOWEST_RATE, math.min(rate, FASTEST_RATE)))
  table.insert(trial.files, ("%s/perf-%d.txt"):format(trial.output_dir, step.number))
  return recording(("%s/perf-%d"):format(step.output_dir, step.number), rate, step.words)
end

function M.after(_, trial)
  local profile = { format = "perf-script", files = trial.files, covers = "user_time" }
  return { profile = profile }
end

return M
