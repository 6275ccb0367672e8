--- Duets. No test here depends on how fast the machine is: each change is a large one, or is no time at all.
local t = require "sandbox"

local function with_work(box) box:execute { "cp", t.built "work", "work" } end

local function warnings_of(result)
  local all = {}
  for _, case in ipairs(result.cases) do
    table.insert(all, table.concat(case.warnings, "\n"))
  end
  return table.concat(all, "\n")
end

t.test("the sides run at once on one CPU, each with its own log and folder, and step by step", function(box)
  local result = box:run [[
    trials: 2
    timeout: 30s
    compare: {by: side, duet: true}
    metrics: {cpus: {match: 'Cpus_allowed_list:\s*(\S+)', type: text}}
    benchmarks:
      A:
        matrix: {side: [a, b, c]}
        methods:
          m:
            steps:
              - echo {{side}} > {{output_dir}}/name; grep Cpus_allowed_list /proc/self/status
              - touch {{side}}{{trial}}; until [ -e a{{trial}} -a -e b{{trial}} -a -e c{{trial}} ]; do sleep 0.01; done
  ]]
  local cpu = result.cases[1].metrics.cpus.texts[1]
  assert(cpu:find "^%d+$", cpu)
  for _, case in ipairs(result.cases) do
    t.same({ case.status, case.metrics.cpus.texts, case.metrics.duet_time.n }, { "ok", { cpu, cpu }, 2 })
    t.same({ case.metrics.wall_time, case.metrics.user_time }, {})
    t.same(box:read(case.trials[2].files[1]), case.params.side .. "\n")
  end
end)

t.test("more work is worse, also under a rule that names the wall time, and joins no line of it", function(box)
  with_work(box)
  local commands = { "-n", "old", "-n", "new", "./work 5000 0", "./work 20000 0" }
  box:tare { "time", "--trials", 1, table.unpack(commands) }
  local flags = { "time", "--duet", "--metric", "wall_time", "--fail-on", "worse,missing", code = 4 }
  local result = box:result(table.move(commands, 1, #commands, #flags + 1, flags))
  t.same({ t.verdicts(result, { "metric" }), result.run.gate.missing }, { { duet_time = "worse" }, {} })
  local history = box:result { "history", "--metric", "wall_time" }
  t.same({ #history.lines, #history.lines[1].values }, { 2, 1 })

  box:sh "tare report -r json=out.json"
  t.same(t.verdicts(box:result { "import", "out.json", code = 4 }, { "metric" }), { duet_time = "worse" })
end)

t.test("waiting and several busy threads give no verdict, and no more pairs", function(box)
  with_work(box)
  local cases = {
    ["mostly waits"] = { "sleep 0.04", "sleep 0.08" },
    ["several busy threads"] = { "./work 45000 0", "./work 15000 0 & ./work 15000 0 & ./work 15000 0; wait" },
  }
  for reason, commands in pairs(cases) do
    local result = box:result { "time", "--duet", "--fail-on", "worse,missing", code = 4, table.unpack(commands) }
    t.same({ result.comparisons[1].verdict, #result.cases[1].trials }, { "inconclusive", 10 })
    t.holds(result.run.gate.gaps[1].reason, reason)
    t.holds(warnings_of(result), reason, "without a duet")
  end
end)

t.test("a long sleep that the treatment adds is worse, and a gate with nothing but waiting is an error", function(box)
  with_work(box)
  box:tare { "time", "--duet", "--fail-on", "worse", "./work 5000 0", "./work 5000 0; sleep 0.1", code = 4 }
  box:tare { "time", "--duet", "--fail-on", "worse", "sleep 0.03", "sleep 0.06", code = 3 }
end)

t.test("a loss of parallelism is not the same", function(box)
  with_work(box)
  local commands =
    { "./work 30000 0; ./work 7500 0 & ./work 7500 0; wait", "./work 30000 0; ./work 7500 0; ./work 7500 0" }
  local result = box:result { "time", "--duet", "--threshold", "50%", table.unpack(commands) }
  t.holds(result.run.gate.gaps[1].reason, "several busy threads")
end)

t.test("a method is judged without its set-up, with its children, and with the waiting that it adds", function(box)
  with_work(box)
  box:write(
    "job.py",
    [[
    import subprocess, time
    def spin(seconds):
        end = time.process_time() + seconds
        while time.process_time() < end: pass
    class Job:
        def setup(self): spin(0.06); time.sleep(0.03)
        def own(self, n): spin(0.002 * n)
        def child(self, n): subprocess.run(["./work", str(1000 * n), "0"], check=True)
        def naps(self, n): spin(0.06); time.sleep(0.005 * (n - 1))
  ]]
  )
  box:write(
    "job.lua",
    [[
    local function spin(seconds) local stop = os.clock() + seconds; while os.clock() < stop do end end
    return { setup = function() spin(0.06) end, own = function(_, b) spin(0.002 * b.vars.n) end }
  ]]
  )
  local result = box:run [[
    compare: {duet: true}
    variants: {old: {vars: {n: 1}}, new: {vars: {n: 5}}}
    benchmarks: {P: {python: job.Job}, L: {lua: job.lua}}
  ]]
  t.same(t.verdicts(result, { "case", "metric" }), {
    ["P.own duet_time"] = "worse",
    ["P.child duet_time"] = "worse",
    ["P.naps duet_time"] = "worse",
    ["L.own duet_time"] = "worse",
  })
  for _, id in ipairs { "P.own", "L.own" } do
    local case = result:case(id, "new")
    t.same({ case.trials[1].samples.duet_time.basis, case.metrics.method_time }, { "method" })
    assert(case.metrics.duet_time.median >= 0.01 and case.metrics.duet_time.median < 0.03, id)
  end
  t.holds(warnings_of(result), "the treatment waits longer", "under 50 ms")
end)

t.test("a benchmark's own time is never the same in a duet, and has a line of its own", function(box)
  local recipe = [[
    trials: 12
    variants: {old: {vars: {n: 10}}, new: {vars: {n: 20}}}
    metrics:
      steady: {match: 'steady=(\d+)', unit: ms, better: lower}
      rate: {match: 'rate=(\d+)', unit: items/s, better: lower}
      size: {match: 'size=(\d+)', unit: B, better: lower}
    compare: {metrics: [steady, rate, size]}
    benchmarks: {A: {methods: {m: "echo steady=5 rate={{n}} size=7"}}}
  ]]
  box:run(recipe)
  local result = box:run(recipe, { "--duet" })
  t.same(t.verdicts(result, { "metric" }), { rate = "worse", size = "same" })
  t.same(t.pluck(result.run.gate.gaps, "metric"), { "steady" })
  t.same(#box:result({ "history", "--metric", "steady" }).lines, 4)
  t.same(#box:result({ "history", "--metric", "size" }).lines, 2)
end)

local COUNTED = [[
  trials: 3
  retries: 1
  compare: {duet: true}
  variants: {old: {}, new: {}}
  benchmarks: {A: {methods: {m: "echo {{trial}} >> {{variant}}; %s"}}}
]]

t.test("all sides try again together", function(box)
  local result = box:run(COUNTED:format "[ {{variant}}{{trial}} != new2 -o -e tried ] || { touch tried; exit 1; }")
  t.same({ box:sh "xargs < old", box:sh "xargs < new", result.run.status }, { "1 2 2 3\n", "1 2 2 3\n", "ok" })
  t.same(result.comparisons[1].pairs, 3)
end)

t.test("a duet that was stored for one side alone is run again whole", function(box)
  box:run(COUNTED:format "true")
  box:sh [[python3 -c "import sqlite3; store = sqlite3.connect('ws/tare.db'); store.execute('PRAGMA foreign_keys = 1')
store.execute('DELETE FROM trial WHERE number = 3 AND \"case\" = 2'); store.commit()"]]
  local result = box:result { "run", "--resume" }
  t.same({ box:sh "xargs < old", box:sh "xargs < new", result.comparisons[1].pairs }, { "1 2 3 3\n", "1 2 3 3\n", 3 })
end)

t.test("bisect and --against take a duet", function(box)
  with_work(box)
  box:write("tare.yaml", 'benchmarks: {A: {methods: {m: "./work $(cat size) 0"}}}')
  box:sh [[git init -q .; printf 'ws\ncache\n' > .gitignore
    for step in 1 2 3; do [ $step = 1 ] && echo 5000 > size; [ $step = 2 ] && echo 20000 > size
      git add .; git commit -q --allow-empty -m "step $step"; done]]
  t.holds(box:sh "tare bisect --duet --good HEAD~2 | tail -n 1", "duet_time of A.m changed in", "step 2")
end)

t.test("what cannot be a duet is refused", function(box)
  t.holds(box:tare({ "time", "--duet", "true", code = 2 }).stderr, "--duet: this run has no sides")
  local methods = "benchmarks: {A: {compare: {by: method}, methods: {a: 'true', b: {run: 'true', %s}}}}"
  t.holds(box:refusal(methods:format "compare: {duet: true}"), "both or neither")
  t.holds(box:refusal(methods:format "checks: {wall_time: {max: 1s}}", "--duet"), "a duet has no wall_time")
end)

t.test("an inconclusive comparison suggests a duet only for trials that keep one CPU busy", function(box)
  local function report(user_time)
    local cases = {}
    for _, side in ipairs { "old", "new" } do
      local function sample(value) return { value = value, unit = "s", better = "lower" } end
      local samples = { wall_time = sample(0.2), user_time = sample(user_time), system_time = sample(0) }
      local pairing = { side = side, is_control = side == "old" }
      local trials = { { number = 1, status = "ok", samples = samples } }
      table.insert(cases, { id = "A.m", class = "A", method = "m", variant = side, pairing = pairing, trials = trials })
    end
    box:write("in.json", require("tare.json").encode { schema = 1, run = { name = "r" }, cases = cases })
    return box:sh "rm -rf ws; tare import in.json"
  end
  t.holds(report(0.19), "inconclusive", "`--duet`")
  assert(not report(0.02):find "duet" and not report(0.7):find "duet")
end)

t.finish()
