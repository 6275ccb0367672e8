--- Each format, on files that the real programs write where they can be had, and otherwise on samples of its rules.
local json = require "tare.json"
local t = require "sandbox"

local function import(box, content, code)
  box:write("log.txt", content)
  return box:result { "import", "log.txt", code = code }
end

t.test("hyperfine, as it writes", function(box)
  t.needs "hyperfine"
  box:sh "hyperfine -i -r 3 -L n 0,1 -n same -n same 'exit {n}' --export-json h.json --export-csv h.csv"
  local given, result = json.decode(box:read "h.json").results, box:result { "import", "h.json", code = 1 }
  t.same({ result:all "id", result:all "status" }, { { "same[n=0]", "same[n=1]" }, { "ok", "failed" } })
  local sheet = box:result({ "import", "h.csv" }):case("same[n=0]").metrics.wall_time
  t.same({ sheet.median, sheet.unit }, { given[1].median, "s" })
  local metrics = result.cases[1].metrics
  t.same(
    { metrics.wall_time.values, metrics.user_time.values, metrics.user_time.mean },
    { given[1].times, {}, given[1].user }
  )
end)

t.test("Google Benchmark, as it writes", function(box)
  t.needs("Google Benchmark", "echo '#include <benchmark/benchmark.h>' | c++ -E -x c++ - >/dev/null")
  box:write(
    "b.cc",
    [[
    #include <benchmark/benchmark.h>
    #include <cstdlib>
    static void Spin(benchmark::State &s) { for (auto _ : s) benchmark::ClobberMemory(); s.SetBytesProcessed(s.iterations()); s.SetComplexityN(s.range(0)); }
    static void Broken(benchmark::State &s) { s.SkipWithError("no device"); }
    static void Crash(benchmark::State &) { abort(); }
    BENCHMARK(Spin)->Arg(8)->Arg(64)->Unit(benchmark::kMicrosecond)->Complexity();
    BENCHMARK(Broken);
    BENCHMARK(Crash);
    BENCHMARK_MAIN();
  ]]
  )
  local run = "./b --benchmark_min_time=0.001 --benchmark_repetitions=3 --benchmark_format=json"
  box:sh("c++ b.cc -o b -lbenchmark -lpthread; " .. run .. " --benchmark_filter='Spin|Broken' > all.json")
  local rows, result = json.decode(box:read "all.json").benchmarks, box:result { "import", "all.json", code = 1 }
  t.same({ result:all "id", result:all "status" }, { { "Spin/8", "Spin/64", "Broken" }, { "ok", "ok", "failed" } })
  local metrics = result.cases[1].metrics
  t.same(
    { metrics.real_time.values, metrics.real_time.unit, metrics.bytes_per_second.better },
    { { rows[1].real_time, rows[2].real_time, rows[3].real_time }, "us", "higher" }
  )

  for _, form in ipairs { "csv", "console" } do
    box:sh(
      ("%s --benchmark_filter='Spin|Broken' --benchmark_format=%s --benchmark_out=same.json > table 2>&1"):format(
        run,
        form
      )
    )
    local printed, written = box:result { "import", "table", code = 1 }, box:result { "import", "same.json", code = 1 }
    t.same({ printed:all "id", printed:all "status" }, { written:all "id", written:all "status" })
    local rate, exact_rate = printed.cases[1].metrics.bytes_per_second, written.cases[1].metrics.bytes_per_second
    t.same({ rate.n, math.abs(rate.median / exact_rate.median - 1) < 1e-3 }, { 3, true })
  end

  box:sh(run .. " --benchmark_filter=Spin/8 --benchmark_report_aggregates_only > summary.json")
  local summary = box:result({ "import", "summary.json" }):case("Spin/8").metrics.cpu_time
  t.same(
    { summary.values, summary.n, summary.median },
    { {}, 3, json.decode(box:read "summary.json").benchmarks[2].cpu_time }
  )

  result = box:run(
    "trials: 1\nbenchmarks: {G: {methods: {m: {parse: gbench, run: " .. run .. " --benchmark_out=o}}}}",
    { code = 1 }
  )
  t.same(
    { result.cases[1].trials[1].signal, #result:case("G.m/Spin/8").trials[1].samples.real_time.series },
    { "SIGABRT", 3 }
  )
end)

t.test("Google Benchmark, from before run_type", function(box)
  local result = import(
    box,
    [[{"context": {"date": "2018-05-28 14:33:48", "num_cpus": 2}, "benchmarks": [
    {"name": "A", "real_time": 1, "cpu_time": 1, "rate": nan}, {"name": "A", "real_time": 3, "cpu_time": 1},
    {"name": "A_mean", "real_time": 2, "cpu_time": 1}, {"name": "Own_mean", "real_time": 9, "cpu_time": 9}]}]]
  )
  t.same(
    { result:all "id", result:values("A", "real_time"), result.run.started },
    { { "A", "Own_mean" }, { 1, 3 }, "2018-05-28T14:33:48Z" }
  )
end)

t.test("pytest-benchmark, as it writes", function(box)
  t.needs("pytest-benchmark", "/usr/bin/python3 -c 'import pytest_benchmark'")
  box:write("test_a.py", "def test_sum(benchmark):\n    benchmark.pedantic(sum, (range(9),), rounds=4)\n")
  box:sh "/usr/bin/python3 -m pytest -q --benchmark-json raw.json --benchmark-save saved"
  local stats = json.decode(box:read "raw.json").benchmarks[1].stats
  t.same(box:result({ "import", "raw.json" }):values("test_a.py::test_sum", "time"), stats.data)
  local saved = box:result({ "import", ".benchmarks" }).cases[1].metrics.time
  t.same({ saved.values, saved.n, saved.median, saved.p75 }, { {}, 4, stats.median, stats.q3 })
end)

t.test("go", function(box)
  local result = import(
    box,
    [[
    goos: linux
    pkg: a/one
    Unit hits better=higher
    BenchmarkGet
    BenchmarkGet/size=1-8    100   12.5 ns/op   3 hits   80.1 MB/s
    pkg: a/two
    BenchmarkGet/size=1-8    100   99 ns/op
    toolchain: new
    BenchmarkGet/size=1-8    100   77 ns/op
    --- FAIL: BenchmarkPut-8
  ]],
    1
  )
  t.same(result:all "id", {
    "BenchmarkGet/size=1-8[pkg=a/one]",
    "BenchmarkGet/size=1-8[pkg=a/two]",
    "BenchmarkGet/size=1-8[pkg=a/two,toolchain=new]",
    "BenchmarkPut-8[pkg=a/two]",
  })
  local metrics = result.cases[1].metrics
  t.same({ metrics.time.mean, metrics.hits.better, metrics.throughput.unit }, { 12.5, "higher", "MB/s" })
  result =
    import(box, "BenchmarkA-8 10 5 ns/op\nBenchmarkB-8 \tloading\n  10\t 77 ns/op\nBenchmarkC-8 \tpanic: boom\n", 1)
  t.same({ result:all "status", result:values("BenchmarkB-8", "time") }, { { "ok", "ok", "failed" }, { 77 } })
end)

t.test("llama-bench", function(box)
  local function row(threads, prompt, generated, depth)
    local format =
      '{"build_commit": "abc", "n_threads": %d, "n_prompt": %d, "n_gen": %d, "n_depth": %d, "avg_ts": 3, "samples_ns": [8, 4], "samples_ts": [2, 4]}\n'
    return format:format(threads, prompt, generated, depth)
  end
  local result = import(box, "found 1 device {0}\n" .. row(4, 16, 0, 0) .. row(8, 16, 0, 0) .. row(8, 16, 2, 64))
  t.same(result:all "id", { "pp16[n_threads=4]", "pp16[n_threads=8]", "pp16+tg2 @ d64[n_threads=8]" })
  t.same({ result.cases[1].metrics.throughput.values, result.run.environment.git.commit }, { { 2, 4 }, "abc" })
  box:write("four.jsonl", row(4, 16, 0, 0))
  box:write("eight.json", "[" .. row(8, 16, 0, 0) .. "]")
  t.same(box:result({ "import", "four.jsonl", "eight.json" }):all "id", { "pp16[n_threads=4]", "pp16[n_threads=8]" })
end)

t.test("mllog", function(box)
  local function event(key, value, time, metadata)
    return "0: :::MLLOG " .. json.encode { key = key, value = value, time_ms = time, metadata = metadata } .. "\n"
  end
  local log = event("submission_benchmark", "bert", 0)
    .. event("run_start", nil, 1000)
    .. event("eval_accuracy", 0.5, 2000, { epoch_num = 1 })
    .. event("eval_accuracy", 0.7, 3000, { epoch_num = 3 })
  box:write("runs/0.txt", log .. event("run_stop", nil, 4000, { status = "success" }))
  box:write("runs/1.txt", log .. event("run_stop", nil, 6000, { status = "success" }))
  local case = box:result({ "import", "runs" }):case "bert"
  t.same(
    { case.metrics.time_to_train.values, case.trials[1].samples.eval_accuracy },
    { { 3000, 5000 }, { value = 0.7, series = { 0.5, 0.7 }, steps = { 1, 3 } } }
  )
  t.holds(import(box, log .. event("run_stop", nil, 4000, { status = "aborted" }), 1).cases[1].message, "aborted")
  t.holds(import(box, log, 1).cases[1].message, "did not finish")
  local restarted = import(box, log .. event("run_start", nil, 9000) .. event("run_stop", nil, 9500)).cases[1]
  t.same(
    { restarted.metrics.time_to_train.values, restarted.metrics.eval_accuracy, #restarted.warnings },
    { { 500 }, nil, 1 }
  )
  local inference = event("effective_scenario", "Server", 0.1)
    .. event("result_validity", "VALID", 1)
    .. event("result_mean_latency_ns", 77, 1)
  t.same(import(box, inference):case("Server").metrics.result_mean_latency_ns.unit, "ns")
end)

t.test("loadgen", function(box)
  local summary = "====\nMLPerf Results Summary\n====\nScenario : Offline\nSamples per second: 41.5\nResult is : %s\n  Min duration satisfied : %s\n"
    .. "99.90 percentile latency (ns)   : 7000\nQPS w/o loadgen overhead : 2\n====\nTest Parameters Used\n====\ntarget_qps : 50\n"
  local metrics = import(box, summary:format("VALID", "Yes")):case("Offline").metrics
  t.same({
    metrics.samples_per_second.unit,
    metrics["p99.9_latency"].values,
    metrics.qps_without_loadgen_overhead.better,
    metrics.target_qps,
  }, { "samples/s", { 7000 }, "higher", nil })
  t.holds(import(box, summary:format("INVALID", "NO"), 1).cases[1].message, "INVALID", "Min duration")
end)

t.test("bencher and action-benchmark", function(box)
  local case = import(box, '{"a::b": {"latency": {"value": 5, "lower_value": 9}, "own": {"value": 1}}}'):case "a::b"
  t.same({ case.metrics.latency.unit, case.metrics.latency.values, case.metrics.own.mean }, { "ns", { 5 }, 1 })
  local result = import(
    box,
    '[{"name": "load", "unit": "%", "value": "50", "range": 3}, {"name": "load", "unit": "MB", "value": 2}]'
  )
  t.same({ result:all "id", result:values("load", "value") }, { { "load", "load[unit=MB]" }, { 50 } })
end)

t.test("perfzero", function(box)
  local summary =
    '{"execution_timestamp": 1700000000.5, "benchmark_info": {"has_exception": %s}, "benchmark_result": {"name": "m.Net.train", "wall_time": %s, "succeeded": false, "metrics": [%s]}}'
  local result = import(box, summary:format(false, 12, '{"name": "top_1", "value": 0.5, "min_value": 0.7}'), 1)
  t.same(
    { result:values("m.Net.train", "top_1"), result:values("m.Net.train", "wall_time"), result.run.started },
    { { 0.5 }, { 12 }, "2023-11-14T22:13:20Z" }
  )
  t.holds(result.cases[1].message, "below the minimum")
  t.same(import(box, summary:format(true, -1, ""), 1).cases[1].metrics, {})
end)

t.test("tflite", function(box)
  local log = [[
    INFO: Running benchmark for at least 1 iterations
    INFO: count=1 curr=900
    INFO: Running benchmark for at least 50 iterations
    INFO: count=60 first=110 curr=99 min=90 max=130 avg=1.005e+02 std=4 p5=91 median=100 p95=120
    ============ Run Order ============
      [node type] [start] [first] [avg ms] [%] [cdf%] [mem KB] [times called] [Name]
      AllocateTensors 0.000 9.000 9.000 100.000% 100.000% 0.000 1 AllocateTensors/0
    ============ Run Order ============
      [node type] [first] [avg ms] [%] [cdf%] [mem KB] [times called] [Name]
      CONV_2D  0.030  0.025  50.000%  50.000%  0.000  1  [net/conv 1]:0
      CONV_2D  0.030  0.050  50.000%  100.000%  0.000  1  [net/conv2]:1
    ============ Top by Computation Time ============
      CONV_2D  0.030  0.050  50.000%  100.000%  0.000  1  [net/conv2]:1
    Timings (microseconds): count=50 first=7 curr=7 min=7 max=7 avg=7 std=0
  ]]
  local metrics = import(box, log).cases[1].metrics
  local net = metrics["NET latency"]
  t.same({ net.values, net.n, net.mean, net.median, net.stddev, net.unit }, { {}, 60, 100.5, 100, 4, "us" })
  t.same(
    { metrics["CONV_2D latency"].mean, metrics["net/conv 1 latency"].mean, metrics["AllocateTensors latency"] },
    { 75, 25, nil }
  )
  t.same(
    box
      :run("trials: 2\nbenchmarks: {A: {methods: {m: {run: cat log.txt, parse: tflite}}}}")
      :values("A.m", "NET latency"),
    { 100.5, 100.5 }
  )
  t.holds(box:tare({ "import", box:write("cut", log:match "^.-50 iterations\n"), code = 2 }).stderr, "ends before")
end)

t.test("observer", function(box)
  local case = import(
    box,
    [[
    I/app: PyTorchObserver {"type": "NET", "unit": "us", "metric": "latency", "value": "10"} trailing
    PyTorchObserver {"type": "NET", "unit": "us", "metric": "lat
    Caffe2Observer {"NET": {"latency": {"unit": "ms", "value": 0.03}, "mode": {"info_string": "fast"}}}
  ]]
  ).cases[1]
  t.same({ case.metrics["NET latency"].values, case.metrics["NET mode"].texts }, { { 10, 30 }, { "fast" } })
  t.holds(case.warnings, "not JSON")
end)

t.test("xctest", function(box)
  local result = import(
    box,
    [=[
    T.mm:9: Test Case '-[App.Tests test_load]' measured [Clock Monotonic Time, s] average: 0.000, relative standard deviation: 3%, values: [0.000001, 0.000003], polarity: prefers smaller
    T.mm:9: Test Case '-[App.Tests test_load]' measured [Memory Physical, kB] average: -8.192, relative standard deviation: -2%, values: [-16.384000, 0.000000], x
    Test Case '-[App.Tests test_run]' failed (0.1 seconds).
  ]=],
    1
  )
  t.same({
    result:values("App.Tests.test_load", "Clock Monotonic Time"),
    result:values("App.Tests.test_load", "Memory Physical"),
  }, { { 1e-6, 3e-6 }, { -16.384, 0 } })
  t.same(result:all "status", { "ok", "failed" })
end)

t.test("csv, however it was saved", function(box)
  for _, sheet in ipairs {
    'name,device,latency (ms)\nconv,"é, ""a""",1.5\nconv,"é, ""a""","1,234.25"\n',
    '\239\187\191sep=;\r\nName;Device;Latency (MS);\r\nconv;"é, ""a""";1,5;\r\n;;;\r\nconv;"é, ""a""";1.234,25;\r\n',
    'The "nightly\r\rlatency [ms]\tNAME\tdevice\r 1.5 \tconv\t\233, "a"\rlatency [ms]\tname\tdevice\r1.23425 s\tconv\t\233, "a"\rN/A\tconv\t\233, "a"',
  } do
    local metric = import(box, sheet):case('conv[device=é, "a"]').metrics.latency
    t.same({ metric.values, metric.unit }, { { 1.5, 1234.25 }, "ms" })
  end
  t.same(import(box, "name;n\na;1.234\na;0,5\n"):values("a", "n"), { 1234, 0.5 })
  t.same(import(box, "name\tt\na\t1,250\n"):values("a", "t"), { 1.25 })
  t.same(
    import(box, 'name,host,gpus,t\na,10.100.100.200,"0,1",1.250\n'):values("a[host=10.100.100.200]", "t"),
    { 1.25 }
  )
  for sheet, cause in pairs {
    ["name,t\na,1\na,2\na,oops\n"] = 'line 4: "oops"',
    ["name,t\na,1,5\n"] = 'line 2: "5" stands under no heading',
    ["name;t;u\na;1,234;0.5\n"] = "thousands or for decimals",
    ["name,t\n,1\n"] = "line 2 has no name",
    ['name,t\n"a,1\nb,2\n'] = "line 2: a quote is never closed",
    ["name,t,T\na,1,2\n"] = "twice",
  } do
    box:write("sheet.csv", sheet)
    t.holds(box:tare({ "import", "sheet.csv", code = 2 }).stderr, "sheet.csv", cause)
  end
end)

t.finish()
