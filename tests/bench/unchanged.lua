--- How often a run of two identical variants, each with 20 timed child cases, has any `better` or `worse`.
--- Usage: build/tare lua tests/bench/unchanged.lua [RUNS [THRESHOLD [MOST_PAIRS]]]
local fs = require "tare.fs"
local process = require "tare.process"
local tare = require "tare"

local runs, threshold, most_pairs = ...
runs = tonumber(runs) or 300

local JOB = [[
  local system, out = require "tare.system", assert(io.open(os.getenv "TARE_METRICS", "a"))
  for child = 1, 20 do
    local start, words = system.clock(), {}
    for i = 1, 500 do words[i] = tostring(i * child) end
    local record = '{"case": "c%d", "name": "time", "value": %.9f, "unit": "s", "better": "lower"}\n'
    out:write(record:format(child, system.clock() - start))
  end
  out:close()
]]

local directory = process.run({ "mktemp", "-d" }).stdout:match("[^\n]+")
local _ <close> = setmetatable({}, { __close = function() process.run { "rm", "-rf", directory } end })
assert(fs.write(directory .. "/job.lua", JOB))

local recipe = {
  trials = { max = tonumber(most_pairs) or 40 },
  variants = { old = {}, new = {} },
  compare = { control = "old", threshold = threshold or "2%" },
  benchmarks = { Job = { methods = { all = { run = { "{{tare.program}}", "lua", directory .. "/job.lua" } } } } },
}

local alarms = 0
for _ = 1, runs do
  local workspace = directory .. "/workspace"
  local result = assert(tare.run(recipe, { workspace = workspace, reporter = "table=/dev/null" }))
  assert(#result.comparisons == 20, "every child must be compared")
  for _, found in ipairs(result.comparisons) do
    if found.verdict == "better" or found.verdict == "worse" then
      alarms = alarms + 1
      break
    end
  end
  process.run { "rm", "-rf", workspace }
end
print(("%d of %d unchanged runs raised an alarm."):format(alarms, runs))
