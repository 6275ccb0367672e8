--- Which results of several files are one benchmark, and which way is better for them.
local json = require "tare.json"
local t = require "sandbox"

local function llama(model, speed, build)
  local row = {
    build_commit = build or "abc",
    model_type = model,
    n_prompt = 0,
    n_gen = 8,
    avg_ts = speed,
    samples_ts = { speed },
  }
  return json.encode(row) .. "\n"
end

local function medians(result, metric)
  local found = {}
  for _, case in ipairs(result.cases) do
    found[case.id] = case.metrics[metric].median
  end
  return found
end

local function lines_of(box)
  local found = {}
  for _, line in ipairs(box:result({ "history" }).lines) do
    found[line.case] = line.values
  end
  return found
end

--- Stores a run as version 0.1.0 would have imported it. Each case is {method, params, metric, value, settings}.
local function store_old_run(box, name, cases)
  for i, given in ipairs(cases) do
    local trial = { number = 1, status = "ok", samples = { [given[3]] = { value = given[4] } } }
    cases[i] = { id = given[1], params = given[2], status = "ok", trials = { trial }, extra = { settings = given[5] } }
  end
  box:write(
    "old.json",
    json.encode { schema = 1, run = { name = name, started = "2020-01-01T00:00:00Z" }, cases = cases }
  )
  box:tare { "import", "old.json" }
end

t.test("names do not depend on the order of the files, and like files add their trials", function(box)
  box:write("a", llama("small", 50))
  box:write("b", llama("big", 8))
  box:write("c", llama("small", 25, "def"))
  box:write("d", llama("big", 10))
  for _, order in ipairs { { "a", "b", "c", "d" }, { "d", "c", "b", "a" }, { "c", "a", "d", "b" } } do
    t.same(medians(box:result { "import", table.unpack(order) }, "throughput"), {
      ["tg8[build_commit=abc,model_type=small]"] = 50,
      ["tg8[build_commit=def,model_type=small]"] = 25,
      ["tg8[build_commit=abc,model_type=big]"] = 9,
    })
  end
  t.holds(box:result({ "compare", "a", "b" }).run.warnings, 'differ in model_type: "small" before, and "big" after')
end)

t.test("folders tell LoadGen's models apart, but not its repetitions", function(box)
  local summary = "MLPerf Results Summary\nScenario : Offline\nSamples per second: %d\nResult is : VALID\n"
  for path, rate in pairs { ["bert/run_1"] = 10, ["bert/run_2"] = 12, ["resnet50/run_1"] = 900 } do
    box:write("results/" .. path .. "/mlperf_log_summary.txt", summary:format(rate))
  end
  local result = box:result { "import", "results" }
  t.same(medians(result, "samples_per_second"), { ["Offline[folder=bert]"] = 11, ["Offline[folder=resnet50]"] = 900 })
end)

t.test("a case whose id changes takes over the history of its own settings, and old runs keep their ids", function(box)
  store_old_run(box, "llama-bench", {
    { "tg8", nil, "load", 1, { model_type = "big" } },
    { "tg8", { file = "a" }, "load", 2, { model_type = "small" } },
  })
  box:write("a", llama("small", 50))
  box:write("b", llama("big", 8))
  box:tare { "import", "a", "b" }
  local history = box:result { "history", "--metric", "load" }
  t.same({ t.pluck(history.lines, "case"), t.pluck(history.lines, "values") }, {
    { "tg8[model_type=big]", "tg8[model_type=small]" },
    { { 1 }, { 2 } },
  })
  t.same(box:result({ "report", "latest~1" }):all "id", { "tg8", "tg8[file=a]" })
end)

t.test("a sheet's status and the unit in a heading break no history and no comparison", function(box)
  store_old_run(box, "csv", { { "sort", { status = "ok" }, "time_ms", 10 } })
  box:write("new.csv", "name,time_ms,status\nsort,30,ok\n")
  box:tare { "import", "new.csv" }
  t.same(lines_of(box), { sort = { 10, 30 } })
  t.same(
    box:result({ "compare", "latest~1", "latest", "--fail-on", "worse", code = 4 }).comparisons[1].control_median,
    10
  )
end)

t.test("two logs are one benchmark, but two named cases are not", function(box)
  for name, time in pairs { ["job-1.log"] = 100, ["job-2.LOG"] = 300 } do
    box:write(name, (" iteration 1/ 9 | elapsed time per iteration (ms): %d |\n"):format(time))
  end
  box:sh "gzip -S .GZ job-2.LOG; tare import job-1.log; tare import job-2.LOG.GZ"
  t.same(t.verdicts(box:result { "compare", "latest~1", "latest" }, { "case" }), { ["job-2"] = "worse" })
  box:sh "echo 'BenchmarkA 1 1 ns/op' | tare import -; echo 'BenchmarkB 1 9 ns/op' | tare import -"
  t.same(box:result({ "compare", "latest~1", "latest" }).comparisons, {})
end)

t.test("a metric without a direction is named, and --with gives it one", function(box)
  box:write("old.csv", "name,score,cost\na,90,1\n")
  box:write("new.csv", "name,score,cost\na,10,9\n")
  t.holds(box:result({ "compare", "old.csv", "new.csv" }).run.warnings, "which way is better: score, cost")
  local told =
    box:result { "compare", "old.csv", "new.csv", "--with", "better=score:higher", "--with", "better=cost:higher" }
  t.same(t.verdicts(told, { "metric" }), { score = "worse", cost = "better" })
  t.holds(box:result({ "import", "old.csv", "--with", "better=scor:higher" }).run.warnings, 'no metric "scor"')
  t.holds(box:tare({ "import", "old.csv", "--with", "better=score", code = 2 }).stderr, "METRIC:higher")
end)

t.test("each entry of a data.js is a run, stored once however the file grows", function(box)
  local function write(count)
    local entries = {}
    for i = 1, count do
      local benches = { { name = "get", value = 10 * i, unit = "points" } }
      entries[i] = { commit = { id = "c" .. i }, date = i * 86400e3, tool = "customBiggerIsBetter", benches = benches }
    end
    box:write("data.js", "window.BENCHMARK_DATA = " .. json.encode { entries = { Nightly = entries } })
  end
  write(2)
  box:sh "cat data.js | tare import --each -"
  write(3)
  t.holds(box:tare({ "import", "--each", "data.js" }).stderr, "1 run(s) stored, and 2 that were stored already")
  local line = box:result({ "history" }).lines[1]
  t.same({ line.name, line.values, line.better }, { "Nightly", { 10, 20, 30 }, "higher" })
  local newest = box:result { "import", "data.js" }
  t.same({ newest:values("get", "value"), newest.run.environment.git.commit }, { { 30 }, "c3" })
  t.holds(newest.run.warnings, "--each")
end)

t.finish()
