--- Comparisons of stored runs.
local t = require "sandbox"

local RECIPE = [[
  trials: 1
  vars: {value: 100, unit: ms}
  compare: {exact: [size]}
  benchmarks:
    Job:
      methods:
        work:
          run: [sh, work.sh, "{{value}}", "{{unit}}"]
]]

local function prepare(box)
  box:write("tare.yaml", RECIPE)
  box:write(
    "work.sh",
    [[printf '{"name": "latency", "value": %s, "unit": "%s", "better": "lower"}\n' "$1" "$2" >> "$TARE_METRICS"
    echo '{"name": "size", "value": '"${SIZE:-50}"', "better": "lower"}' >> "$TARE_METRICS"]]
  )
end

local function store(box, label, values)
  for _, value in ipairs(values) do
    box:tare { "run", "--set", "value=" .. value, "--label", label, "-r", "json" }
  end
end

local function verdicts(result) return table.concat(t.pluck(result.comparisons, "verdict"), " ") end
local function warnings(result) return table.concat(result.run.warnings, "\n") end

t.test("one run a side settles exact metrics and changes past the drift, and units are converted", function(box)
  prepare(box)
  box:sh "tare run && SIZE=60 tare run --set value=0.2 --set unit=s"
  local result = box:result { "compare", "latest~1", "latest" }
  t.same(verdicts(result), "worse worse")
  t.same(verdicts(box:result { "compare", "latest~1", "latest", "--drift", "150%" }), "inconclusive worse")
  t.near(result.comparisons[1].ratio, 2, 1e-9)
  t.same(result.comparisons[1].kind, "unpaired")
  for _, reporter in ipairs { "table", "markdown" } do
    local done = box:tare { code = 4, "compare", "latest~1", "latest", "--fail-on", "worse", "-r", reporter }
    t.holds(done.stdout, "unpaired")
  end
  box:tare { "run", "--set", "unit=B" }
  result = box:result { "compare", "latest~2", "latest" }
  t.same(t.pluck(result.comparisons, "metric"), { "size" })
  t.holds(warnings(result), "cannot be converted")
  box:tare { code = 2, "compare", "latest", "branch=none" }
  box:tare { code = 2, "compare", "latest", "latest", "--fail-on", "better" }
end)

t.test("five runs with each label give a verdict", function(box)
  prepare(box)
  store(box, "side=old", { 100, 101, 102, 103, 104 })
  store(box, "side=new", { 120, 121, 122, 123 })
  t.same(verdicts(box:result { "compare", "side=old", "side=new" }), "inconclusive same")
  store(box, "side=new", { 124 })
  local result = box:result { code = 4, "compare", "side=old", "side=new", "--fail-on", "worse" }
  t.same(verdicts(result), "worse same")
  t.same(result.comparisons[1].control_runs, 5)
  t.same(verdicts(box:result { "compare", "side=new", "side=old" }), "better same")
  t.same(box:result({ "compare", "side=new~1", "side=new" }).comparisons[1].control_runs, 1)
end)

t.test("changed cases and unlike machines are told of", function(box)
  box:run "{trials: 1, benchmarks: {A: {methods: {gone: 'true', broken: 'true', kept: 'true'}}}}"
  box:write("other.json", (box:read("result.json"):gsub('"cpu": ?"', '"cpu": "Other ')))
  box:tare { "import", "other.json" }
  box:run("{trials: 1, benchmarks: {A: {methods: {added: 'true', broken: 'false', kept: 'true'}}}}", { code = 1 })
  local result = box:result { "compare", "latest~1", "latest" }
  t.same(t.pluck(result.comparisons, "case"), { "A.kept" })
  local text = warnings(result):gsub(" since run %x+", "")
  t.holds(text, "new: A.added", "vanished: A.gone", "newly failing: A.broken", "unlike machines: cpu")
end)

t.test("a slow run is suspect, and the next confirms it", function(box)
  prepare(box)
  t.holds(box:tare({ code = 2, "run", "--baseline", "branch=main" }).stderr, "--baseline", "no run")
  t.same(box:has "ws", false)
  local function held(branch, value, code)
    local flags = { "--label", "branch=" .. branch, "--set", "value=" .. value, "--fail-on", "worse" }
    return box:result { code = code, "run", "--baseline", "branch=main", table.unpack(flags) }
  end
  store(box, "branch=main", { 100, 101, 99, 100.5, 99.5, 100.2, 99.8, 100.7, 99.3 })
  t.same(verdicts(held("short", 150)), "inconclusive same")
  store(box, "branch=main", { 100.1 })
  t.same(verdicts(held("steady", 100.4)), "same same")
  t.same(verdicts(held("topic", 150)), "suspect same")
  t.same(verdicts(held("other", 150)), "suspect same")
  t.same(verdicts(held("topic", 149, 4)), "worse same")
  t.same(verdicts(held("main", 150)), "suspect same")
  t.holds(box:tare({ "report" }).stdout, "suspect: ", "slower", "history of 10 runs")
  local result = held("main", 149, 4)
  t.same(verdicts(result), "worse same")
  t.same(result.comparisons[1].kind, "history")
  t.same(verdicts(box:result { "report", "latest~1" }), "suspect same")
end)

t.test("a failed run between two slow ones does not hide them", function(box)
  prepare(box)
  store(box, "b=main", { 100, 101, 99, 100.5, 99.5, 100.2, 99.8, 100.7, 99.3, 100.1, 150 })
  box:tare { "run", "--label", "b=main", "--set", "value=broken", code = 1 }
  box:tare { "run", "--label", "b=main", "--set", "value=150", "--baseline", "b=main", "--fail-on", "worse", code = 4 }
end)

t.test("a baseline named by its id keeps a gate failing", function(box)
  prepare(box)
  store(box, "b=main", { 100, 101, 99, 100.5, 99.5, 100.2, 99.8, 100.7, 99.3, 100.1 })
  local id = box:result({ "report" }).run.id
  for _, code in ipairs { 0, 4, 4 } do
    box:tare { "run", "--set", "value=150", "--baseline", id, "--fail-on", "worse", code = code }
  end
end)

t.test("a gate does not pass for want of a verdict", function(box)
  box:run "{trials: 1, benchmarks: {A: {methods: {one: 'true'}}}}"
  local other = "{trials: 1, benchmarks: {B: {methods: {two: 'true'}}}}"
  t.holds(warnings(box:run(other, { code = 3, "--baseline", "latest", "--fail-on", "worse" })), "no metric could")
  box:tare { code = 3, "compare", "latest~1", "latest", "--fail-on", "worse" }
end)

t.test("nor for a misspelt metric, a broken treatment, or the verdict of a case that does not gate", function(box)
  local function held(recipe, run_code)
    box:run "{trials: 1, benchmarks: {A: {methods: {one: 'true'}}}}"
    box:run("trials: 1\n" .. recipe, { code = run_code, "--baseline", "latest", "--fail-on", "worse" })
    box:tare { code = 3, "compare", "latest~1", "latest", "--fail-on", "worse" }
  end
  held("benchmarks: {A: {compare: {metrics: wall_tiem}, methods: {one: 'true'}}}", 3)
  held("benchmarks: {A: {methods: {one: 'false'}}}", 1)
  held("benchmarks: {A: {methods: {one: {run: 'true', gate: false}, two: 'true'}}}", 3)
end)

t.test("a label whose newest run failed stands for the last that passed", function(box)
  prepare(box)
  store(box, "b=main", { 100 })
  box:tare { "run", "--label", "b=main", "--set", "value=broken", code = 1 }
  box:sh "SIZE=60 tare run --label b=topic"
  local result = box:result { code = 4, "compare", "b=main", "b=topic", "--fail-on", "worse" }
  t.near(result.comparisons[2].ratio, 1.2, 1e-9)
  t.holds(warnings(result), "did not pass in the newest run of b=main")
  t.holds(warnings(box:result { "compare", "latest~1", "latest", "--fail-on", "worse" }), "no metric could")
end)

t.test("older runs do not outvote the newest value of an exact metric", function(box)
  prepare(box)
  store(box, "b=main", { 100, 101, 102, 103, 104 })
  store(box, "b=topic", { 100, 101, 102, 103 })
  box:sh "SIZE=60 tare run --label b=topic"
  t.near(box:result({ code = 4, "compare", "b=main", "b=topic", "--fail-on", "worse" }).comparisons[2].ratio, 1.2, 1e-9)
end)

t.test("the working tree of --against continues the plain runs", function(box)
  prepare(box)
  box:sh "git init -qb main; git add tare.yaml work.sh; git commit -qm c; tare run; SIZE=60 tare run --against main"
  local result = box:result { code = 4, "compare", "latest~1", "latest", "--fail-on", "worse" }
  t.same(t.pluck(result.comparisons, "variant"), { "working tree", "working tree" })
  t.lacks(warnings(result), "since")
  t.same(verdicts(box:result { "compare", "latest", "latest~1" }), "inconclusive better")
end)

t.test("a metric that vanishes, or is exact but not compared, is told of", function(box)
  prepare(box)
  box:sh [[tare run; sed -i '$s/, "better": "lower"//' work.sh; tare run; sed -i '$d' work.sh; tare run]]
  t.holds(warnings(box:result { "compare", "latest~2", "latest~1" }), "size is `exact`, but has no verdict")
  t.holds(warnings(box:result { "compare", "latest~2", "latest" }), "vanished", "size of Job.work")
end)

t.test("an import that has only summaries is compared", function(box)
  for _, seconds in ipairs { 1, 2 } do
    local stats = ('{"mean": %d, "median": %d, "rounds": 5}'):format(seconds, seconds)
    box:write(
      "in.json",
      '{"machine_info": {}, "benchmarks": [{"name": "t", "fullname": "t", "stats": ' .. stats .. "}]}"
    )
    box:tare { "import", "in.json" }
  end
  t.near(box:result({ "compare", "latest~1", "latest" }).comparisons[1].ratio, 2, 1e-9)
end)

--- Go's output for two benchmarks, whose times are `time` and ten times that.
local function go_output(time, allocations)
  local lines = { "pkg: p" }
  for trial = 1, 6 do
    table.insert(lines, ("BenchmarkA-4 1000 %d.%d ns/op %d allocs/op"):format(time, trial, allocations))
    table.insert(lines, ("BenchmarkB-4 1000 %d.%d ns/op 1 allocs/op"):format(time * 10, trial))
  end
  return table.concat(lines, "\n") .. "\n"
end

t.test("two files are compared by their trials, and nothing is stored", function(box)
  box:write("old.txt", go_output(100, 3))
  box:write("new.txt", go_output(112, 4))
  local result = box:result { code = 4, "compare", "old.txt", "new.txt", "--fail-on", "worse" }
  t.same(verdicts(result), "inconclusive worse inconclusive same")
  t.near(result.comparisons[1].p, 2 / 924, 1e-12)
  t.same({ result.comparisons[1].control, box:has "ws" }, { "old.txt", false })
  local shown = box:sh "tare compare old.txt new.txt"
  t.holds(shown, "12.0% slower in these runs", "geometric mean of 2", "+15.5%")
  t.lacks(shown, "may or may not")
  t.same(verdicts(box:result { "compare", "new.txt", "old.txt", "--drift", "0%", "--metric", "time" }), "better better")
  t.same(verdicts(box:result { "compare", "old.txt", "new.txt", "--threshold", "50%" }), "same same same same")
  box:tare { "compare", "old.txt", "new.txt", "--fail-on", "worse", "--accept", "filter:.=+40%" }
  t.same(box:lua [[return #require("tare").compare("old.txt", "new.txt", { reporter = "json=out" }).cases]], 2)
  t.holds(box:tare({ code = 2, "compare", "old.txt", "latest" }).stderr, "two files or two stored runs")
end)

t.test("a benchmark that a file has lost is missing, and one that it has gained is new", function(box)
  box:write("old.txt", go_output(100, 3))
  box:write("new.txt", (go_output(100, 3):gsub("BenchmarkB", "BenchmarkC")))
  local gate = box:result({ code = 4, "compare", "old.txt", "new.txt", "--fail-on", "missing" }).run.gate
  t.same({ #gate.missing, #gate.new, gate.compared }, { 1, 1, 2 })
  t.holds(gate.missing[1], "B")
  t.holds(box:sh "tare compare old.txt new.txt --fail-on missing -r junit || true", 'type="missing"')
end)

t.test("a stored run cannot escape by dropping a direction, and a named metric must be on both sides", function(box)
  prepare(box)
  box:sh [[tare run; sed -i '1s/, "better": "lower"//' work.sh; tare run --set value=5000]]
  local result = box:result { code = 4, "compare", "latest~1", "latest", "--fail-on", "worse" }
  t.same(t.verdicts(result, { "metric" }), { latency = "worse", size = "same" })
  box:sh [[sed -i 's/"size"/"bytes"/' work.sh; tare run]]
  local named = "--metric latency --metric bytes --fail-on missing"
  t.holds(box:sh("tare compare latest~1 latest " .. named, 4), "not compared: bytes of Job.work")
end)

t.test("a run past the drift is worse than its baseline at once", function(box)
  prepare(box)
  store(box, "b=main", { 100 })
  box:tare { code = 4, "run", "--set", "value=2100", "--baseline", "b=main", "--fail-on", "worse" }
  box:tare { "run", "--set", "value=2100", "--baseline", "b=main", "--fail-on", "worse", "--drift", "3000%" }
  box:tare { code = 4, "run", "--set", "value=130", "--baseline", "b=main", "--fail-on", "inconclusive" }
end)

t.test("an old result that is imported does not become the newest with its label", function(box)
  prepare(box)
  box:sh "SIZE=90 tare run --label b=main --workspace other -r json=old.json; SIZE=40 tare run --label b=main"
  box:write("old.json", (box:read("old.json"):gsub('"started":"%d+', '"started":"2001')))
  box:sh "tare import old.json; SIZE=80 tare run --baseline b=main -r json=new.json"
  t.near(box:result({ "report" }).comparisons[2].ratio, 2, 1e-9)
  t.near(box:result({ "compare", "b=main~1", "b=main" }).comparisons[2].ratio, 40 / 90, 1e-9)
end)

t.finish()
