--- How often a planted slowdown is caught within 20 pairs, on real programs, beside hyperfine given the same time.
--- Usage: build/tare lua tests/bench/sureness.lua [ROUNDS] [quiet|bursts]
local fs = require "tare.fs"
local json = require "tare.json"
local process = require "tare.process"
local stats = require "tare.stats"
local system = require "tare.system"
local tables = require "tare.table"
local tare = require "tare"

local rounds, only_load = tonumber((...)) or 10, select(2, ...)
local _ <close>, folder = fs.temporary()

local BURSTS =
  "while :; do timeout 0.$(shuf -i 1-9 -n 1) sh -c 'yes | gzip > /dev/null'; sleep 0.$(shuf -i 1-9 -n 1); done"

--- The first lines of one shuffled list, so that more of them is more of the same work.
local function numbers(count)
  local path, lines = ("%s/%d.txt"):format(folder, count), {}
  math.randomseed(1)
  for i = 1, count do
    lines[i] = math.random(100000, 999999)
  end
  assert(fs.write(path, table.concat(lines, "\n")))
  return path
end

local function sum_of_squares(count)
  return ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT sum(i * i %% 7) FROM n"):format(
    count
  )
end

-- Each takes about a quarter of a second, and is given `percent` of its usual input.
local PROGRAMS = {
  { "gzip", function(percent) return { "gzip", "-c", numbers(3000 * percent) } end },
  { "xz", function(percent) return { "xz", "-1", "-T1", "-c", numbers(2500 * percent) } end },
  { "sqlite3", function(percent) return { "sqlite3", ":memory:", sum_of_squares(10000 * percent) } end },
}

local function compare(control, treatment, rules)
  rules.by, rules.control = "method", "control"
  local class = { compare = rules, methods = { control = control, treatment = treatment } }
  local recipe = { trials = { max = 20 }, output = "discard", reporters = {}, benchmarks = { Job = class } }
  local result = assert(tare.run(recipe, { workspace = folder .. "/ws" }))
  local found, squares = result.comparisons[1], 0
  local before, after = result.cases[1].metrics[found.metric].values, result.cases[2].metrics[found.metric].values
  for i = 1, #before do
    squares = squares + math.log(after[i] / before[i] / found.ratio) ^ 2
  end
  return found.verdict, result.run.phases.trials, 100 * math.sqrt(squares / (#before - 1)), 2 * #before
end

--- Its ratio to the first command, and whether that differs from 1 by more than hyperfine's own ±.
local function hyperfine(commands, runs)
  local words = { "hyperfine", "-N", "--runs", runs, "--export-json", folder .. "/out.json" }
  for _, command in ipairs(commands) do
    table.insert(words, process.quote(command))
  end
  assert(process.run(words).ok)
  local results, signs = json.decode(fs.read(folder .. "/out.json")).results, {}
  for i, other in ipairs(results) do
    local ratio = other.mean / results[1].mean
    local error = ratio * math.sqrt((other.stddev / other.mean) ^ 2 + (results[1].stddev / results[1].mean) ^ 2)
    signs[i] = math.abs(ratio - 1) <= error and 0 or ratio > 1 and 1 or -1
  end
  return signs
end

local function measure(command_of)
  local usual, one_more, five_more = command_of(100), command_of(101), command_of(105)
  local tally, spreads, in_turn_spreads, seconds = {}, {}, {}, {}
  local function note(key, is_so) tally[key] = (tally[key] or 0) + (is_so and 1 or 0) end
  for round = 1, rounds do
    local verdict, took, spread, runs = compare(usual, one_more, { duet = true, threshold = "0.5%" })
    note("duet", verdict == "worse")
    seconds[round], spreads[round] = took, spread
    verdict = compare(usual, usual, { duet = true })
    note("same", verdict == "same")
    note("alarms", verdict == "worse" or verdict == "better")
    local in_turn_verdict, _, in_turn_spread = compare(usual, five_more, {})
    in_turn_spreads[round] = in_turn_spread
    note("in turn", in_turn_verdict == "worse")
    -- Each of its comparisons gets as many runs as the duet had, and so the same time.
    local signs = hyperfine({ usual, one_more, five_more, usual }, runs // 2)
    note("their 1%", signs[2] == 1)
    note("their 5%", signs[3] == 1)
    note("their alarms", signs[4] ~= 0)
  end
  local function median(values, form) return form:format(stats.reduce(values, "median")) end
  return {
    tally.duet,
    median(seconds, "%.1f s"),
    tally.same,
    tally.alarms,
    median(spreads, "%.1f%%"),
    tally["in turn"],
    median(in_turn_spreads, "%.1f%%"),
    tally["their 1%"],
    tally["their 5%"],
    tally["their alarms"],
  }
end

local made = tables.new {
  "program",
  "load",
  "duet: 1% caught",
  "in",
  "same",
  "alarms",
  "spread",
  "in turn: 5% caught",
  "spread",
  "hyperfine: 1%",
  "5%",
  "alarms",
}
for _, load in ipairs(only_load and { only_load } or { "quiet", "bursts" }) do
  local _ <close> = load == "bursts" and process.start { "sh", "-c", BURSTS } or nil
  for _, program in ipairs(PROGRAMS) do
    made:add { program[1], load, table.unpack(measure(program[2])) }
  end
end
system.write(("Of %d rounds:\n%s"):format(rounds, made:markdown()))
