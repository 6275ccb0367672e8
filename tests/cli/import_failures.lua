--- A failure in a file is a failure of its import, and a result beside it is kept.
local t = require "sandbox"

local function import(box, content, code)
  box:write("log.txt", content)
  return box:result { "import", "log.txt", code = code }
end

local function statuses(result)
  local found = {}
  for _, case in ipairs(result.cases) do
    found[case.id] = case.status
  end
  return found
end

t.test("go, as it prints a fatal error, a kill, a failed build and a benchmark's own output", function(box)
  box:needs "go"
  box:write("go.mod", "module m\ngo 1.16\n")
  local start =
    'package p\nimport ("fmt"; "log"; "syscall"; "testing")\nvar _, _, _ = fmt.Print, log.Fatal, syscall.Kill\n'
  for folder, body in pairs {
    fatal = 'if b.N > 1 { log.Fatal("no fixture") }',
    killed = "syscall.Kill(syscall.Getpid(), 9)",
    broken = "absent()",
    loud = 'fmt.Print("ready")',
  } do
    box:write(folder .. "/a_test.go", ("%sfunc BenchmarkA(b *testing.B) { %s }\n"):format(start, body))
  end
  for _, flag in ipairs { "", "-json" } do
    box:sh("go test -vet=off -cpu 1 -bench . -benchtime 5x " .. flag .. " ./... > log.txt 2>&1 || true")
    local by_package = {}
    for _, case in ipairs(box:result({ "import", "log.txt", code = 1 }).cases) do
      by_package[case.params.pkg or case.extra.settings.pkg] = case.status
    end
    t.same(by_package, { ["m/fatal"] = "failed", ["m/killed"] = "failed", ["m/broken"] = "failed", ["m/loud"] = "ok" })
  end
end)

t.test("each format's way of failing", function(box)
  local step = " iteration 1/ 9 | elapsed time per iteration (ms): 5 |\n"
  local traceback = "[rank0]: Traceback (most recent call last):\nValueError\n"
  for log, cause in pairs {
    ["BenchmarkA-2 \t1\t 2 ns/op\nBenchmarkB-2 \t"] = "ends before its figures",
    ["goarch: amd64\n--- FAIL: BenchmarkA\nFAIL\n"] = "reports that it failed",
    ['{"Action":"start","Package":"p"}\n{"Action":"output","Package":"p","Output":"BenchmarkA 1 2 ns/op\\n"}'] = "cut short",
    ['name,iterations,real_time,cpu_time,time_unit\n"A",9,5,5,ms\n"A",9,5'] = "cut short",
    ["| test | t/s |\n| -- | -- |\n| tg8 | 2.0 |\nAborted (core dumped)\n"] = "ends in Aborted",
    ["test a ... bench: 1 ns/iter (+/- 0)\ntest b ... "] = "b did not end",
    ["FAIL\tm [build failed]\nFAIL\n"] = "build failed",
    [step .. traceback] = "ends in a traceback",
    ["global_step: 1 | train_step_timing in s: 2\n" .. traceback] = "ends in a traceback",
    ["MLPerf Results Summary\nScenario : Offline\nSamples per second: 1\nResult is : VALID\n3 ERRORS encountered.\n"] = "3 errors",
    [':::MLLOG {"key": "e", "value": "lost", "metadata": {"is_error": true}}\n:::MLLOG {"key": "result_validity", "value": "VALID"}'] = "lost",
    ["Running benchmark for 1\ncount=1 curr=9\nERROR: Benchmarking failed.\n"] = "it failed",
    ['PyTorchObserver {"type": "NET", "metric": "t", "value": 1}\nF libc : Fatal signal 11\n'] = "fatal signal",
    ["Test Case 'A.a' measured [T, s] average: 1, x values: [1]\nTest Case 'A.b' started.\n"] = "never ended",
    ["a time: [1 ns 2 ns 3 ns]\nBenchmarking b: Warming up for 3 s\n"] = "ends before its figures",
    ["test a ... bench: 1 ns/iter (+/- 0)\nerror: bench failed, to rerun pass `--lib`\n"] = "bench failed",
    ["Benchmark Time CPU Iterations\nA 1 ns 1 ns 9\nB ERROR OCCURRED: 'no device'\n"] = "no device",
    ["Benchmark Time CPU Iterations\nA 1 ns 1 ns 9\nSegmentation fault (core dumped)\n"] = "segmentation",
    ['name,iterations,real_time,cpu_time,time_unit,error_occurred,error_message\n"B",,,,,true,"no device"\n'] = "no device",
    ["| model | test | t/s |\n| - | -- | - |\nmain: error: failed to load model 'x'\n"] = "failed to load",
    ["# Benchmark: a.B.c\n<failure>\nBenchmark  Mode  Cnt  Score  Error  Units\n"] = "a failure",
    ["| Method | Mean | Error |\n|--|--|--|\n| A | NA | NA |\n"] = "no figures",
    ['{"commit_hash": "a", "python": "3", "results": {"m.time_a": null}}'] = "no result",
    ['{"num_prompts": 9, "completed": 7, "total_input_tokens": 70, "duration": 1}'] = "2 of its requests failed",
    ["#  size count type time algbw busbw #wrong\n 8 2 float 1 1 1 3\n# Avg bus bandwidth : 1\n"] = "3 of its values are wrong",
    ["#  size count type time algbw busbw #wrong\n 8 2 float 1 1 1 0\n"] = "ends before its table",
    ["&&&& RUNNING TensorRT.trtexec # x --onnx=m.onnx\n&&&& FAILED TensorRT.trtexec # x\n"] = "it failed",
    ['{"devices": [{"id": 0, "sm_version": 1}], "benchmarks": [{"name": "a", "states": [{"is_skipped": true, "skip_reason": "Unexpected error: x"}]}]}'] = "Unexpected",
  } do
    local cases = import(box, log, 1).cases
    t.holds(cases[#cases].message, cause)
  end
  t.same(import(box, traceback .. step).cases[1].warnings, {})
  t.holds(
    import(box, step .. "[after training is done]\n" .. traceback).cases[1].warnings,
    "after its training was done"
  )
end)

t.test(
  "JSON that is cut short anywhere gives its whole results and a failure, or says that it is cut short",
  function(box)
    local whole = '{"results": [{"command": "a \\"}]", "times": [1]}, {"command": "b", "times": [2]}]}'
    local first_end = whole:find "%]}, {" + 1
    for length = 24, #whole - 1, 3 do
      if length < first_end then
        t.holds(box:tare({ "import", box:write("log.txt", whole:sub(1, length)), code = 2 }).stderr, "cut short")
      else
        local found = statuses(import(box, whole:sub(1, length), 1))
        t.same({ found['a "}]'], found.log }, { "ok", "failed" })
      end
    end
  end
)

t.test("lines read the same under a CI service's or logcat's timestamps", function(box)
  local logs = {
    "pkg: m\nBenchmarkA-2 \t1\t 2 ns/op\n",
    "Benchmarking a: Analyzing\na long name\n      time:   [1 ns 2 ns 3 ns]\n",
    "test a ... bench: 2 ns/iter (+/- 0)\n",
    "Benchmark Time CPU Iterations\nA 2 ns 2 ns 9\n",
    "MLPerf Results Summary\nScenario : Offline\nSamples per second: 2\n",
    "| test | t/s |\n| -- | -- |\n| tg8 | 2.0 ± 0.1 |\n",
    '{\n  "results": [{"command": "a", "times": [2]}]\n}\n',
  }
  for i, log in ipairs(logs) do
    local plain = import(box, log).cases[1]
    local stamps =
      { "2026-01-02T03:04:05.6789012Z ", "[2026-01-02T03:04:05.678Z] ", "01-02 03:04:05.678  91  92 I bench  : " }
    for _, stamp in ipairs { stamps[i % 3 + 1], "job\tstep\t" .. stamps[1] } do
      local stamped = import(box, (log:gsub("[^\n]+", stamp .. "%0"))).cases[1]
      t.same({ stamped.id, stamped.metrics }, { plain.id, plain.metrics })
    end
  end
end)

t.test("a file in no known format is told what it resembles", function(box)
  for content, likeness in pairs {
    ["version https://git-lfs.github.com/spec/v1\n"] = "Git LFS",
    ["<!DOCTYPE html><p>"] = "a web page",
    ['{"rows": []}'] = 'first key is "rows"',
    ["consumed samples: 8 | lm loss: 2\n"] = '"megatron", but lacks `elapsed time per iteration`',
    ["a,b\nc,d\n"] = "a sheet",
  } do
    t.holds(box:tare({ "import", box:write("file", content), code = 2 }).stderr, "most resembles", likeness)
  end
end)

t.finish()
