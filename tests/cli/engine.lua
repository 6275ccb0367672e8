--- The order of trials and hooks, and what known trouble does.
local t = require "sandbox"

t.test("hooks surround warm-ups and trials, in cases or in rounds", function(box)
  local recipe = [[
    trials: 2
    benchmarks:
      A:
        setup: {steps: ["printf S >> order", {run: "printf s >> order", host: true}]}
        teardown: printf T >> order
        methods:
          a: {run: "printf a{{trial}} >> order", warmup: 1, before: "printf '(' >> order", after: "printf ')' >> order"}
          b: {run: "printf b{{trial}} >> order", trials: 1}
      C: {setup: printf U >> order, teardown: printf V >> order, methods: {c: "printf c{{trial}} >> order"}}
  ]]
  box:run(recipe)
  t.same(box:sh "cat order; rm order", "Ss(a0)(a1)(a2)b1TUc1c2V")
  box:run(recipe .. "  order: rounds")
  t.same(box:read "order", "Ss(a0)(a1)b1Uc1(a2)Tc2V")
end)

t.test("steps add up, stop at a failure, and share the time-out", function(box)
  local result = box:run(
    [[
    trials: 1
    benchmarks:
      A:
        methods:
          both: {steps: [sleep 0.1, [sleep, 0.1] ]}
          broken: {steps: ["false", touch ran]}
          slow: {steps: [sleep 0.3, sleep 0.3], timeout: 0.5}
  ]],
    { code = 1 }
  )
  t.same({ result:all "status", box:has "ran" }, { { "ok", "failed", "timeout" }, false })
  assert(result:values("A.both", "wall_time")[1] >= 0.2)
  t.holds(result:case("A.broken").message, "step 1: exited with code 1")
end)

t.test("a failing hook fails its trial or its class, and clean-up still runs", function(box)
  local result = box:run(
    [[
    trials: 1
    benchmarks:
      Setup: {setup: echo no data; exit 4, teardown: touch torn, methods: {m: touch ran}}
      Before: {before: echo not ready; false, after: touch cleaned, methods: {m: touch ran}}
      After: {after: "false", methods: {m: "true"}}
      Teardown: {teardown: "false", methods: {m: "true"}}
      Fine: {methods: {m: "true"}}
  ]],
    { code = 3 }
  )
  t.same(result:all "status", { "error", "failed", "failed", "error", "ok" })
  t.same(
    { box:has "ran", box:has "torn", box:has "cleaned", #result:values("Teardown.m", "wall_time") },
    { false, true, true, 1 }
  )
  t.holds(
    box:tare({ "report" }).stdout,
    "setup: exited with code 4",
    "no data",
    "before: exited with code 1",
    "not ready"
  )
end)

t.test("what setup starts lives, unmeasured, until teardown", function(box)
  local result = box:run([[
    trials: 2
    benchmarks:
      A:
        setup: setsid sh -c 'echo $$ > daemon; while :; do :; done' & until [ -s daemon ]; do sleep 0.01; done
        teardown: kill -0 $(cat daemon)
        methods: {m: 'sleep 0.3; kill -0 $(cat daemon)'}
  ]])
  assert(result.cases[1].metrics.user_time.max < 0.1 and not box:is_alive "daemon")
end)

t.test("every attempt is on record, and only the last counts", function(box)
  local result = box:run(
    [[
    trials: 2
    retries: 2
    benchmarks: {A: {methods: {flaky: 'echo >> tries; [ $(wc -l < tries) -gt 2 ]', hopeless: "false"}}}
  ]],
    { code = 1 }
  )
  local flaky = result.cases[1]
  t.same({ t.pluck(flaky.trials, "number"), t.pluck(flaky.trials, "attempt") }, { { 1, 1, 1, 2 }, { 1, 2, 3, 1 } })
  t.same({ result:all "status", flaky.metrics.wall_time.n, #result.cases[2].trials }, { { "ok", "failed" }, 2, 6 })
end)

t.test("expect and gate", function(box)
  local recipe = [[
    trials: 1
    benchmarks:
      A: {methods: {known: {run: "false", expect: fail}, loose: {run: "false", gate: false}, mended: {run: "true", expect: fail}}}
  ]]
  t.same(box:run(recipe, { code = 1 }):all "status", { "ok", "failed", "failed" })
  t.same(box:run(recipe, { "--exclude", "A.mended", "--fail-fast" }).run.status, "ok")
end)

t.test("only a command that fails every time meets `expect: fail`", function(box)
  local result = box:run(
    [[
    trials: 2
    expect: fail
    benchmarks: {A: {methods: {flaky: "test {{trial}} = 1", absent: ./nowhere, hook: {run: "false", before: "false"}}}}
  ]],
    { code = 1 }
  )
  t.same(result:all "status", { "failed", "failed", "failed" })
end)

t.test("b:time is not misled by a slow first call", function(box)
  box:write(
    "c.lua",
    [[return { m = function(_, b)
    local cache
    b:time("t", function() cache = cache or require("tare.process").sleep(0.15) end)
  end }]]
  )
  assert(box:run("trials: 1\nbenchmarks: {C: {lua: c.lua}}"):values("C.m", "t")[1] < 0.001)
end)

t.test("many classes in rounds need few descriptors", function(box)
  local lines = { "trials: 2", "order: rounds", "setup: 'true'", "benchmarks:" }
  for i = 1, 40 do
    lines[#lines + 1] = ("  C%d: {methods: {m: 'true'}}"):format(i)
  end
  box:write("tare.yaml", table.concat(lines, "\n"))
  t.holds(box:sh "ulimit -n 50; tare run", "40 cases, 80 trials")
end)

t.test("--fail-fast stops at a failed trial or check", function(box)
  for _, bad in ipairs { '"false"', '{run: "true", checks: {wall_time: {min: 9}}}' } do
    local recipe = "trials: 2\nbenchmarks: {A: {teardown: echo >> torn, methods: {bad: "
      .. bad
      .. ", later: touch ran}}}"
    t.same(box:run(recipe, { "--fail-fast", code = 1 }):all "status", { "failed", "skipped" })
  end
  t.same({ box:has "ran", box:read "torn" }, { false, "\n\n" })
end)

t.test("cooldown passes between trials", function(box)
  box:run "trials: 2\ncooldown: 200ms\nbenchmarks: {A: {methods: {m: date +%s.%N >> times}}}"
  local first, second = box:read("times"):match("(%S+)%s+(%S+)")
  assert(second - first >= 0.2)
end)

t.test("each trial has a fresh folder and its own log", function(box)
  local result = box:run([[
    trials: 3
    benchmarks:
      A:
        methods:
          m: 'cd "$TARE_OUTPUT_DIR" && [ -z "$(ls -A)" ] && { [ {{trial}} = 2 ] || { mkdir d; echo {{trial}} | tee d/f; }; }'
          quiet: {run: echo v=1, output: discard, metrics: {v: {match: 'v=(\d)'}}}
  ]])
  local trials = result.cases[1].trials
  t.same(
    { box:read(trials[1].files[1]), trials[2].files, trials[2].log, box:read(trials[3].log) },
    { "1\n", {}, nil, "3\n" }
  )
  t.same({ result.cases[2].trials[1].log, result:values("A.quiet", "v") }, { nil, { 1, 1, 1 } })
  t.same(box:tare({ "logs", "A.m" }).stdout, "==> A.m, trial 1: ok <==\n1\n==> A.m, trial 3: ok <==\n3\n")
  t.holds(box:tare({ "logs", "latest", "A.n", code = 2 }).stderr, '"A.m"?')
end)

t.test("Lua methods are discovered, isolated and timed", function(box)
  box:write(
    "class.lua",
    [[
    print("loading")
    local Base = { inherited = function() end }
    local C = setmetatable({ _helper = function() end, size = 3 }, { __index = Base })
    function C:setup() self.ready = 1 end
    function C:teardown() io.open("torn", "a"):write("."):close() end
    function C:count(b) CALLS = (CALLS or 0) + self.ready; b:metric("calls", CALLS * b.params.n); b:metric("v", "v" .. b.vars.v) end
    function C:broken() error("no luck") end
    function C:nap(b) b:time("nap", function() require("tare.process").sleep(0.002) end, { seconds = 0.02 }) end
    return C
  ]]
  )
  local result = box:run(
    "trials: 2\nvars: {v: 3.10}\nbenchmarks: {C: {lua: class.lua, matrix: {n: [5]}, methods: {nap: {trials: 1}}}}",
    { code = 1 }
  )
  t.same(
    { result:all "method", result:all "status" },
    { { "broken", "count", "inherited", "nap" }, { "failed", "ok", "ok", "ok" } }
  )
  local count, nap = result.cases[2].metrics, result.cases[4].metrics
  t.same(
    { count.calls.values, count.v.texts[1], nap.nap.n, nap.nap.unit, #box:read "torn" },
    { { 5, 5 }, "v3.10", 1, "s", 7 }
  )
  assert(count.method_time.max < count.wall_time.min and nap.nap.mean >= 0.002 and nap.nap.mean < nap.method_time.mean)
  t.holds(box:tare({ "logs", "C.broken" }).stdout, "class.lua:7: no luck")
  t.holds(result.cases[1].message, "class.lua:7: no luck")
  t.holds(box:refusal "benchmarks: {C: {lua: class.lua, methods: {npa: {trials: 1}}}}", '"nap"?')
  box:write("class.lua", "return {")
  t.holds(box:refusal "benchmarks: {C: {lua: class.lua}}", "class.lua:1")
end)

t.test("a user's suite makes a class", function(box)
  box:write(
    "suites/echo.lua",
    'return { expand = function(with) return { methods = { [with.word] = "echo " .. with.word } } end }'
  )
  t.same(box:run("trials: 1\nbenchmarks: {A: {suite: echo, with: {word: hi}}}"):all "id", { "A.hi" })
end)

t.finish()
