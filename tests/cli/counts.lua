--- The instruments `instructions` and `counters`.
local fs = require "tare.fs"
local system = require "tare.system"
local t = require "sandbox"

local function near(got, want, tolerance)
  assert(math.abs(got / want - 1) <= tolerance, ("got %s, want %s"):format(got, want))
end

--- This probe never offers a counter of instructions, so the test meets valgrind on any machine.
local WITHOUT_COUNTERS = ("hardware: {here: {kind: local, probe: %q}}\n"):format(t.built "probe_without_counters")
local WITH_COUNTERS = ("hardware: {here: {kind: local, probe: %q}}\n"):format(t.built "probe_with_counters")

local function test_valgrind(name, action)
  t.test(name, function(box)
    box:needs "valgrind"
    box:execute { "cp", t.built "work", t.built "stripped_work", "." }
    action(box)
  end)
end

local function count(result, id, variant) return result:case(id, variant).metrics.instructions.median end

test_valgrind("the count is right across fork, exec, shells and steps", function(box)
  local result = box:run(WITHOUT_COUNTERS .. [[
measure: instructions
trials: 1
benchmarks:
  A:
    methods:
      once: ./work 3000 0
      forks: ./work 3000 0 fork
      pipe: env -i ./work 3000 0 fork | ./work 3000 0
      steps: {steps: [./work 3000 0, ./work 3000 0]}
      hidden: ./stripped_work 3000 0 fork
]])
  local once = count(result, "A.once")
  near(count(result, "A.forks"), once, 0.03)
  near(count(result, "A.pipe"), 2 * once, 0.04)
  near(count(result, "A.steps"), 2 * once, 0.001)
  t.holds(result:case("A.once").metrics.instructions.basis, "valgrind 3.")
  t.same(result:case("A.once").trials[1].files, {})
  t.same(result:case("A.hidden").metrics.instructions, nil)
  t.holds(result:case("A.hidden").warnings[1], "gave no readings", "could not follow")
end)

local SIDES = WITHOUT_COUNTERS
  .. [[
measure: instructions
trials: 3
compare: {threshold: 0.5%%, fail_on: worse}
variants: {old: {vars: {n: 3000}}, new: {vars: {n: 3030}}}
benchmarks: {A: {after: "echo x >> {{variant}}", methods: {m: "%s"}}}
]]

test_valgrind("a command that repeats is counted twice, and one pair is a verdict", function(box)
  local result = box:run(SIDES:format "./work {{n}} 0", { code = 4 })
  t.same(t.verdicts(result, { "metric" }), { instructions = "worse", wall_time = "inconclusive" })
  t.same({ box:sh "wc -l < old", result:case("A.m", "old").metrics.wall_time.n }, { "5\n", 3 })
  near(count(result, "A.m", "new") / count(result, "A.m", "old"), 1.01, 0.001)

  box:sh "tare report -r json=out.json"
  t.same(t.verdicts(box:result { "import", "out.json", code = 4 }, { "metric" }).instructions, "worse")
end)

test_valgrind(
  "an exact count ends the trials early and meets a check, unless the trial's number changes it",
  function(box)
    local recipe = SIDES:gsub("trials: 3", "checks: {instructions: {max: 1e9}}")
    local result = box:run(recipe:format "./work {{n}} 0", { "--metric", "instructions", code = 4 })
    t.same({ result.run.status, #result.cases[1].trials }, { "ok", 10 })
    result = box:run(SIDES:format "./work {{trial}}00 0", { "--trials", 2 })
    t.same(t.verdicts(result, { "metric" }).instructions, "inconclusive")
  end
)

test_valgrind("a count that fails is given up, and is not compared", function(box)
  local result = box:run(SIDES:format "./stripped_work 1 0 fork", { "--fail-on", "missing", code = 4 })
  t.same({ box:sh "wc -l < old", result.run.gate.gaps[1].metric }, { "5\n", "instructions" })
end)

test_valgrind("a command that does not repeat is counted in every trial, and is tested like a time", function(box)
  box:sh "touch old new"
  local result = box:run(SIDES:format "./work $(wc -l < {{variant}})00 0")
  t.same(t.verdicts(result, { "metric" }).instructions, "inconclusive")
  t.same(result:case("A.m", "new").metrics.instructions.n, 3)
end)

test_valgrind("a method's count leaves out the start and the set-up, and has its children", function(box)
  box:write(
    "job.py",
    [[
    import subprocess
    class Job:
        def setup(self): subprocess.run(["./work", "3000", "0"])
        def child(self): subprocess.run(["./work", "3000", "0"])
  ]]
  )
  box:write("job.lua", "return { setup = function() for _ = 1, 1e5 do end end, empty = function() end }")
  local classes = { "P: {python: job.Job}", "A: {methods: {m: ./work 3000 0}}" }
  -- Valgrind cannot run a program that has AddressSanitizer in it.
  if os.getenv "TARE_SANITIZE" == "" then table.insert(classes, "L: {lua: job.lua}") end
  local recipe = "measure: instructions\ntrials: 1\nbenchmarks: {" .. table.concat(classes, ", ") .. "}"
  local result = box:run(WITHOUT_COUNTERS .. recipe)
  near(count(result, "P.child"), count(result, "A.m"), 0.05)
  if classes[3] then assert(count(result, "L.empty") < 1e5) end
end)

t.test("counts by unlike tools have lines of their own, and are not compared", function(box)
  box:write(
    "instruments/tool.lua",
    [[
    return { after = function(_, trial)
      local record = { name = "n", value = trial.vars.n, better = "lower", basis = trial.vars.tool, exact = true }
      return { metrics = { record } }
    end }
  ]]
  )
  local recipe = "measure: tool\ntrials: 1\nvars: {n: 100, tool: one}\nbenchmarks: {A: {methods: {m: 'true'}}}"
  box:run(recipe, { "--label", "at=first" })
  local held = { "--baseline", "at=first", "--metric", "n", "--fail-on", "worse,missing", "--set", "n=103", code = 4 }
  t.same(t.verdicts(box:run(recipe, held), { "metric" }), { n = "worse" })
  local other = box:run(recipe, { "--set", "tool=two", code = 4, table.unpack(held) })
  t.same({ other.comparisons, other.run.gate.missing }, { {}, { "A.m" } })
  t.holds(table.concat(other.run.warnings), 'by "one" cannot be held against "two"')
  t.same(t.pluck(box:result({ "history", "--metric", "n" }).lines, "basis"), { "one", "two" })
  t.holds(box:sh "tare history", "n (two)")
end)

t.test("the CPU's counters are read in the timed attempt, over the tree or the method", function(box)
  t.needs("perf_event_open", "[ $(id -u) = 0 -o $(cat /proc/sys/kernel/perf_event_paranoid) -le 2 ]")
  box:execute { "cp", t.built "work", "." }
  box:write(
    "job.lua",
    [[
    local function spin(seconds) local stop = os.clock() + seconds; while os.clock() < stop do end end
    return { setup = function() spin(0.3) end, m = function() spin(0.02) end }
  ]]
  )
  local result = box:run(WITH_COUNTERS .. [[
measure: [instructions, counters]
trials: 1
benchmarks:
  A: {methods: {m: "echo x >> ran; ./work 20000 0 fork; ./work 20000 0"}}
  L: {lua: job.lua}
]])
  local metrics = result:case("A.m").metrics
  assert(metrics.instructions.median / 1e9 > 0.8 * (metrics.user_time.median + metrics.system_time.median))
  t.holds(metrics.cycles.basis, "counter")
  t.same({ box:read "ran", metrics.cache_misses }, { "x\n" })
  t.holds(result:case("A.m").warnings[1], "no counter for cache_misses")
  assert(count(result, "L.m") > 0.015e9 and count(result, "L.m") < 0.25e9)
end)

t.test("page faults and context switches need no counter", function(box)
  local result = box:run(WITHOUT_COUNTERS .. [[
measure: counters
trials: 1
benchmarks: {A: {methods: {m: "sleep 0.001; sleep 0.001; dd if=/dev/zero of=/dev/null bs=1M count=1"}}}
]])
  local metrics = result.cases[1].metrics
  assert(metrics.page_faults.median > 256 and metrics.context_switches.median >= 2)
  t.same({ metrics.cycles, metrics.branch_misses }, {})
end)

t.test("without a counter or valgrind, the run is refused before it begins", function(box)
  if system.counters().instructions then
    return t.same(box:result({ "time", "--measure", "instructions", "true" }).run.status, "ok")
  end
  assert(fs.mkdir(box:path "bin"))
  box.env.PATH = box:path "bin"
  t.holds(box:tare({ "time", "--measure", "instructions", "/bin/true", code = 2 }).stderr, "apt install valgrind")
end)

t.finish()
