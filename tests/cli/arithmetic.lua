--- The sums behind a verdict. Each test stands at the edge where leaving one of them out changes the answer.
local json = require "tare.json"
local t = require "sandbox"

local MIB = 1024 * 1024

--- Stores five runs with a label. `metrics` has each metric's value in each of them.
local function store_five_runs(box, label, metrics)
  box:write("tare.yaml", [[{trials: 1, benchmarks: {Job: {methods: {m: 'cat records >> "$TARE_METRICS"'}}}}]])
  for run = 1, 5 do
    local records = {}
    for name, values in pairs(metrics) do
      table.insert(records, json.encode { name = name, value = values[run], better = "lower" } .. "\n")
    end
    box:write("records", table.concat(records))
    box:tare { "run", "--label", label }
  end
end

local function compare_labels(box, exit_code)
  return box:result { code = exit_code, "compare", "side=old", "side=new", "--fail-on", "worse" }
end

--- Five runs a side that do not overlap have a p-value of 2/252. Six of those fit into 5%, and seven do not.
local function expect_with_slower_metrics(box, count, verdict, exit_code)
  local old, new, want = {}, {}, {}
  for i = 1, count do
    local name = "m" .. i
    old[name] = { 100, 101, 102, 103, 104 }
    new[name] = { 150, 151, 152, 153, 154 }
    want[name] = verdict
  end
  store_five_runs(box, "side=old", old)
  store_five_runs(box, "side=new", new)
  t.same(t.verdicts(compare_labels(box, exit_code), { "metric" }), want)
end

t.test(
  "five stored runs a side can settle six comparisons",
  function(box) expect_with_slower_metrics(box, 6, "worse", 4) end
)

t.test(
  "Holm's correction keeps five stored runs a side from settling seven",
  function(box) expect_with_slower_metrics(box, 7, "inconclusive", 0) end
)

t.test("Holm's correction asks less of each further comparison", function(box)
  -- The overlap gives `close` a p-value of 8/252. That is over 5% / 2, and passes only because `clear` passed first.
  store_five_runs(box, "side=old", { clear = { 100, 101, 102, 103, 104 }, close = { 100, 101, 102, 103, 151.5 } })
  store_five_runs(box, "side=new", { clear = { 150, 151, 152, 153, 154 }, close = { 150, 151, 152, 153, 154 } })
  t.same(t.verdicts(compare_labels(box, 4), { "metric" }), { clear = "worse", close = "worse" })
end)

local function compare_sides(box, old, new, exit_code)
  local recipe = [[
    trials: 6
    variants: {old: {vars: {took: %s}}, new: {vars: {took: %s}}}
    metrics: {took: {match: 'took (\S+)', better: lower}}
    benchmarks: {Job: {methods: {m: 'echo took {{took}}'}}}
  ]]
  return box:run(recipe:format(old, new), { "--fail-on", "worse", code = exit_code }).comparisons
end

t.test("the control's values are converted to the treatment's unit", function(box)
  -- As bare numbers, each of these pairs would give the opposite verdict.
  local faster = { verdict = "better", unit = "ms", control_median = 1500, treatment_median = 750, ratio = 0.5 }
  t.within(compare_sides(box, "1.5s", "750ms", 0), { faster }, "comparisons")
  local slower = { verdict = "worse", unit = "s", control_median = 0.75, treatment_median = 1.5, ratio = 2 }
  t.within(compare_sides(box, "750ms", "1.5s", 4), { slower }, "comparisons")
end)

t.test(
  "sides in units that cannot be converted get no verdict",
  function(box) t.same(compare_sides(box, "5s", "5MB", 3), {}) end
)

t.test("the largest peak of memory stands, wherever its step comes", function(box)
  local result = box:run [[
    x-large: &large dd if=/dev/zero of=/dev/null bs=64M count=1
    trials: 1
    benchmarks:
      Steps:
        methods:
          first: {steps: [*large, 'true']}
          last: {steps: ['true', *large]}
          twice: {steps: [*large, *large, 'true']}
  ]]
  t.same(#result.cases, 3)
  for _, case in ipairs(result.cases) do
    local peak = case.metrics.peak_memory.median
    assert(peak >= 64 * MIB and peak < 128 * MIB, ("%s has a peak of %s bytes"):format(case.id, peak))
  end
end)

local function run_on_boards(box, names, trials, exit_code)
  box:add_boards()
  local recipe = [[
    hardware: {boards: {names: %s}}
    trials: %d
    variants: {old: {vars: {cost: 10}}, new: {vars: {cost: 20}}}
    metrics: {cost: {match: 'cost (\S+)', better: lower}}
    benchmarks: {Job: {methods: {m: 'echo cost {{cost}}0{{trial}}'}}}
  ]]
  return t.verdicts(box:run(recipe:format(names, trials), { "--fail-on", "worse", code = exit_code }), { "device" })
end

t.test("each device's comparisons take a share of the chance of a false alarm", function(box)
  -- Six pairs that all go one way have a p-value of 1/32, which is under 5% but over half of it.
  t.same(run_on_boards(box, "[a]", 6, 4), { a = "worse" })
  t.same(run_on_boards(box, "[a, b]", 6, 0), { a = "inconclusive", b = "inconclusive" })
  t.same(run_on_boards(box, "[a, b]", 7, 4), { a = "worse", b = "worse" })
end)

t.test("an `expr` over a unit that changes between trials gets a warning", function(box)
  box:write(
    "emit",
    [[echo "{\"name\": \"t\", \"value\": 2, \"unit\": \"$([ $1 = 1 ] && echo ms || echo s)\"}" >> "$TARE_METRICS"]]
  )
  local recipe =
    "trials: 2\nmetrics: {%s d: {expr: t * 2, unit: ms}}\nbenchmarks: {A: {methods: {m: 'sh emit {{trial}}'}}}"
  t.holds(box:run(recipe:format ""):case("A.m").warnings, "the unit of t changes between trials")
  t.same(box:run(recipe:format "t: {unit: ms},"):values("A.m", "d"), { 4, 4000 })
end)

t.test("a threshold for the wall time keeps it judged beside a method's time", function(box)
  box:write("bench.lua", "return { work = function() end }")
  local result = box:run [[
    trials: 1
    variants: {old: {}, new: {}}
    compare: {thresholds: {wall_time: 10%, peak_memory: 10%}}
    benchmarks: {A: {lua: bench.lua}}
  ]]
  t.same(t.verdicts(result, { "metric" }), { wall_time = "inconclusive", method_time = "inconclusive" })
  t.holds(result:case("A.work", "new").warnings, "peak_memory has a threshold, but no verdict")
end)

t.test("the imported copy of a suspect run does not confirm it", function(box)
  box:write(
    "tare.yaml",
    [[
    trials: 1
    vars: {cost: 100}
    compare: {fail_on: worse}
    metrics: {cost: {match: '(\d+)', better: lower}}
    benchmarks: {A: {methods: {m: 'echo {{cost}}'}}}
  ]]
  )
  box:sh "for night in $(seq 12); do tare run; done; tare run --set cost=130 --baseline latest -r json=slow.json"
  t.same(t.verdicts(box:result { "import", "slow.json" }, { "metric" }), { cost = "suspect" })
  t.same(t.verdicts(box:result { "report", "latest~1" }, { "metric" }), { cost = "suspect" })
end)

t.finish()
