--- Python classes, Google Benchmark classes and services.
local t = require "sandbox"

t.test("Python methods are discovered, filtered, isolated, and given what they name", function(box)
  box:write("input.txt", "7")
  box:write(
    "lib/models/net.py",
    [[
    import os, sys, tare_benchmark
    print("[loading]")
    class Net(tare_benchmark.Benchmark):
        size = 3
        def __init__(self, output_dir, scale): self.scale = scale
        def setup(self): self.calls = getattr(self, "calls", 0) + 1
        def bench_a(self, rate: float, data):
            value = int(open(data["d"]).read()) * self.scale * self.calls
            self.report_benchmark(wall_time=rate, extras={"env": os.path.basename(sys.prefix)}, metrics=[{"name": "v", "value": value, "max_value": 20}])
        def bench_b(self): raise KeyError("no luck")
        def bench_c(self):
            for name in "xy": self.report_benchmark(name=name, iters=2)
        def other(self): os.abort()
        def _hidden(self): pass
  ]]
  )
  local recipe = [[
    trials: 2
    data: {d: input.txt}
    build: python3 -m venv --without-pip venv
    benchmarks:
      Net: {python: models.net.Net, interpreter: venv, with: {path: lib, arguments: {scale: 2}}, matrix: {rate: [1e-3]}}
  ]]
  box:write("tare.yaml", recipe)
  t.holds(box:tare({ "run", "--dry-run" }).stdout, "Net: its methods are found once")
  local result = box:run(recipe, { "Net.filter:bench", code = 1 })
  t.same(result:all "method", { "bench_a", "bench_b", "bench_c", "bench_c/x", "bench_c/y" })
  local metrics = result.cases[1].metrics
  t.same(
    { metrics.v.values, metrics.reported_time.mean, metrics.env.texts[1], metrics.method_time.n },
    { { 14, 14 }, 0.001, "venv", 2 }
  )
  t.holds(result.cases[2].message, "KeyError: 'no luck'")
  t.holds(box:tare({ "report" }).stdout, 'net.py", line 10, in bench_b')
  t.same(#box:lines { "list" }, 4)
  t.holds(box:refusal "benchmarks: {N: {python: nowhere.Net}}", "tare.yaml:1:26", "No module named 'nowhere'")
end)

t.test("a Python class loses no check, and passes only if its method ran", function(box)
  box:write(
    "bench.py",
    [[
    import sys
    from tare_benchmark import Benchmark
    class Late(Benchmark):
        def teardown(self): self.report_benchmark(metrics=[{"name": "late", "value": 1, "min_value": 5}])
        def m(self): pass
    class Early:
        def setup(self): sys.exit(0)
        def m(self): pass
    class Torn(Benchmark):
        def teardown(self): open("torn", "w")
        def m(self): self.report_benchmark(metrics=[{"name": "a", "value": None}])
    class B(Benchmark):
        def _series(self, *values):
            for value in values: self.report_benchmark(metrics=[{"name": "v", "value": value, "min_value": 0.5}])
        def misspelt(self): self.report_benchmark(metrics=[{"name": "v", "value": 1, "min": 5}])
        def dips(self): self._series(0.9, 0.1, 0.9)
        def holds(self): self._series(0.5, 0.9)
        def quits(self): sys.exit(0)
        def gives_up(self): sys.exit(4)
        def fraction(self, part: int): pass
        def whole(self, count: int): assert repr(count) == "2"
  ]]
  )
  local result = box:run(
    [[
    trials: 1
    vars: {part: 2.7, count: 2}
    benchmarks:
      Late: {python: bench.Late}
      Early: {python: bench.Early}
      Torn: {python: bench.Torn}
      B: {python: bench.B}
  ]],
    { code = 1 }
  )
  for id, message in pairs {
    ["Late.m"] = "below the minimum of 5",
    ["Early.m"] = "outside the method",
    ["Torn.m"] = "TypeError",
    ["B.misspelt"] = "unknown key 'min'",
    ["B.dips"] = "v was once 0.1",
    ["B.gives_up"] = "code 4",
    ["B.fraction"] = "part is annotated as int, but is 2.7",
  } do
    t.holds(result:case(id).message, message)
  end
  for _, id in ipairs { "B.holds", "B.quits", "B.whole" } do
    t.same({ result:case(id).status, #result:values(id, "method_time") }, { "ok", 1 })
  end
  assert(box:has "torn")
end)

t.test("tf.test.Benchmark's files are read, where an empty bound is zero", function(box)
  box:write(
    "bench.py",
    [[
    import os, struct
    def field(number, data): return bytes([number << 3 | 2, len(data)]) + data
    def double(number, value): return bytes([number << 3 | 1]) + struct.pack("<d", value)
    class B:
        def __init__(self, **kwargs): assert set(kwargs) == {"output_dir", "root_data_dir", "tpu"}
        def m(self):
            entry = field(1, b"B.m") + b"\x10\xac\x02" + double(4, 1.5) + field(6, field(1, b"k") + field(2, field(2, b"word")))
            entry += field(7, field(1, b"zero")) + field(7, field(1, b"drift") + double(2, 0.25) + field(4, b""))
            open(os.environ["TEST_REPORT_FILE_PREFIX"] + "B.m", "wb").write(field(1, entry))
  ]]
  )
  local case = box:run("trials: 1\nbenchmarks: {B: {python: bench.B}}", { code = 1 }).cases[1]
  local metrics = case.metrics
  t.same(
    { metrics.iters.mean, metrics.reported_time.mean, metrics.k.texts, metrics.zero.mean },
    { 300, 1.5, { "word" }, 0 }
  )
  t.holds(case.message, "drift", "above the maximum of 0")
end)

t.test("a Google Benchmark program's list is its methods", function(box)
  t.needs("Google Benchmark", "echo '#include <benchmark/benchmark.h>' | c++ -E -x c++ - >/dev/null")
  box:write(
    "k.cc",
    [[
    #include <benchmark/benchmark.h>
    template <class T> void Copy(benchmark::State &s) { for (auto _ : s) benchmark::ClobberMemory(); s.counters["n"] = s.range(0); }
    void Broken(benchmark::State &s) { s.SkipWithError("no device"); }
    BENCHMARK_TEMPLATE(Copy, char *)->Arg(8)->Arg(80);
    BENCHMARK(Broken);
    BENCHMARK_MAIN();
  ]]
  )
  local result = box:run(
    [[
    trials: 2
    build: c++ k.cc -o k -lbenchmark -lpthread
    benchmarks: {K: {suite: gbench, with: {program: ./k, arguments: [--benchmark_min_time=0.001]}}}
  ]],
    { "K.filter:Copy.*/8$", "K.Broken", code = 1 }
  )
  t.same({ result:all "id", result:values("K.Copy<char *>/8", "n") }, { { "K.Broken", "K.Copy<char *>/8" }, { 8, 8 } })
  t.holds(result.cases[1].message, "no device")
end)

t.test("two Google Benchmarks of one name are refused", function(box)
  box:write("k", "#!/bin/sh\nprintf 'Copy/8\\nMove\\nCopy/8\\n'")
  box:sh "chmod +x k"
  t.holds(box:refusal "benchmarks: {K: {suite: gbench, with: {program: ./k}}}", 'two benchmarks named "Copy/8"')
end)

t.test("a service is awaited, measured and stopped, and its death fails the trial", function(box)
  box:write(
    "server.py",
    [[
    import os, socket, sys, time
    print(os.getpid(), file=open("pid", "w"), flush=True)
    time.sleep(0.2)
    server, held = socket.create_server(("127.0.0.1", int(sys.argv[1]))), []
    while True:
        client = server.accept()[0]
        word = client.recv(9)
        if word == b"die": sys.exit("out of tokens")
        if word == b"grow": held.append(b"x" * (50 << 20))
        client.close()
  ]]
  )
  box:write(
    "ask.py",
    "import socket, sys; c = socket.create_connection(('127.0.0.1', int(sys.argv[1]))); c.send(sys.argv[2].encode()); c.recv(1)"
  )
  local result = box:run(
    [[
    trials: 2
    benchmarks:
      S:
        service: {run: "python3 server.py {{port}}"}
        teardown: '! kill -0 $(cat pid)'
        methods: {grow: "python3 ask.py {{port}} grow"}
      D:
        service: {run: "python3 server.py {{port}}", ready: "python3 ask.py {{port}} hello"}
        methods: {die: "python3 ask.py {{port}} die; sleep 0.3"}
      Never: {service: {run: echo warming; sleep 60, ready: "false", timeout: 0.3}, methods: {m: touch ran}}
  ]],
    { code = 3 }
  )
  local memory = result:values("S.grow", "service_memory")
  t.near(memory[2] - memory[1], 50 << 20, 0.05)
  t.same({ result:all "status", box:has "ran", box:is_alive "pid" }, { { "ok", "failed", "error" }, false, false })
  t.holds(
    box:tare({ "report" }).stdout,
    "the service stopped: exited with code 1",
    "out of tokens",
    "not ready within",
    "warming"
  )
  t.holds(box:refusal "benchmarks: {A: {methods: {m: 'a {{port}}'}}}", "{{port}}")
end)

t.test("a service that is not ready says why, and has a log", function(box)
  local result = box:run(
    [[
    benchmarks:
      Typo: {service: {run: sleep 60, ready: no-such-program x, timeout: 0.5}, methods: {m: "true"}}
      Loud: {service: {run: sleep 60, ready: "echo still loading; false", timeout: 0.5}, methods: {m: "true"}}
  ]],
    { code = 3 }
  )
  t.holds(result:case("Typo.m").message, "not ready within", "no-such-program")
  t.holds(box:tare({ "report" }).stdout, "printed nothing", "still loading")
end)

t.finish()
