--- What a trial of /bin/true reads, and what 1,500 of them take, beside a bare loop and hyperfine.
--- Usage: build/tare lua tests/bench/trial_cost.lua
local fs = require "tare.fs"
local json = require "tare.json"
local stats = require "tare.stats"
local store = require "tare.store"
local system = require "tare.system"
local timing = require "timing"

local _ <close>, folder = fs.temporary()
local function run(words) return timing.fastest(1, words, { cwd = folder }) end
local function median(values) return stats.summary(values).median end

-- The machine's speed drifts, so each ratio is taken within one round.
local ours, theirs, totals = {}, {}, {}
for round = 1, 15 do
  local floor = {}
  for seconds in run({ fs.parent(system.program()) .. "/tests/floor" }).stdout:gmatch("%S+") do
    floor[#floor + 1] = tonumber(seconds)
  end
  local tare = run { system.program(), "time", "--workspace", "ws", "--trials", #floor, "/bin/true" }
  local hyperfine = run { "hyperfine", "-N", "-r", #floor, "--style", "none", "--export-json", "h.json", "/bin/true" }
  ours[round] = store.result(nil, folder .. "/ws").cases[1].metrics.wall_time.median / median(floor)
  theirs[round] = json.decode(fs.read(folder .. "/h.json")).results[1].median / median(floor)
  totals[round] = tare.wall_time / hyperfine.wall_time
end
print(("a trial reads %.2f times the bare loop, and hyperfine's %.2f times"):format(median(ours), median(theirs)))
print(("1,500 trials take %.2f times as long as with hyperfine"):format(median(totals)))
