--- Features that each work alone, and must give the right result together too.
local fs = require "tare.fs"
local json = require "tare.json"
local system = require "tare.system"
local t = require "sandbox"

local COST = "metrics: {cost: {match: 'cost (\\S+)', unit: ms, better: lower}}\n"

-- Devices

--- `costs` has the cost of each device and variant, as in `{ ["big old"] = 100 }`.
local function run_on_two_boards(box, costs, exit_code)
  box:add_boards()
  for side, cost in pairs(costs) do
    box:write(side, "cost " .. cost)
  end
  local recipe = COST
    .. [[
hardware: {boards: {names: [big, small]}}
variants: {old: {}, new: {}}
trials: {max: 20}
benchmarks: {Job: {methods: {m: [cat, '{{device}} {{variant}}']}}}
]]
  return box:run(recipe, { "--fail-on", "worse", code = exit_code })
end

t.test("identical variants are the same on two devices of unlike speed", function(box)
  local costs = { ["big old"] = 40, ["big new"] = 40, ["small old"] = 80, ["small new"] = 80 }
  local result = run_on_two_boards(box, costs, 0)
  t.same(t.verdicts(result, { "device" }), { big = "same", small = "same" })
  t.same(t.pluck(result.comparisons, "control_median"), t.pluck(result.comparisons, "treatment_median"))
end)

t.test("a regression on one device is not hidden by the control of a slower one", function(box)
  local costs = { ["big old"] = 40, ["big new"] = 80, ["small old"] = 80, ["small new"] = 80 }
  local result = run_on_two_boards(box, costs, 4)
  t.same(t.verdicts(result, { "device" }), { big = "worse", small = "same" })
  t.same(box:result({ "report" }).comparisons, result.comparisons)
end)

t.test("a control that fails on one device costs only that device its verdict", function(box)
  local costs = { ["big old"] = 40, ["big new"] = 80, ["small old"] = "unknown", ["small new"] = 80 }
  t.same(t.verdicts(run_on_two_boards(box, costs, 4), { "device" }), { big = "worse" })
end)

-- Readings

t.test("a slow treatment on a GPU is worse, although the card's readings are the same", function(box)
  box.env.FAKE_GPU = box.dir
  box.env.CUDA_VISIBLE_DEVICES = "0"
  box.env.LD_LIBRARY_PATH = fs.parent(system.program()) .. "/tests"
  -- The trials go on until the verdict is sure, so a busy machine only makes this take longer.
  local recipe = [[
    hardware: {gpu: {}}
    variants: {old: {vars: {seconds: 0.1}}, new: {vars: {seconds: 0.2}}}
    benchmarks: {Job: {methods: {m: 'sleep {{seconds}}'}}}
  ]]
  local result = box:run(recipe, { "--fail-on", "worse", code = 4 })
  t.same(t.verdicts(result, { "metric" }), { wall_time = "worse", gpu_memory = "same" })
end)

--- The treatment uses twice the energy. The fan's speed has no `better`, and so gets no verdict.
local function run_with_meter(box, metrics)
  box:write(
    "hardware/meter.lua",
    [[
    local M = { probe = require("tare.hardware.local").probe }
    function M.find() return { {} } end
    function M.after_trial(_, trial)
      local energy = { name = "energy", value = tonumber(trial.vars.joules), unit = "J", better = "lower" }
      return { metrics = { energy, { name = "fan", value = 900 } } }
    end
    return M
  ]]
  )
  local recipe = metrics
    .. [[
hardware: {meter: {}}
variants: {old: {vars: {joules: 3}}, new: {vars: {joules: 6}}}
trials: 1
compare: {exact: [energy], fail_on: worse}
benchmarks: {Job: {methods: {m: echo cost 1}}}
]]
  return box:run(recipe, { code = 4 })
end

t.test("a kind's readings are judged beside wall_time, also after an export and an import", function(box)
  -- One pair can settle only the exact metric, whatever the clock says.
  local want = { wall_time = "inconclusive", energy = "worse" }
  t.same(t.verdicts(run_with_meter(box, ""), { "metric" }), want)
  box:sh "tare report -r json=exported.json"
  t.same(t.verdicts(box:result { code = 4, "import", "exported.json", "--workspace", "other" }, { "metric" }), want)
end)

t.test("a kind's readings are judged beside wall_time between stored runs too", function(box)
  run_with_meter(box, "")
  run_with_meter(box, "")
  local verdicts =
    t.verdicts(box:result { "compare", "latest~1", "latest", "--fail-on", "never" }, { "variant", "metric" })
  t.same({ verdicts["new wall_time"] ~= nil, verdicts["new energy"] }, { true, "same" })
end)

t.test("a kind's readings are judged beside the benchmark's own metrics", function(box)
  local result = run_with_meter(box, COST)
  t.same(t.verdicts(result, { "metric" }), { cost = "inconclusive", energy = "worse" })
end)

-- Units

local function run_in_two_units(box)
  box:write("1.txt", "took 1.1s\n")
  box:write("2.txt", "took 900ms\n")
  return box:run [[
    trials: 2
    metrics: {took: {match: 'took (\S+)'}}
    benchmarks: {Job: {methods: {m: 'cat {{trial}}.txt'}}}
  ]]
end

t.test("a trial's sample and its series are in the metric's unit", function(box)
  local case = run_in_two_units(box):case "Job.m"
  t.same(case.metrics.took.unit, "s")
  t.near(case.metrics.took.values[2], 0.9)
  t.near(case.trials[2].samples.took.value, 0.9)
  t.near(case.trials[2].samples.took.series[1], 0.9)
end)

t.test("trials in two units keep their values through CSV", function(box)
  run_in_two_units(box)
  box:sh "tare report -r csv=trials.csv"
  local took = box:result({ "import", "trials.csv" }):case("Job.m").metrics.took
  t.within({ took.unit, took.values }, { "s", { 1.1, 0.9 } }, "took")
end)

t.test("trials in two units keep their values through JSON", function(box)
  run_in_two_units(box)
  box:sh "tare report -r json=exported.json"
  local took = box:result({ "import", "exported.json" }):case("Job.m").metrics.took
  t.within({ took.unit, took.values }, { "s", { 1.1, 0.9 } }, "took")
end)

-- Parsers

t.test("a scanned series in a child's `extra` is stored", function(box)
  box:write(
    "suites/queue.lua",
    [=[
    local function parse(source, emit)
      local rule = { [[^depth (?<depth>\d+)]], columns = { depth = "" } }
      source:scan { rule }
      emit { case = "drain", extra = { depths = rule.depth }, metrics = { { name = "items", value = #rule.depth } } }
      -- The scan's memory goes back now, so a result that still points into it cannot be right by luck.
      rule = nil
      collectgarbage()
    end
    return { parser = { parse = parse } }
  ]=]
  )
  local result = box:run [[
    trials: 1
    benchmarks: {Queue: {methods: {m: {run: "seq 50000 | sed 's/^/depth /'", parse: queue}}}}
  ]]
  local depths = result:case("Queue.m/drain").extra.depths
  t.same(#depths, 50000)
  for i, depth in ipairs(depths) do
    t.same(depth, i)
  end
end)

-- Resuming

t.test("a run resumes whatever the spelling of a number in its hardware's options", function(box)
  for _, spelling in ipairs { "80", "80.5", "80.0", "8e1" } do
    box:sh "rm -f ready"
    local recipe = [[
      hardware: {local: {}, gpu: {max_temperature: %s}}
      trials: 2
      benchmarks: {Job: {setup: test -e ready, methods: {m: 'true'}}}
    ]]
    box:run(recipe:format(spelling), { code = 3 })
    box:write("ready", "")
    t.same(box:result({ "run", "--resume" }):case("Job.m").metrics.wall_time.n, 2)
  end
end)

-- Lua

local function write_recipe_and_baseline(box)
  box:run(COST .. [[
trials: 1
vars: {cost: 10}
compare: {exact: [cost]}
benchmarks: {Job: {methods: {m: 'echo cost {{cost}}'}}}
]], { "--label", "branch=main" })
end

t.test("tare.run gives the comparisons with its baseline", function(box)
  write_recipe_and_baseline(box)
  local got = box:lua [[
    local options = { baseline = "branch=main", fail_on = "worse", set = { cost = 15 } }
    local result, exit_code = require("tare").run("tare.yaml", options)
    return { result = result, exit_code = exit_code }
  ]]
  t.same(got.exit_code, 4)
  t.same(t.verdicts(got.result, { "kind", "metric" }), { ["history cost"] = "worse" })
  t.same(got.result.comparisons, box:result({ "report" }).comparisons)
end)

t.test("tare.store.result and tare.report give the comparisons with a run's baseline", function(box)
  write_recipe_and_baseline(box)
  local result = box:result { "run", "--baseline", "branch=main", "--set", "cost=15" }
  t.same(t.verdicts(result, { "kind", "metric" }), { ["history cost"] = "worse" })
  t.same(box:lua 'return require("tare.store").result("latest").comparisons', result.comparisons)
  t.same(box:lua 'return require("tare").report("latest").comparisons', result.comparisons)
end)

t.test("a list in tare.run's `set` gives a word for each item", function(box)
  box:write(
    "tare.yaml",
    [[
    trials: 1
    vars: {sizes: [1], names: [x]}
    benchmarks: {Job: {methods: {m: "printf '<%s>' {{sizes}} {{names}} > words"}}}
  ]]
  )
  local vars = box:lua [[
    local set = { sizes = { 8, 16 }, names = { "a, b", "it's [c]" } }
    return require("tare").run("tare.yaml", { set = set }).run.vars
  ]]
  t.same(box:read "words", "<8><16><a, b><it's [c]>")
  t.same(vars.sizes, { "8", "16" })
end)

-- The control

--- Gives tare.run a table in which `old` costs 10 and `new` costs 20. `compare` is Lua's text for that key.
local function run_table(box, compare)
  local chunk = [[
    local result, exit_code = require("tare").run {
      trials = 6,
      variants = { old = { vars = { cost = 10 } }, new = { vars = { cost = 20 } } },
      compare = %s,
      metrics = { cost = { match = "cost (.+)", better = "lower" } },
      benchmarks = { Job = { methods = { m = "echo cost {{cost}}" } } },
    }
    return { result = result, exit_code = exit_code }
  ]]
  return box:lua(chunk:format(compare))
end

t.test("`compare.control` names the control among the variants of a Lua table", function(box)
  local got = run_table(box, '{ control = "old", fail_on = "worse" }')
  t.same(got.exit_code, 4)
  t.same(t.verdicts(got.result, { "control", "treatment" }), { ["old new"] = "worse" })
  t.lacks(got.result.run.warnings, "compare.control")
end)

t.test(
  "a Lua table with several variants and no control gets a warning, since it has no order",
  function(box) t.holds(run_table(box, '{ threshold = "2%" }').result.run.warnings, "compare.control") end
)

local THREE_VARIANTS = COST
  .. [[
trials: 7
variants: {fast: {vars: {cost: 5}}, usual: {vars: {cost: 10}}, slow: {vars: {cost: 20}}}
benchmarks: {Job: {methods: {m: 'echo cost {{cost}}'}}}
]]

t.test("`compare.control` names any variant of a recipe, and an import keeps it", function(box)
  local want = { ["usual fast"] = "better", ["usual slow"] = "worse" }
  local result = box:run(THREE_VARIANTS .. "compare: {control: usual}")
  t.same(t.verdicts(result, { "control", "treatment" }), want)
  box:write("exported.json", json.encode(result))
  t.same(t.verdicts(box:result { "import", "exported.json" }, { "control", "treatment" }), want)
end)

t.test("a recipe's first variant is its control, without a warning", function(box)
  local result = box:run(THREE_VARIANTS)
  t.same(t.pluck(result.comparisons, "control"), { "fast", "fast" })
  t.lacks(result.run.warnings, "compare.control")
end)

t.test(
  "a control that is none of the variants is refused",
  function(box) t.holds(box:refusal(THREE_VARIANTS .. "compare: {control: unusual}"), '"unusual"') end
)

t.finish()
