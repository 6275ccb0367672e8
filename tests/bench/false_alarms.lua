--- How often tare and hyperfine tell a command from itself, while another process loads the machine in bursts.
--- Usage: build/tare lua tests/bench/false_alarms.lua [ROUNDS]
local fs = require "tare.fs"
local json = require "tare.json"
local process = require "tare.process"
local system = require "tare.system"

local rounds = tonumber((...)) or 40
local JOB = "gzip -1 -c /bin/bash"
local LOAD =
  [[while :; do timeout 0.$(shuf -i 1-9 -n 1) sh -c 'yes | gzip > /dev/null'; sleep 0.$(shuf -i 1-9 -n 1); done &
  exec "$@"]]

local directory = process.run({ "mktemp", "-d" }).stdout:match("[^\n]+")
local _ <close> = setmetatable({}, { __close = function() process.run { "rm", "-rf", directory } end })
local output = fs.join(directory, "out.json")

-- process.run ends the load along with the command.
local function under_load(...)
  local done = process.run({ "sh", "-c", LOAD, "sh", ... }, { cwd = directory })
  assert(done.ok, done.stderr)
  return json.decode(fs.read(output))
end

local ours, theirs, apart = 0, 0, 0
for _ = 1, rounds do
  local found =
    under_load(system.program(), "time", "--trials", 30, "--output", "discard", "-r", "json=" .. output, JOB, JOB)
  ours = ours + (({ worse = 1, better = 1 })[found.comparisons[1].verdict] or 0)
  local a, b = table.unpack(under_load("hyperfine", "-N", "--runs", 30, "--export-json", output, JOB, JOB).results)
  local ratio = math.max(a.mean / b.mean, b.mean / a.mean)
  theirs = theirs + (ratio >= 1.02 and 1 or 0)
  apart = apart + (ratio * (1 - math.sqrt((a.stddev / a.mean) ^ 2 + (b.stddev / b.mean) ^ 2)) > 1 and 1 or 0)
end
print(("Of %d rounds, tare said better or worse in %d."):format(rounds, ours))
print(
  ("hyperfine called one side 1.02 times as fast or more in %d, and by more than its ± in %d."):format(theirs, apart)
)
