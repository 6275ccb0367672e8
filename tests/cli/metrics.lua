--- Metrics from every source, and checks on them.
local t = require "sandbox"

local function method(box, settings, code)
  return box:run("trials: 1\nbenchmarks: {A: {methods: {m: {" .. settings .. "}}}}", { code = code }).cases[1]
end

t.test("skip and reduce", function(box)
  box:write("log", "v=nan\nv=4\r\27[1mv=\27[0m1\r\nnoise \0\255 v=3\nv=2e0")
  for how, want in pairs {
    mean = 2.5,
    median = 2.5,
    min = 1,
    max = 4,
    sum = 10,
    first = 4,
    last = 2,
    count = 4,
    p25 = 1.75,
  } do
    local case = method(box, [[run: cat log, metrics: {v: {match: 'v=(\S+)', skip: 1, reduce: ]] .. how .. "}}")
    t.same(case.trials[1].samples.v, { value = want, series = { 4, 1, 3, 2 } })
  end
end)

t.test("a metric that is missing or is no number fails the trial", function(box)
  local v = [[metrics: {v: {match: 'v=(\S+)']]
  t.holds(method(box, "run: echo w=1, " .. v .. "}}", 1).message, "v: no line of the output matches")
  t.holds(method(box, "run: echo v=1, " .. v .. ", skip: 1}}", 1).message, "skip leaves none")
  for _, text in ipairs { "nan", "inf", "1e999", "0x10", "12abc" } do
    t.holds(
      method(box, "run: 'echo v=1; echo v=" .. text .. "', " .. v .. ", optional: true}}", 1).message,
      text,
      "line 2"
    )
  end
  t.same(method(box, "run: echo, " .. v .. ", optional: true}}").metrics.v, nil)
  t.same(method(box, "run: echo, " .. v .. ", optional: true, reduce: count}}").metrics.v.values, { 0 })
  t.holds(method(box, "run: echo " .. ("a"):rep(50) .. "b, metrics: {v: {match: '^(a+)+$'}}", 1).message, "gave up")
end)

t.test("json, from a file or from lines of output", function(box)
  box:write(
    "doc",
    '{"latency_ms": {"p99": 12.5, "p99.9": 20}, "runs": [{"t": 1}, {"t": 5}], "state": "good", "n": NaN}'
  )
  local metrics = method(
    box,
    [[run: "cp doc {{output_dir}}/d", metrics: {
    a: &d {file: "{{output_dir}}/d", json: latency_ms.p99}, b: {<<: *d, json: latency_ms.p99.9}, c: {<<: *d, json: "runs[1].t"},
    d: {<<: *d, json: runs.*.t}, e: {<<: *d, json: state, type: text}}]]
  ).metrics
  t.same(
    { metrics.a.mean, metrics.b.mean, metrics.c.mean, metrics.d.mean, metrics.e.texts },
    { 12.5, 20, 5, 3, { "good" } }
  )
  box:write("lines", 'starting\n{"t": 2}\n{"u": 0}\n{"t": 4}\n')
  t.same(method(box, "run: cat lines, metrics: {t: {json: t}}").trials[1].samples.t.series, { 2, 4 })
  t.holds(method(box, "run: cat doc, metrics: {t: {json: latency.p99}}", 1).message, "no value")
  t.holds(method(box, "run: cat doc, metrics: {t: {json: n}}", 1).message, "not a finite number")
  t.holds(method(box, "run: head -c 20 doc, metrics: {t: {json: n}}", 1).message, "not one JSON document")
end)

t.test("a file left by an earlier trial is not read again", function(box)
  local result = box:run(
    [[
    trials: 3
    metrics: {v: {file: out, match: '(\d+)'}}
    benchmarks:
      Stale: {methods: {m: 'sleep 0.02; [ {{trial}} = 2 ] || echo 5 > out'}}
      Cleared: {methods: {m: {run: echo 6 > out, after: rm out}}}
      Late: {methods: {m: {run: "true", after: echo 7 > out}}}
      Fixed: {setup: echo 8 > out, methods: {m: "true"}}
  ]],
    { code = 1 }
  )
  t.holds(result.cases[1].message, "did not write", "trial 2")
  t.same(
    { result:values("Stale.m", "v"), result:values("Cleared.m", "v"), result:values("Late.m", "v") },
    { { 5, 5 }, { 6, 6, 6 }, { 7, 7, 7 } }
  )
  t.holds(result:case("Fixed.m").warnings, "no trial wrote it")
end)

t.test("only a trial's own part of a file that grows is read", function(box)
  local case =
    method(box, [[trials: 2, warmup: 1, run: "echo {{trial}}0 >> log", metrics: {v: {file: log, match: '(\d+)'}}]])
  t.same(case.metrics.v.values, { 10, 20 })
  t.holds(case.warnings, "appended")
end)

t.test("standard error cannot break into a line of standard output", function(box)
  box:write("mixed", [[printf '{"a":\n1, "loss 2'; echo 026-01-31 done >&2; printf '": 0}']])
  local case = method(box, [[run: sh mixed, metrics: {v: {match: 'loss (\d+)'}, a: {json: a}}]])
  t.same({ case.metrics.v.values, case.metrics.a.values }, { { 2 }, { 1 } })
  t.holds(box:read(case.trials[1].log), '"loss 2": 0}\n026-01-31 done\n')
end)

t.test("a child counts only from its parent's last attempt, and fails by its own expression", function(box)
  box:write(
    "bench",
    [[
    say() { echo '{"name": "v", "value": '$2', "case": "'$1'", "maximum": 1}' >> "$TARE_METRICS"; }
    [ -e tried ] || { touch tried; say gone 999; exit 1; }
    say zero 0; say four 4
  ]]
  )
  local result = box:run(
    "trials: 1\nretries: 1\nbenchmarks: {A: {methods: {m: sh bench}, metrics: {r: {expr: 8 / v}}}}",
    { code = 1 }
  )
  t.same(
    { result:all "status", result.cases[2].metrics, result:values("A.m/four", "r") },
    { { "ok", "skipped", "failed", "ok" }, {}, { 2 } }
  )
  t.holds(result.cases[1].warnings, '"maximum"')
end)

t.test("a gap is never passed over in silence", function(box)
  box:write("doc", '{"loss": [3, 1, null]}')
  t.holds(method(box, "run: cat doc, metrics: {v: {json: loss, reduce: last}}", 1).message, "null")
  local once =
    [[trials: 2, run: "test {{trial}} = 2 || echo 1", metrics: {v: {match: '(1)', optional: true}}, checks: {v: {max: 2}}]]
  t.holds(method(box, once, 1).message, "some trials have no v")
  t.same(
    method(box, "run: 'true', vars: {n: 5, x: 1.0}, metrics: {b: {expr: n * 2}, n: {expr: x == 1 and 100}}").metrics.b.mean,
    200
  )
end)

t.test("expressions use metrics, parameters, vars and one another", function(box)
  local case = method(
    box,
    [[run: echo 6, matrix: {n: [4]}, vars: {big: 10000000000}, metrics: {
    later: {expr: share * 2}, v: {match: '(\d)'}, share: {expr: v / params.n}, huge: {expr: vars.big * vars.big},
    root: {expr: "math.sqrt(params.n > 3 and 9 or 0)"}}]]
  )
  t.same(
    { case.metrics.later.mean, case.metrics.share.mean, case.metrics.huge.mean, case.metrics.root.mean },
    { 3, 1.5, 1e20, 3 }
  )
  t.holds(method(box, "run: 'true', metrics: {x: {expr: 1 / 0}}", 1).message, "not a finite number")
  t.holds(method(box, "run: 'true', metrics: {x: {expr: walltime}}", 1).message, 'no metric "walltime"')
  t.holds(
    method(box, "run: 'true', metrics: {x: {expr: '(function() while true do end end)()'}}", 1).message,
    "does not end"
  )
end)

t.test("records in $TARE_METRICS: series, units, text and bounds", function(box)
  box:write(
    "records",
    [[
    {"name": "t", "value": 900, "unit": "us", "step": 10}
    {"name": "t", "value": 1.1, "unit": "ms", "step": 20}

    {"name": "state", "text": "pass"}
    {"name": "lost", "value": NaN}
    {"name": "qps", "value": "8", "better": "higher", "min": 9}
  ]]
  )
  local case = method(box, [[run: 'cat records >> "$TARE_METRICS"', metrics: {t: {unit: ms, reduce: max}}]], 1)
  t.same(case.trials[1].samples.t, { value = 1.1, series = { 0.9, 1.1 }, steps = { 10, 20 } })
  t.same(
    { case.metrics.state.texts, case.metrics.qps.values, case.metrics.qps.better, case.metrics.lost.values },
    { { "pass" }, { 8 }, "higher", {} }
  )
  t.holds(case.message, "qps", "below the minimum of 9")
  t.holds(case.warnings, "lost", "not a finite number")
  for line, cause in pairs {
    ["{name: 1}"] = "not JSON",
    ['{"name": "a", "vlaue": 1}'] = 'no "value"',
    ['{"name": "a", "value": "fast"}'] = "must be a number",
    ['{"name": "wall_time", "value": 1}'] = "built in",
    ['{"name": "t", "value": 1, "unit": "B"}'] = "cannot be converted",
  } do
    box:write("records", '{"name": "t", "value": 1, "unit": "s"}\n' .. line)
    t.holds(method(box, [[run: 'cat records >> "$TARE_METRICS"']], 1).message, "$TARE_METRICS, line 2", cause)
  end
end)

t.test("children have one value for each trial, even of a parent that then fails", function(box)
  box:write(
    "bench",
    [[
    for v in 1 3; do echo '{"name": "ts", "value": '$1$v', "case": "pp", "params": {"quant": "Q4"}}'; done >> "$TARE_METRICS"
    [ $1 = 2 ] && exit 1
    echo '{"name": "ts", "value": 99, "case": "tg"}' >> "$TARE_METRICS"
  ]]
  )
  local result = box:run(
    [[
    trials: 2
    retries: 1
    benchmarks:
      L: {matrix: {n: [1]}, methods: {b: "sh bench {{trial}}"}, metrics: {half: {expr: ts / 2}}, checks: {ts: {max: 50}}}
  ]],
    { code = 1 }
  )
  t.same(
    { result:all "id", result:all "status" },
    { { "L.b[n=1]", "L.b/pp[n=1,quant=Q4]", "L.b/tg[n=1]" }, { "failed", "ok", "failed" } }
  )
  local child = result.cases[2]
  t.same(
    { child.parent, child.metrics.ts.values, child.metrics.ts.n, child.metrics.half.values },
    { "L.b[n=1]", { 12, 22 }, 2, { 6, 11 } }
  )
end)

t.test("checks fail the case and keep its values; warn only warns", function(box)
  local result = box:run(
    [[
    trials: 3
    benchmarks:
      A:
        metrics: {v: {match: '(\d)', unit: ms}, word: {match: '([a-z]+)', type: text}}
        methods:
          edge: {run: &say "echo {{trial}} pass", checks: {v: {min: 1, max: 3000us}, word: {in: [pass, skip]}}}
          over: {run: *say, checks: {v: {max: 2}}}
          typical: {run: *say, checks: {v: {max: 2, of: median}}}
          word: {run: *say, checks: {word: {in: [fine]}}}
          missing: {run: *say, checks: {vv: {max: 9}}}
          warned: {run: *say, warn: {v: {max: 2}, peak_memory: {max: 1GiB}}}
  ]],
    { code = 1 }
  )
  t.same(result:all "status", { "ok", "failed", "ok", "failed", "failed", "ok" })
  t.same({ result:values("A.over", "v"), result.run.status }, { { 1, 2, 3 }, "failed" })
  t.holds(result:case("A.over").message, "v in trial 3 is 3.000 ms, above the maximum of 2.000 ms")
  t.holds(result:case("A.missing").message, '"vv"')
  t.holds(result:case("A.warned").warnings, "above the maximum")
end)

t.test("a figure that should not be trusted gets a warning", function(box)
  local function warnings(values)
    box:write("values", values:gsub(" ", "\n"))
    return method(box, [[trials: 6, run: "sed -n {{trial}}p values", metrics: {t: {match: '(\d+)', unit: ms}}]]).warnings
  end
  local function about_t(lines) return (table.concat(lines, "\n"):gsub("wall_time[^\n]*\n?", "")) end
  t.same(about_t(warnings "100 101 99 100 102 98"), "")
  t.holds(warnings "300 101 99 100 102 98", "t: the first trial was much slower")
  t.lacks(about_t(warnings "300 101 99 100 102 98"), "spread")
  t.holds(warnings "100 200 50 100 300 98", "t: the spread is large")
  t.holds(method(box, "trials: 20, run: 'true'").warnings, "near the cost of starting a process")
  t.holds(method(box, [[run: 'echo 1; echo 2 > /dev/stderr', metrics: {v: {match: '(\d)'}}]]).warnings, "/dev/stderr")
end)

t.test("a file that `before` empties is read whole, though it starts as it did", function(box)
  box:write("out", "v=1\n")
  local result = box:run [[
    trials: 1
    benchmarks: {A: {before: ': > out', methods: {m: {run: 'printf "v=1\nv=3\n" >> out', metrics: {v: {match: 'v=(.)', file: out}}}}}}
  ]]
  t.same(result:values("A.m", "v"), { 2 })
end)

t.finish()
