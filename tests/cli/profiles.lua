--- `--profile`, from the profilers to the reports.
local fs = require "tare.fs"
local t = require "sandbox"

local function sure_names(comparison)
  local names = {}
  for _, cause in ipairs(comparison.causes) do
    if cause.sure then table.insert(names, cause.name) end
  end
  return names
end

local HOSTILE = "<img src=x onerror=alert(1)>|*%s*"

--- The benchmark prints its cost and writes its own profile, so no test of this recipe depends on a clock.
local function own_profiles(box, more)
  box:write("job", [[
    echo cost=$1
    [ -n "$TARE_PROFILE" ] || exit 0
    echo "$TARE_CASE" >> profiled
    { echo "main;steady $((500 + TARE_TRIAL))"; echo "main;wobbly $((100 + $1 / 10 * (TARE_TRIAL % 2 * 2 - 1) * 9))"
      [ $1 = 10 ] && echo "main;old_way 50" || echo 'main;]] .. HOSTILE .. [[ 300'; } > $TARE_OUTPUT_DIR/p
  ]])
  return [[
variants: {old: {vars: {n: 10}}, new: {vars: {n: 20}}}
metrics: {cost: {match: 'cost=(\d+)', better: lower}}
profiler: {format: folded, file: "{{output_dir}}/p", unit: ms}
benchmarks: {A: {methods: {changed: "sh job {{n}}", unchanged: sh job 10}}}
]] .. (more or "")
end

t.test("only what changed is profiled, and only sure functions are named, new and vanished ones too", function(box)
  local result = box:run(own_profiles(box), { "--profile" })
  t.same(box:sh "sort profiled | uniq -c | xargs", "20 A.changed\n")
  local changed = result.comparisons[1]
  t.same({ sure_names(changed), result.comparisons[2].causes }, { { HOSTILE, "old_way" } })
  t.within(
    changed.causes[1],
    { control = 0, treatment = 300, change = 300, low = 300, unit = "ms", share = 1.2 },
    "cause"
  )
  t.same(#result:case("A.changed", "new").trials, 10)
  t.same(t.pluck(result.profiles, "variant"), { "old", "new" })
  t.holds(fs.read(result.profiles[1].folded), "main;old_way 500\n")

  t.holds(box:sh "tare report", "\n  " .. HOSTILE .. ": 0 ms -> 300.0 ms, +300.0 ms, 120% of the change\n")
  for _, reporter in ipairs { "markdown", "html", "github=/dev/stdout" } do
    local report = box:sh("GITHUB_STEP_SUMMARY=summary tare report -r " .. reporter)
    t.holds(report, "onerror")
    t.lacks(report, HOSTILE)
  end

  box:sh "tare report -r json=out.json; rm -r ws"
  t.same(box:result({ "import", "out.json" }).comparisons[1].causes, changed.causes)
end)

t.test("each device has its own causes, and children have their parent's", function(box)
  box:add_boards()
  local recipe = own_profiles(box, "hardware: {boards: {names: [a, b]}}\nprofile: true")
  box:sh [[echo 'echo "{\"name\": \"n\", \"case\": \"part\", \"value\": $1, \"better\": \"lower\"}" >> $TARE_METRICS' | cat - job > new; mv new job]]
  local result = box:run(recipe, { "A.changed" })
  t.same({ #result.comparisons, #result.profiles }, { 4, 4 })
  for _, comparison in ipairs(result.comparisons) do
    t.same(sure_names(comparison), { HOSTILE, "old_way" })
  end
  t.same(box:sh "tare report | grep -c old_way", "2\n")
end)

t.test("a run that is interrupted among its profiled trials keeps its verdict, and resumes to its causes", function(box)
  box:write("tare.yaml", own_profiles(box))
  box:sh [[echo '[ $TARE_TRIAL != 3 -o -e stopped ] || { touch stopped; sleep 60; }' >> job]]
  box:sh(
    [[tare run A.changed --profile -r json=first.json & run=$!
    until [ -e stopped ]; do sleep 0.02; done; kill $run; wait $run]],
    143
  )
  t.holds(box:read "first.json", '"verdict":"worse"', '"profiles":[]')
  local result = box:result { "run", "--resume" }
  t.same({ sure_names(result.comparisons[1]), #result.cases[1].trials }, { { HOSTILE, "old_way" }, 10 })
  box:sh "rm profiled; tare run --resume; [ ! -e profiled ]"
end)

t.test("a profile that is broken, absent or stale costs only the causes", function(box)
  local recipe = own_profiles(box)
  local troubles = {
    ["line 1: it must be a stack"] = "echo junk > $TARE_OUTPUT_DIR/p",
    ["did not write"] = 'rm "$TARE_OUTPUT_DIR/p"',
    ["exited with code 9"] = "exit 9",
  }
  for message, trouble in pairs(troubles) do
    own_profiles(box)
    assert(fs.append(box:path "job", trouble))
    local result = box:run(recipe, { "A.changed", "--profile", "--fail-on", "worse", code = 4 })
    t.same({ result.run.status, result.comparisons[1].causes, result.profiles }, { "ok", nil, {} })
    t.holds(table.concat(result.cases[1].warnings), "it has no profile", message)
  end
  own_profiles(box)
  box:write("stale", "main 1\n")
  local result = box:run(recipe:gsub('"{{output_dir}}/p"', "stale"), { "A.changed", "--profile" })
  t.holds(table.concat(result.cases[1].warnings), "did not write")
end)

t.test("two files are compared, and nothing in them is sure unless they count instructions", function(box)
  box:write("old.txt", "main;a 100\nmain;b 100\n")
  box:write("new.txt", "main;a 100\nmain;b 400\n")
  local found = box:result({ "compare", "old.txt", "new.txt" }).comparisons[1]
  t.same({ found.ratio, found.causes[1].name, found.causes[1].change, sure_names(found) }, { 2.5, "b", 300, {} })
  t.holds(box:sh "tare compare old.txt new.txt", "b: 100", "not sure")
  box:write("old.out", "cmd: job\nevents: Ir\nfn=a\n1 1000\nfn=b\n1 1000\n")
  box:write("new.out", "cmd: job\nevents: Ir\nfn=a\n1 1000\nfn=b\n1 1100\n")
  t.same(sure_names(box:result({ "compare", "old.out", "new.out" }).comparisons[1]), { "b" })
end)

t.test("a profiler that is missing, forbidden or unsuitable is refused before anything runs", function(box)
  local recipe = "build: touch built\nbenchmarks: {A: {methods: {m: 'true'}}}"
  t.holds(box:refusal(recipe, "--profiler", "torch"), "suits only Python classes")
  t.holds(box:refusal(recipe, "--profiler", "counters"), "is no profiler")
  t.holds(box:refusal(recipe, "--measure", "perf"), "--profiler perf")
  box:sh [[mkdir bin; printf '#!/bin/sh\n[ $1 = --version ]' > bin/perf; chmod +x bin/perf; ln -s /bin/sh bin]]
  box.env.PATH = box:path "bin"
  t.holds(box:refusal(recipe, "--profile"), "perf_event_paranoid", "--profiler callgrind")
  os.remove(box:path "bin/perf")
  t.holds(box:refusal(recipe, "--profile"), "apt install linux-perf")
  t.holds(box:refusal(recipe, "--profiler", "py-spy"), "pip install py-spy")
  t.same(box:has "built", false)
end)

local function needs_perf(box)
  t.needs("perf that may sample", "perf record -q -N -e cpu-clock:u -o - true > /dev/null")
  box:execute { "cp", t.built "work", t.built "stripped_work", "." }
end

t.test("perf names a function across a shell, and waiting has a row of its own", function(box)
  needs_perf(box)
  local commands = { "./work 4000 0; true", "./work 4000 20000; true", "./work 4000 0; sleep 0.1" }
  local result = box:result { "time", "--profile", "--trials", 10, table.unpack(commands) }
  t.same(sure_names(result.comparisons[1])[1], "fold_bits")
  t.same(sure_names(result.comparisons[2])[1], "[kernel and waiting]")
  t.holds(fs.read(result.profiles[2].folded), "main;fold_bits ")
  t.same(box:sh "find ws -name 'perf-*'", "")
end)

t.test("a case by itself gets a table, and a stripped program gets advice", function(box)
  needs_perf(box)
  t.holds(box:sh "tare time --profile --trials 1 './work 20000 0'", "Profile of", "mix_bits")
  t.holds(box:sh "tare time --profile --trials 1 './stripped_work 20000 0'", "without symbols")
end)

t.test("a profile that shows only Python's interpreter suggests py-spy", function(box)
  box:write("python.folded", "main;_PyEval_EvalFrameDefault 40\nmain;[unknown] 60\n")
  local report = box:sh "tare import python.folded"
  t.holds(report, "py-spy")
  t.lacks(report, "symbols")
end)

t.test("bisect ends with the commit and the function that callgrind names", function(box)
  box:needs "valgrind"
  box:execute { "cp", t.built "work", "." }
  box:write("tare.yaml", "metrics: {n: {match: 'n=(\\d+)', better: lower}}\nbenchmarks: {A: {methods: {m: sh job}}}")
  box:sh [[git init -q .; printf 'ws\ncache\n' > .gitignore
    for n in 100 101 200; do echo "echo n=$n; exec ./work 300 $n" > job; git add .; git commit -q -m "size $n"; done]]
  t.holds(box:sh "tare bisect --profiler callgrind --good HEAD~2 | tail -n 1", "size 200; the function is fold_bits")
end)

local CLASS = [[
import os, time
from tare_benchmark import Benchmark
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def added(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
class Job(Benchmark):
    def setup(self): spin(0.02)
    def m(self, n):
        added(n)
        spin(0.02)
        print(os.environ.get("WORD"), os.path.basename(os.getcwd()))
]]

t.test("py-spy is a Python class's profiler, and sees only the method", function(box)
  box:needs "py-spy"
  box:write("job.py", CLASS)
  local recipe = "variants: {old: {vars: {n: 0}}, new: {vars: {n: 0.08}}}\nbenchmarks: {A: {python: job.Job}}"
  local result = box:run(recipe, { "--profile" })
  t.same(result.profiles[1].profiler, "py-spy")
  -- On a busy machine the time spent waiting for a CPU grows too.
  local names = table.concat(sure_names(result.comparisons[1]), ","):gsub(",?%[kernel and waiting%],?", "")
  t.same(names:match "^[^,]*", "added (job.py)")
  t.lacks(fs.read(result.profiles[2].folded), "setup")
end)

t.test("the profiler torch has torch.profiler write a trace of the method", function(box)
  box:write("job.py", CLASS)
  box:write(
    "torch.py",
    [[
    import contextlib, json, types
    class profile(contextlib.nullcontext):
        def __enter__(self): return self
        def export_chrome_trace(self, path):
            json.dump({"traceEvents": [{"ph": "X", "name": "aten::mm", "ts": 0, "dur": 50}]}, open(path, "w"))
    profiler = types.SimpleNamespace(profile=profile, record_function=contextlib.nullcontext)
    cuda = types.SimpleNamespace(is_initialized=lambda: False)
  ]]
  )
  local result = box:run("vars: {n: 0}\ntrials: 1\nbenchmarks: {A: {python: job.Job}}", { "--profiler", "torch" })
  t.within(result.profiles[1].functions, { { name = "aten::mm", self = 50e-6 } }, "functions")
end)

t.test("a Python class's command from --dry-run can be pasted, and its module can be written out", function(box)
  box:write("job.py", CLASS)
  box:write("tare.yaml", "vars: {n: 0}\nenv: {WORD: it's}\ncwd: sub\nbenchmarks: {A: {python: job.Job}}")
  t.holds(box:sh "mkdir sub; tare run --dry-run > lines; sh lines", "it's sub", '"method_time"')
  box:sh "tare describe python > tare_benchmark.py; python3 -c 'import job'"
end)

t.finish()
