--- Projects' own benchmarks, under the real tools.
local json = require "tare.json"
local t = require "sandbox"

local function commit(box)
  box:sh "printf 'ws\ncache\n.*\ntarget\n*.lock\n*.json\n!asv.*\n__pycache__\n' > .gitignore; git init -qb main; git add .; git commit -qm one"
end

local function statuses(result)
  local all = {}
  for _, case in ipairs(result.cases) do
    all[case.method] = case.status
  end
  return all
end

--- Few pairs, and a change that is far past any noise.
local function is_caught(box, ...)
  local result = box:result { code = 4, "run", "--against", "main", "--trials", 8, "--metric", "time", ... }
  t.same({ result.comparisons[1].verdict, result.run.gate.missing }, { "worse", {} })
  return result
end

t.test("pytest: benchmarks are methods, and each side imports its own code", function(box)
  t.needs("pytest-benchmark", "/usr/bin/python3 -c 'import pytest_benchmark'")
  box:write("library.py", "def work(): return sum(range(100))\n")
  box:write(
    "tests/test_speed.py",
    [[
    import library, pytest
    def test_work(benchmark): benchmark(library.work)
    class TestMore:
        @pytest.mark.parametrize("word", ["a b", "c::d"])
        def test_split(self, benchmark, word): benchmark.pedantic(word.split, rounds=3)
    def test_wrong(benchmark): assert benchmark(library.work) == 0
    @pytest.mark.skip(reason="not today")
    def test_later(benchmark): pass
    def test_plain(): pass
  ]]
  )
  box:sh "python3 -m venv --without-pip --system-site-packages .venv; tare init"
  t.holds(box:read "tare.yaml", "suite: pytest", ".venv")
  local result = box:result { "run", "--trials", 1, code = 1 }
  t.same(statuses(result), {
    ["tests/test_speed.py::test_work"] = "ok",
    ["tests/test_speed.py::TestMore::test_split[a b]"] = "ok",
    ["tests/test_speed.py::TestMore::test_split[c::d]"] = "ok",
    ["tests/test_speed.py::test_wrong"] = "failed",
    ["tests/test_speed.py::test_later"] = "skipped",
  })
  assert(result.cases[1].metrics.time.median < 1e-3)
  commit(box)
  box:write("library.py", "def work(): return sum(range(3000))\n")
  t.same(#is_caught(box, "filter:.*work", "--duet").comparisons, 1)
  t.holds(box:tare({ "run", "--measure", "instructions", code = 2 }).stderr, "loops for a set time")
  box:write("tests/test_broken.py", "import absent_module\n")
  t.holds(box:tare({ "list", code = 2 }).stderr, "No module named 'absent_module'")
end)

t.test("pytest: a trial does not spin on the timer to learn its precision", function(box)
  t.needs("pytest-benchmark", "/usr/bin/python3 -c 'import pytest_benchmark'")
  box:write(
    "test_a.py",
    [[
    import itertools, pytest, time
    readings = itertools.count()
    def timer():
        next(readings)
        return time.perf_counter()
    @pytest.mark.benchmark(timer=timer)
    def test_work(benchmark):
        benchmark(int)
        assert next(readings) < 20000
  ]]
  )
  box:tare { "init" }
  t.same(box:result({ "run", "--trials", 1 }):all "status", { "ok" })
end)

t.test("pytest: a file that skips itself, since its library no longer imports, fails the gate", function(box)
  t.needs("pytest-benchmark", "/usr/bin/python3 -c 'import pytest_benchmark'")
  box:write("src/library.py", "def work(): pass\n")
  box:write(
    "test_a.py",
    "import pytest\nlib = pytest.importorskip('library')\ndef test_work(benchmark): benchmark(lib.work)\n"
  )
  box:sh "tare init"
  commit(box)
  box:write("src/library.py", "import absent\n")
  local result = box:result { "run", "--against", "HEAD", "--trials", 1, code = 4 }
  t.same({ result:all "status", result.run.gate.missing }, { { "ok", "skipped" }, { "Pytest.test_a.py::test_work" } })
end)

local ASV = [[
import library, os
def setup(*_): open("order", "a").write("module ")
def time_plain(): library.work()
def timeraw_import(): return "library.work()", "import library"
class Grid:
    params, param_names = ([1, 2], ["a"]), ["n", "word"]
    def setup(self, n, word):
        if n == 2: raise NotImplementedError("too large")
        self.n = n
    def track_n(self, n, word): return 10 * self.n
    track_n.unit = "seconds"
    def helper(self): raise RuntimeError
class Cached:
    params = [3, 4]
    def setup_cache(self):
        open(os.environ["HOME"] + "/filled", "a").write("x")
        open("file", "w").write("7")
        return 100
    def TrackSum(self, cached, n): return cached + n + int(open("file").read())
class Once:
    number = 1
    def setup(self): self.items = [1]
    def time_pop(self): self.items.pop()
    def peakmem_big(self): b"x" * 50_000_000
class _Hidden:
    def time_hidden(self): pass
]]

local function write_asv(box)
  box:write("library.py", "def work(): return sum(range(100))\n")
  box:write(
    "bench/asv.conf.json",
    '{\n// "benchmark_dir": "wrong",\n"version": 1, "repo": "..", "benchmark_dir": "cases"}'
  )
  box:write("bench/cases/__init__.py", "")
  box:write("bench/cases/deep/__init__.py", "")
  box:write("bench/cases/deep/all.py", ASV)
end

t.test("asv: every kind runs with its parameters, set-up and cache, and a skip passes the gate", function(box)
  write_asv(box)
  box:tare { "init" }
  local result, figures = box:result { "run", "--trials", 2 }, {}
  for _, case in ipairs(result.cases) do
    figures[case.method:sub(#"deep.all." + 1)] = (case.metrics.value or {}).median or case.status
  end
  t.same(figures, {
    time_plain = "ok",
    timeraw_import = "ok",
    ["Grid.track_n(1, 'a')"] = 10,
    ["Grid.track_n(2, 'a')"] = "skipped",
    ["Cached.TrackSum(3)"] = 110,
    ["Cached.TrackSum(4)"] = 111,
    ["Once.time_pop"] = "ok",
    ["Once.peakmem_big"] = "ok",
  })
  t.same(box:read "filled", "x")
  assert(result:case("Asv.deep.all.Once.peakmem_big").metrics.peakmem.median > 50e6)

  box:sh "mv tare.yaml .recipe"
  commit(box)
  box:sh "mv .recipe tare.yaml; echo 'def time_added(): pass' >> bench/cases/deep/all.py"
  box:write("library.py", "def work(): return sum(range(3000))\n")
  local gate = is_caught(box, "filter:.*(plain|added|\\(2)").run.gate
  t.same(gate.new, { "Asv.deep.all.time_added" })
end)

t.test("asv: the real asv finds the same benchmarks and tracks the same values", function(box)
  box:needs "asv"
  write_asv(box)
  commit(box)
  box:sh [[tare init; cd bench; export ASV_PYTHONPATH=$HOME; asv machine --yes > /dev/null
    sed -i 's/"version": 1,/&"branches": ["main"], "environment_type": "virtualenv",/' asv.conf.json
    asv run --python=same --quick --set-commit-hash $(git rev-parse HEAD) >&2; cat results/*/*-existing*.json > ../theirs.json]]
  -- asv gives the process of a timeraw_ benchmark no path to the library, so that one fails there.
  local imported = box:result { "import", "bench/results", code = 1 }
  t.same(imported:case("deep.all.timeraw_import").status, "failed")
  t.same(imported:values("deep.all.Cached.TrackSum(4)", "value"), { 111 })
  t.same(imported:case("deep.all.Grid.track_n(2, 'a')").status, "skipped")
  local ours, theirs = {}, {}
  for _, case in ipairs(box:result({ "run", "--trials", 1 }).cases) do
    local name = case.method:match "^[^(]*"
    ours[name] = ours[name] or {}
    if case.metrics.value then table.insert(ours[name], case.metrics.value.median) end
  end
  for name, row in pairs(json.decode(box:read "theirs.json").results) do
    theirs[name] = {}
    for _, value in ipairs(name:lower():find "track" and row[1] or {}) do
      if value == value and value ~= json.null then table.insert(theirs[name], value) end
    end
  end
  t.same(ours, theirs)
end)

t.test("go: packages and sub-benchmarks are methods, built once, and pprof names the function", function(box)
  box:needs "go"
  box.env.GOCACHE, box.env.GOFLAGS = t.built "go-cache", "-buildvcs=false"
  box:write("go.mod", "module example.org/m\n\ngo 1.19\n")
  local source =
    "package deep\nvar Sink int\n//go:noinline\nfunc Work() { for i := 0; i < %d; i++ { Sink = Sink*31 + i } }\n"
  box:write("deep/work.go", source:format(100))
  box:write(
    "deep/work_test.go",
    [[
    package deep
    import "testing"
    func loop(b *testing.B) { for i := 0; i < b.N; i++ { Work() } }
    func BenchmarkWork(b *testing.B) { loop(b) }
    func BenchmarkSubs(b *testing.B) { b.Run("a+b (1)", loop); b.Run("x", loop); b.Run("x/y", loop) }
    func BenchmarkLater(b *testing.B) { b.Skip("not today") }
    func BenchmarkWrong(b *testing.B) { b.Fatal("no") }
    func TestPlain(t *testing.T) { t.Fatal("never run") }
  ]]
  )
  box:tare { "init" }
  local result = box:result { "run", "--trials", 1, code = 1 }
  t.same(statuses(result), {
    ["deep.BenchmarkWork"] = "ok",
    ["deep.BenchmarkSubs/a+b_(1)"] = "ok",
    ["deep.BenchmarkSubs/x"] = "ok",
    ["deep.BenchmarkSubs/x/y"] = "ok",
    ["deep.BenchmarkLater"] = "skipped",
    ["deep.BenchmarkWrong"] = "failed",
  })
  t.same(#result:case("Go.deep.BenchmarkSubs/x").trials[1].samples.time.series, 3)
  local profiled = box:result { "run", "filter:.*Work", "--trials", 1, "--profile" }
  t.same(profiled.profiles[1].functions[1].name, "example.org/m/deep.Work")
  commit(box)
  box:write("deep/work.go", source:format(3000))
  is_caught(box, "filter:.*Work")
  box:write("deep/work.go", "package deep\nfunc Work() { absent() }\n")
  t.holds(box:tare({ "list", code = 2 }).stderr, "undefined: absent")
end)

t.test("cargo: the built-in harness's benchmarks are methods, and each side is built", function(box)
  box:needs "cargo"
  box:needs "rustc"
  box.env.RUSTUP_HOME = os.getenv "RUSTUP_HOME" or os.getenv "HOME" .. "/.rustup"
  box:write("Cargo.toml", '[package]\nname = "library"\nversion = "0.1.0"\nedition = "2021"\n')
  local source =
    "pub fn work(seed: u64) -> u64 { (0..%d).fold(seed, |x, i| (x ^ i).wrapping_mul(31) >> 1) }\n#[test] fn plain() {}\n"
  box:write("src/lib.rs", source:format(100))
  box:write(
    "benches/speed.rs",
    [[
    #![feature(test)]
    extern crate test;
    #[bench] fn work(b: &mut test::Bencher) { b.iter(|| library::work(test::black_box(1))) }
    #[bench] fn work_wrongly(_: &mut test::Bencher) { panic!() }
  ]]
  )
  box:tare { "init" }
  local old = box:result { "run", "--trials", 1, code = 1 }
  t.same(statuses(old), { ["speed.work"] = "ok", ["speed.work_wrongly"] = "failed" })
  commit(box)
  box:write("src/lib.rs", source:format(3000))
  assert(box:result({ "run", "Cargo.speed.work", "--against", "main", "--trials", 1 }).comparisons[1].ratio > 4)
  box:write("src/lib.rs", "pub fn work() { absent() }")
  t.holds(box:tare({ "list", code = 2 }).stderr, "cannot find function `absent`")
end)

t.test("criterion's output is read, with long names on lines of their own", function(box)
  box:write(
    "log",
    [[
    Benchmarking short: Analyzing
    short                   time:   [1.0000 µs 2.0000 µs 3.0000 µs]
                            change: [-1.0000% +0.5000% +2.0000%] (p = 0.50 > 0.05)
    group/a rather long name/1024
                            time:   [900.00 ps 950.00 ps 1.0100 ns]
  ]]
  )
  local result = box:result { "import", "log" }
  t.same(result:all "id", { "short", "group/a rather long name/1024" })
  t.within({ result.cases[1].metrics.time.median, result.cases[2].metrics.time.median }, { 2e-6, 950e-12 }, "times")
end)

t.test("init recognises Google Benchmark, with or without CMake", function(box)
  t.needs("Google Benchmark", "test -e /usr/include/benchmark/benchmark.h")
  box:write(
    "speed.cc",
    "#include <benchmark/benchmark.h>\nstatic void idle(benchmark::State &s) { for (auto _ : s) {} }\nBENCHMARK(idle);\n"
  )
  t.same(box:sh "tare init; tare list", "Gbench.idle\n")
  box:write(
    "CMakeLists.txt",
    "project(p CXX)\nadd_executable(fast speed.cc)\ntarget_link_libraries(fast benchmark_main benchmark)\n"
  )
  t.same(box:sh "rm tare.yaml; tare init; tare list", "Gbench.idle\n")
  t.holds(box:read "tare.yaml", "gbench/fast")
end)

t.finish()
