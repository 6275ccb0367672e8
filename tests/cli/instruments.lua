--- Instruments around an attempt, and the setting `wrap`.
local fs = require "tare.fs"
local system = require "tare.system"
local t = require "sandbox"

--- An instrument that notes each of its calls in the file `calls`, wraps the command, and gives one reading.
local function write_instrument(box, name, extra)
  local source = [[
    local function note(what) assert(require("tare.fs").append("calls", what .. " ")) end
    return {
      EXTRA
      before = function(_, trial) trial.kept = #"NAME"; note "+NAME" end,
      wrap = function(_, _, step) return { "sh", "-c", 'printf "NAME " >> calls; exec "$@"', "sh", table.unpack(step.words) } end,
      after = function(_, trial)
        note "-NAME"
        return { metrics = { { name = "NAME", value = trial.kept, better = "lower" } } }
      end,
    }
  ]]
  box:write("instruments/" .. name .. ".lua", (source:gsub("NAME", name):gsub("EXTRA", extra or "")))
end

t.test("instruments nest in the order in which they are named, and each keeps its own state", function(box)
  write_instrument(box, "outer")
  write_instrument(box, "in")
  local result = box:run [[
    trials: 1
    measure: [outer, in, outer]
    benchmarks: {A: {before: printf 'hook ' >> calls, methods: {m: printf 'work ' >> calls}}}
  ]]
  t.same(box:read "calls", "hook +outer +in outer in work -in -outer ")
  local metrics = result:case("A.m").metrics
  t.same({ metrics.outer.values, metrics["in"].values }, { { 5 }, { 2 } })
  t.same({ metrics.outer.origin, metrics.wall_time.origin }, { "instrument", "process" })
end)

t.test("one that disturbs the timing has attempts of its own, which enter no other figure", function(box)
  write_instrument(box, "slow", "disturbs_timing = true,")
  local result = box:run(
    [[
    trials: 2
    warmup: 1
    wrap: [env, MARK=work]
    metrics: {count: {match: 'count=(\d+)'}}
    benchmarks: {A: {methods: {m: 'printf "$MARK " >> calls; echo count=$(grep -o work calls | wc -l)'}}}
  ]],
    { "--measure", "slow" }
  )
  t.same(box:read "calls", "work work +slow slow work -slow work +slow slow work -slow ")
  t.same({ result:values("A.m", "count"), result:values("A.m", "slow") }, { { 2, 4 }, { 4, 4 } })
  t.same(#result:case("A.m").trials, 2)
end)

t.test("the failure of such an attempt costs only its readings", function(box)
  box:write("instruments/broken.lua", "return { disturbs_timing = true, wrap = function() return { 'false' } end }")
  local case = box:run("trials: 1\nmeasure: broken\nbenchmarks: {A: {methods: {m: 'true'}}}"):case "A.m"
  t.same({ case.status, case.metrics.wall_time.n }, { "ok", 1 })
  t.holds(case.warnings, 'the instrument "broken" gave no readings: exited with code 1')
end)

t.test("an error in any phase is the trial's, and those that have begun are still stopped", function(box)
  write_instrument(box, "outer")
  local calls = { before = "+outer -outer ", wrap = "+outer -outer ", after = "+outer outer -outer " }
  for phase, expected in pairs(calls) do
    os.remove(box:path "calls")
    box:write("instruments/bad.lua", ("return { %s = function() error 'no meter' end }"):format(phase))
    local result = box:run("trials: 1\nmeasure: [outer, bad]\nbenchmarks: {A: {methods: {m: 'true'}}}", { code = 3 })
    t.holds(result:case("A.m").message, 'the instrument "bad"', "bad.lua:1: no meter")
    t.same(box:read "calls", expected)
  end
end)

t.test("the benchmark's own metric wins over a reading of the same name", function(box)
  write_instrument(box, "load")
  box:write("report", [[echo '{"name": "load", "value": 100}' >> "$TARE_METRICS"]])
  local result = box:run [[
    trials: 1
    measure: load
    benchmarks: {A: {methods: {reported: sh report, matched: {run: echo load=100, metrics: {load: {match: 'load=(\d+)'}}}}}}
  ]]
  for _, case in ipairs(result.cases) do
    t.same({ case.metrics.load.values, case.metrics.load.origin }, { { 100 }, "benchmark" })
    t.holds(case.warnings, "an instrument's load is left out")
  end
  t.same(#result.cases, 2)
end)

t.test(
  "an unknown instrument is refused at its line",
  function(box)
    t.holds(box:refusal "measure: [gpus]\nbenchmarks: {A: {methods: {m: x}}}", "tare.yaml:1:11", 'did you mean "gpu"')
  end
)

t.test("the GPU's readings can be asked for on any local hardware, and are of the visible cards", function(box)
  box.env.FAKE_GPU, box.env.CUDA_VISIBLE_DEVICES = box.dir, "1"
  box.env.LD_LIBRARY_PATH = fs.parent(system.program()) .. "/tests"
  local recipe =
    "trials: 1\nmeasure: gpu\nbenchmarks: {A: {methods: {m: echo 9000 | tee energy-0 > energy-1; sleep 1}}}"
  t.same(box:run(recipe):values("A.m", "gpu_energy"), { 4 })
  box:write("init-0", "9")
  local case = box:run(recipe):case "A.m"
  t.same(case.metrics.gpu_energy, nil)
  t.holds(case.warnings, "there are no readings of the GPU")
end)

t.test("wrap stands before each timed step and no hook, with its placeholders filled in", function(box)
  box:write("note", 'echo "$1 ${W-bare}" >> seen')
  box:run [[
    trials: 1
    wrap: env W={{n}}-{{trial}}
    benchmarks:
      A:
        matrix: {n: ["a b"]}
        before: sh note hook
        methods:
          steps: {steps: [sh note first, "sh note second | cat"]}
          none: {run: sh note none, wrap: null}
  ]]
  t.same(box:read "seen", "hook bare\nfirst a b-1\nsecond a b-1\nhook bare\nnone bare\n")
  t.holds(box:tare({ "run", "--dry-run" }).stdout, "env 'W=a b-1' sh note first", "sh -c 'sh note second | cat'")
end)

t.test("variants can differ in their wrap, and the flag wins over them", function(box)
  local recipe = [[
    trials: 6
    variants: {near: {wrap: [env, COST=1]}, far: {wrap: [env, COST=2]}}
    metrics: {cost: {match: '(\d)', better: lower}}
    benchmarks: {A: {methods: {m: printenv COST}}}
  ]]
  t.same(box:run(recipe).comparisons[1].ratio, 2)
  t.same(box:run(recipe, { "--wrap", "env COST=3" }).comparisons[1].ratio, 1)
end)

t.test("wrap is a flag of time and an option of tare.run, and a resumed run keeps it", function(box)
  box:tare { "time", "--trials", "1", "--wrap", "env W=time", "echo $W >> seen" }
  t.holds(box:tare({ code = 2, "run", "--resume", "--wrap", "nice" }).stderr, "other wrap")
  box:write(
    "script.lua",
    [[require("tare").run({ benchmarks = { A = { methods = { m = "echo $W >> seen" } } } }, { trials = 1, wrap = { "env", "W=a b" } })]]
  )
  box:tare { "lua", "script.lua" }
  t.same(box:read "seen", "time\na b\n")
end)

t.test("a wrap that needs a shell is refused, and one that cannot start fails the trial", function(box)
  t.holds(box:refusal "wrap: cd build &&\nbenchmarks: {A: {methods: {m: x}}}", "tare.yaml:1:7", "needs a shell")
  local result = box:run("trials: 1\nwrap: [no-such-program]\nbenchmarks: {A: {methods: {m: 'true'}}}", { code = 1 })
  t.holds(result:case("A.m").message, "no-such-program")
end)

t.test("two instruments' readings under one name are never averaged", function(box)
  for name, value in pairs { first = 1, second = 100 } do
    local source = "return { after = function() return { metrics = { { name = 'x', value = %d } } } end }"
    box:write("instruments/" .. name .. ".lua", source:format(value))
  end
  local case = box:run("trials: 1\nmeasure: [first, second]\nbenchmarks: {A: {methods: {m: 'true'}}}"):case "A.m"
  t.same(case.metrics.x.values, { 100 })
  t.holds(case.warnings, "an instrument's x is left out")
end)

t.test("a misspelt member or a misshapen answer of an instrument is an error", function(box)
  local recipe = "trials: 1\nmeasure: mine\nbenchmarks: {A: {methods: {m: 'true'}}}"
  box:write("instruments/mine.lua", "return { disturbs_timings = true, after = function() end }")
  t.holds(box:refusal(recipe), 'did you mean "disturbs_timing"')
  for answer, message in pairs { ["nil, 'no meter'"] = "no meter", ["{ { name = 'x', value = 1 } }"] = "`metrics`" } do
    box:write("instruments/mine.lua", "return { after = function() return " .. answer .. " end }")
    t.holds(box:run(recipe, { code = 3 }):case("A.m").message, message)
  end
  local reports_error =
    "return { disturbs_timing = true, after = function() return { metrics = { { error = 'boom' } } } end }"
  box:write("instruments/mine.lua", reports_error)
  t.holds(box:run(recipe):case("A.m").warnings, "gave no readings: boom")
end)

t.test("stored runs with unlike wraps are compared with a warning", function(box)
  box:tare { "time", "true", "--trials", "1" }
  box:tare { "time", "true", "--trials", "1", "--wrap", "nice" }
  t.holds(box:result({ "compare", "latest~1", "latest" }).run.warnings, 'differ in `wrap`: "nice" against none')
end)

t.finish()
