--- The formats of other languages' harnesses and of ML tools. Each is imported, and then read as a trial's output.
local json = require "tare.json"
local t = require "sandbox"

--- Each metric as "FIGURE UNIT DIRECTION", by case.
local function figures(result)
  local found = {}
  for _, case in ipairs(result.cases) do
    found[case.id] = {}
    for name, metric in pairs(case.metrics) do
      found[case.id][name] = ("%g %s %s"):format(metric.mean, metric.unit or "-", metric.better or "-")
    end
  end
  return found
end

local function reads(box, format, content, expected)
  box:write("log.txt", type(content) == "table" and json.encode(content) or content)
  local imported = box:result { "import", "log.txt" }
  t.same({ imported.run.name, figures(imported) }, { format, expected })

  local ran =
    figures(box:run(("trials: 1\nbenchmarks: {A: {methods: {m: {run: cat log.txt, parse: %s}}}}"):format(format)))
  for id, metrics in pairs(expected) do
    for name, figure in pairs(metrics) do
      t.same((ran["A.m/" .. id] or ran["A.m"])[name], figure)
    end
  end
  return imported
end

t.test("jmh", function(box)
  local function row(mode, unit, raw)
    return {
      benchmark = "a.B.get",
      mode = mode,
      params = { n = "8" },
      primaryMetric = { scoreUnit = unit, rawData = raw },
    }
  end
  local timed, sampled = row("avgt", "us/op", { { 1, 3 }, { 3, 5 } }), row("sample", "us/op")
  timed.secondaryMetrics = {
    ["·gc.alloc.rate"] = { scoreUnit = "MB/sec", rawData = { { 7 }, { 7 } } },
    ["·gc.alloc.rate.norm"] = { scoreUnit = "B/op", rawData = { { 16 }, { 16 } } },
  }
  sampled.primaryMetric.rawDataHistogram = { { { { 1, 3 }, { 9, 1 } } } }
  local result = reads(box, "jmh", { timed, sampled, row("thrpt", "ops/s", { { 50 } }) }, {
    ["a.B.get[mode=avgt,n=8]"] = {
      time = "3 us/op lower",
      ["gc.alloc.rate"] = "7 MB/sec -",
      ["gc.alloc.rate.norm"] = "16 B/op lower",
    },
    ["a.B.get[mode=sample,n=8]"] = { time = "3 us/op lower" },
    ["a.B.get[mode=thrpt,n=8]"] = { throughput = "50 ops/s higher" },
  })
  t.same(result.cases[1].metrics.time.values, { 2, 4 })
  local tiny = "Benchmark  Mode  Cnt  Score   Error  Units\nB.nop  avgt    5  ≈ 10⁻⁴   ms/op\n"
  reads(box, "jmh", tiny, { ["B.nop"] = { time = "0 ms/op lower" } })
  local joined = "Benchmark,Mode,Score,Unit,Param: a\nB.x,ss,1,s,1\nBenchmark,Mode,Score,Unit,Param: b\nB.y,ss,2,s,2\n"
  reads(box, "jmh", joined, { ["B.x[a=1]"] = { time = "1 s lower" }, ["B.y[b=2]"] = { time = "2 s lower" } })
  local summary = { ["B.get[kind=a b]"] = { time = "1.25 ns/op lower" } }
  reads(
    box,
    "jmh",
    "Benchmark  (kind)  Mode  Cnt  Score   Error  Units\nB.get         a b  avgt    5  1,250 ± 0,100  ns/op\n",
    summary
  )
  reads(
    box,
    "jmh",
    '"Benchmark","Mode","Samples","Score","Unit","Param: kind"\n"B.get","avgt",5,"1,250","ns/op",a b\n',
    summary
  )
end)

t.test("benchmarkdotnet", function(box)
  local function row(job, values)
    local memory = { BytesAllocatedPerOperation = 2048 }
    return {
      FullName = "N.T.Sum(N: 2)",
      DisplayInfo = "T.Sum: " .. job .. " [N=2]",
      Statistics = { OriginalValues = values },
      Memory = memory,
    }
  end
  reads(
    box,
    "benchmarkdotnet",
    { HostEnvironmentInfo = { ProcessorName = "x" }, Benchmarks = { row("Old", { 4, 6 }), row("New", { 1 }) } },
    {
      ["N.T.Sum(N: 2)[job=Old]"] = { time = "5 ns lower", memory = "2048 B/op lower" },
      ["N.T.Sum(N: 2)[job=New]"] = { time = "1 ns lower", memory = "2048 B/op lower" },
    }
  )
  local summary = { ["Sum[N=2]"] = { time = "1234.5 ns lower", memory = "2048 B/op lower" } }
  reads(
    box,
    "benchmarkdotnet",
    "| Method | N | Mean | Error | Allocated |\n|-- |-- |--:|--:|--:|\n| **Sum** | 2 | 1,234.5 ns | 1 ns | 2 KB |\n",
    summary
  )
  reads(
    box,
    "benchmarkdotnet",
    'Method;Job;AnalyzeLaunchVariance;WarmupCount;N;Mean;Allocated\nSum;Job-ABC;False;3;2;"1,234.5 ns";2 KB\n',
    summary
  )
end)

t.test("pyperf", function(box)
  local runs = { { warmups = { { 1, 9 } } }, { values = { 1, 3 } }, { values = { 4 } } }
  local benchmarks =
    { { metadata = { name = "json" }, runs = runs }, { metadata = { name = "rss", unit = "byte" }, runs = runs } }
  local result = reads(
    box,
    "pyperf",
    { benchmarks = benchmarks },
    { json = { time = "3 s lower" }, rss = { memory = "3 B lower" } }
  )
  t.same(result:values("json", "time"), { 2, 4 })
end)

t.test("asv", function(box)
  local start = '{"commit_hash": "abc", "python": "3", '
  reads(box, "asv", start .. '"results": {"m.time_a": 0.5, "m.peakmem_b": {"result": [7]}}}', {
    ["m.time_a"] = { time = "0.5 s lower" },
    ["m.peakmem_b"] = { peakmem = "7 B lower" },
  })
  local grid =
    [=["result_columns": ["result", "params"], "results": {"m.track_c": [[1, 2, NaN, 4], [["1", "2"], ["'a'", "'b'"]]]}}]=]
  box:write("results/host/abc.json", start .. grid)
  box:write("results/host/machine.json", '{"machine": "host", "arch": "x", "ram": "1"}')
  box:write(
    "results/benchmarks.json",
    '{"m.track_c": {"code": "", "name": "m.track_c", "type": "track", "unit": "pages"}, "version": 2}'
  )
  local result = box:result { "import", "results" }
  t.same(
    { figures(result)["m.track_c(1, 'b')"], result:all "status" },
    { { value = "2 pages lower" }, { "ok", "ok", "skipped", "ok" } }
  )
end)

t.test("trainer-state and nemo", function(box)
  local history = { { step = 1, loss = 3 }, { step = 2, loss = 2, eval_accuracy = 0.5, eval_runtime = 4 } }
  local state = reads(box, "trainer-state", { global_step = 2, max_steps = 9, log_history = history }, {
    log = { loss = "2 - lower", eval_accuracy = "0.5 - higher", eval_runtime = "4 s lower" },
  })
  t.holds(state.cases[1].warnings, "step 2 of 9")
  local expected = { log = { step_time = "2 s lower", train_loss = "8 - lower" } }
  local line =
    "Training epoch 0, iteration 0/9 | global_step: %d | reduced_train_loss: %d | train_step_timing in s: %d\n"
  reads(box, "nemo", line:format(0, 9, 3) .. line:format(1, 8, 1), expected)
  local bar = "\rEpoch 0: %d/9 [00:0%d, reduced_train_loss=%d, global_step=%d.000, train_step_timing in s=%d.000]"
  reads(box, "nemo", bar:format(1, 1, 9, 0, 3) .. bar:format(2, 2, 9, 0, 3) .. bar:format(2, 3, 8, 1, 1), expected)
end)

t.test("vllm", function(box)
  local served = {
    completed = "4 - -",
    total_input_tokens = "40 - -",
    output_throughput = "90 tokens/s higher",
    p99_ttft_ms = "7 ms lower",
  }
  local result = {
    completed = 4,
    total_input_tokens = 40,
    output_throughput = 90,
    p99_ttft_ms = 7,
    model_id = "org/model",
    request_rate = 1,
  }
  reads(box, "vllm", result, { ["org/model"] = served })
  local table_lines =
    "== Serving Benchmark Result ==\nSuccessful requests:  4\nTotal input tokens:  40\nOutput token throughput (tok/s):  90.00\n"
  reads(box, "vllm", table_lines .. "P99 TTFT (ms):  7.00\n" .. ("="):rep(50), { log = served })
  reads(box, "vllm", { avg_latency = 2, latencies = { 1, 3 } }, { log = { latency = "2 s lower" } })
  local slow = json.encode(result)
  result.request_rate = "inf"
  box:write("sweep.json", slow .. "\n" .. json.encode(result))
  t.same(
    box:result({ "import", "sweep.json" }):all "id",
    { "org/model[request_rate=1]", "org/model[request_rate=inf]" }
  )
  local ran = box:run "trials: 1\nbenchmarks: {A: {methods: {m: {run: cat sweep.json, parse: vllm}}}}"
  t.same(#ran.cases, 3)
end)

t.test("nccl", function(box)
  local rows =
    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n 8 2 half sum -1 9 1 2 0 8 3 4 N/A\n# Avg bus bandwidth : 3\n"
  reads(box, "nccl", "# Collective test starting: all_reduce_perf\n" .. rows, {
    ["all_reduce[size=8,type=half]"] = {
      time = "9 us lower",
      algbw = "1 GB/s higher",
      busbw = "2 GB/s higher",
      in_place_time = "8 us lower",
      in_place_algbw = "3 GB/s higher",
      in_place_busbw = "4 GB/s higher",
    },
  })
  t.same(#box:result({ "import", box:write("two", rows .. rows) }).cases, 2)
  t.same(#box:result({ "import", box:write("gather", rows), box:write("reduce", rows) }).cases, 2)
end)

t.test("trtexec and nvbench", function(box)
  local start, finish = "&&&& RUNNING TensorRT.trtexec # trtexec --onnx=a/net.onnx\n", "&&&& PASSED TensorRT.trtexec\n"
  local expected = { net = { throughput = "500 queries/s higher", latency = "2 ms lower" } }
  local result = reads(
    box,
    "trtexec",
    start .. "[I] Throughput: 500 qps\n[I] Latency: min = 1 ms, mean = 2 ms, percentile(99%) = 5 ms\n" .. finish,
    expected
  )
  t.same(result.cases[1].metrics.latency.p99, 5)
  reads(
    box,
    "trtexec",
    start .. "[I] Host Latency\n[I] mean: 2 ms (end to end 3 ms)\n[I] throughput: 500 qps\n" .. finish,
    expected
  )

  local summary = { tag = "nv/cold/time/gpu/mean", data = { { name = "value", value = "0.25" } } }
  local state = { device = 0, axis_values = { { name = "N", value = "8" } }, summaries = { summary } }
  reads(
    box,
    "nvbench",
    { devices = { { id = 0, sm_version = 900 } }, benchmarks = { { name = "copy", states = { state } } } },
    {
      ["copy[N=8]"] = { gpu_time = "0.25 s lower" },
    }
  )
end)

t.test("a TFLite log of several models and graphs, and a Megatron log of several validation sets", function(box)
  local function run(model, mean)
    return ("Graph: [/m/%s.tflite]\n"):format(model)
      .. ("Running benchmark for 1\ncount=2 avg=%d\n"):format(mean):rep(2)
  end
  local function graph(heading, mean)
    return ("%s profile:\n===== Run Order =====\n ADD 1 %d 50%% 50%% 0 1 [sum]:0\n===== Summary =====\n"):format(
      heading,
      mean
    )
  end
  box:write(
    "log.txt",
    run("a", 5) .. graph("Primary graph (name: main)", 1) .. graph("Subgraph (index: 1, name: body)", 2) .. run("b", 7)
  )
  t.same(figures(box:result { "import", "log.txt" }), {
    ["log[graph=a]"] = {
      ["NET latency"] = "5 us lower",
      ["ADD latency"] = "3000 us lower",
      ["sum latency"] = "1000 us lower",
      ["sum (subgraph 1) latency"] = "2000 us lower",
    },
    ["log[graph=b]"] = { ["NET latency"] = "7 us lower" },
  })
  local evaluation = "validation-%d loss at iteration 1 | lm loss value: %d | lm loss PPL: 9 |\n"
  reads(
    box,
    "megatron",
    "iteration= 1/ 9 | elapsed_time_per_iteration_ms=4.5 | lm loss=6.0 |\n"
      .. evaluation:format(0, 2)
      .. evaluation:format(1, 3),
    {
      log = {
        step_time = "4.5 ms lower",
        train_loss = "6 - lower",
        loss_0 = "2 - lower",
        loss_1 = "3 - lower",
        perplexity_0 = "9 - lower",
        perplexity_1 = "9 - lower",
      },
    }
  )
end)

t.test("a finished accuracy run of LoadGen passes, and its log gives the date", function(box)
  local lines = {}
  for key, value in pairs { effective_test_mode = "AccuracyOnly", test_datetime = "2025-02-04T08:00:00Z", power_end = "" } do
    table.insert(lines, ":::MLLOG " .. json.encode { key = key, value = value })
  end
  box:write("detail.txt", table.concat(lines, "\n"))
  t.same(box:result({ "import", "detail.txt" }).run.started, "2025-02-04T08:00:00Z")
  t.holds(
    box:result({ "import", box:write("summary.txt", "No errors encountered during test.\n") }).cases[1].warnings,
    "accuracy run"
  )
end)

t.finish()
