--- Series with steps: checks against a golden run, `reach`, several reductions, and series that turn NaN.
local t = require "sandbox"

--- The job prints the losses that the file `losses` holds, at steps 10, 20 and so on.
local function training(box, settings)
  box:write(
    "train",
    [[step=0; for loss in $(cat losses); do step=$((step + 10))
      [ $loss = - ] || echo "step $step loss $loss took $((step * 2)) s"; done]]
  )
  return [[
trials: 1
metrics:
  loss: {match: 'step (?<step>\d+) loss (?<value>\S+)', reduce: last, better: lower}
  elapsed: {match: 'step (?<step>\d+) .* took (?<value>\d+)', unit: s, reduce: last}
benchmarks:
  Net:
    methods: {train: sh train}
    ]] .. settings
end

local function record(box, check, losses)
  box:write("losses", losses or "4 2 1 0.5")
  box:run(training(box, ("checks: {loss: %s}"):format(check)), { "--no-golden", "--label", "golden=1" })
end

local function message_with(box, losses, code)
  box:write("losses", losses)
  return box:result({ "run", code = code }).cases[1].message
end

t.test("a curve is held to its golden run at every step, and a failure names the first bad one", function(box)
  record(box, "{against: golden=1, within: 5%}")
  t.same(message_with(box, "4.2 1.9 1 0.5 0.1"), nil)
  t.holds(message_with(box, "4 2 12.3 0.1", 1), "loss at step 30 is 12.3", "golden=1 has 1", "±5%")
  t.holds(message_with(box, "4 - 1 0.5", 1), "no value at step 20")
  t.holds(message_with(box, "4 2", 1), "no value at step 30")
  t.holds(message_with(box, "4 nan 1 0.5", 1), "loss")
end)

t.test("a trial that fails for another reason still shows where its curve left the band", function(box)
  record(box, "{against: golden=1, within: 5%}")
  box:write("tare.yaml", box:read "tare.yaml" .. "\n    metrics: {steps_to: {reach: {loss: {max: 1}}}}")
  box:write("losses", "4 9 8 7")
  local case = box:result({ "run", "-r", "html=page.html", code = 1 }).cases[1]
  t.holds(case.message, "never reaches")
  t.holds(case.warnings[1], "loss at step 20 is 9")
  t.holds(box:read "page.html", "Golden curves")
end)

t.test("a bound may be absolute or one-sided", function(box)
  record(box, "{against: golden=1, within: 0.25}")
  t.same(message_with(box, "4.25 2 1 0.25"), nil)
  t.holds(message_with(box, "4.26 2 1 0.5", 1), "step 10")
  record(box, "{against: golden=1, max: +10%}")
  t.same(message_with(box, "1 1 1.1 0"), nil)
  t.holds(message_with(box, "1 1 1.11 0", 1), "step 30")
end)

t.test(
  "a golden run may be a file, and a result keeps its status when that has changed or it is exported",
  function(box)
    box:write("losses", "4 2 1")
    box:write("tare.yaml", training(box, "checks: {loss: {against: golden.json, within: 1%}}"))
    t.holds(box:tare({ "run", code = 2 }).stderr, "tare.yaml:8:", "--no-golden -r json=golden.json")
    t.same(box:has "ws/runs", false)
    box:tare { "run", "--no-golden", "-r", "json=golden.json" }
    box:write("losses", "4 3 1")
    box:tare { "run", "-r", "json=bad.json", "-r", "html=page.html", code = 1 }
    t.holds(box:read "page.html", "Golden curves", "step 20", "The band is what the check allows")
    box:sh "cp bad.json golden.json"
    t.same(box:result({ "report" }):all "status", { "failed" })
    local imported = box:result({ "import", "bad.json", "--workspace", "other", code = 1 }).cases[1]
    t.same({ imported.status, imported.golden.loss.series }, { "failed", { 4, 2, 1 } })
    t.holds(box:tare({ "report", "--workspace", "other", "-r", "html" }).stdout, "Golden curves", "step 20")
  end
)

t.test("a golden run that lacks a case is refused before anything runs", function(box)
  record(box, "{against: golden=1, within: 5%}")
  local wider = training(box, "matrix: {width: [1]}\n    checks: {loss: {against: golden=1, within: 5%}}")
  t.holds(box:refusal(wider), "tare.yaml:9:", "no case Net.train[width=1]")
  local stepless = box:read("tare.yaml"):gsub("matrix: [^\n]*", "metrics: {loss: {match: 'loss (\\S+)'}}")
  t.holds(box:refusal(stepless), "has no steps")
end)

t.test("each device, variant and child is held to its own golden figure, and a lost child fails", function(box)
  box:add_boards()
  box:write(
    "job",
    [[for child in $(cat children); do
      echo "{\"name\": \"score\", \"value\": $1$2$(cat digit), \"case\": \"$child\"}" >> "$TARE_METRICS"; done]]
  )
  box:write("children", "a b")
  box:write("digit", "0")
  local recipe = [[
    trials: 1
    hardware: {boards: {names: ["1", "2"]}}
    variants: {old: {vars: {n: 1}}, new: {vars: {n: 2}}}
    checks: {score: {against: golden=1, within: 1}}
    benchmarks: {A: {methods: {m: "sh job {{n}} {{device}}"}}}
  ]]
  box:run(recipe, { "--no-golden", "--label", "golden=1" })
  box:write("digit", "1")
  t.same(box:result({ "run" }).run.status, "ok")
  box:write("digit", "2")
  t.holds(box:result({ "run", code = 1 }):case("A.m/b", "new").message, "score is 212", "has 210")
  box:write("digit", "0")
  box:write("children", "a")
  t.holds(box:result({ "run", code = 1 }):case("A.m").message, "which this run lacks")
end)

t.test("`reach` gives the first step inside a bound, or another series at that step", function(box)
  box:write("losses", "4 1.5 3 1")
  local recipe = training(
    box,
    [[metrics:
      steps_to: {reach: {loss: {max: 2}}}
      time_to: {reach: {loss: {max: 2}}, value: elapsed}
      span: {expr: "steps.loss[#series.loss] - steps.loss[1]"}]]
  )
  local metrics = box:run(recipe).cases[1].metrics
  t.same({ metrics.steps_to.mean, metrics.time_to.mean, metrics.time_to.unit, metrics.span.mean }, { 20, 40, "s", 30 })
  t.holds(message_with(box, "4 3", 1), "loss never reaches its target")
  t.holds(box:refusal(training(box, "metrics: {x: {reach: {wall_time: {max: 2}}}}")), "tare.yaml:8:", "has no steps")
end)

t.test("one series gives a metric for each reduction", function(box)
  local metrics = box:run([[
    trials: 1
    metrics: {ttft: {match: '(\d+)', unit: ms, reduce: [p50, max]}}
    checks: {ttft_max: {max: 9ms}}
    benchmarks: {A: {methods: {m: seq 9}}}
  ]]).cases[1].metrics
  t.same({ metrics.ttft_p50.mean, metrics.ttft_max.mean, metrics.ttft_max.unit, metrics.ttft }, { 5, 9, "ms" })
end)

t.test("a series that turns NaN leads the report, and fails under a check or a comparison", function(box)
  box:write("job", [[printf '{"name": "loss", "value": %s, "better": "lower"}\n' 2 1 $1 >> "$TARE_METRICS"]])
  local recipe = "trials: 2\nbenchmarks: {A: {methods: {m: 'sh job {{last}}'}}}\n"
  box:run(recipe .. "vars: {last: NaN}", { "-r", "table=table" })
  t.holds(box:read("table"):match "[^\n]+", "loss of A.m not finite")
  local checked = box:run(recipe .. "vars: {last: Infinity}\nchecks: {loss: {max: 9}}", { code = 1 })
  t.holds(checked.cases[1].message, "loss has a value that cannot be checked")
  local compared = box:run(recipe .. "variants: {old: {vars: {last: 1}}, new: {vars: {last: NaN}}}", { code = 1 })
  t.same(compared:all "status", { "ok", "failed" })
end)

t.test("a regex that takes only digits does not pass over a line where the value is not finite", function(box)
  local recipe = [[
    trials: 1
    metrics: {loss: {match: '%s'}}
    checks: {loss: {max: 9}}
    benchmarks: {A: {methods: {m: cat log}}}
  ]]
  for _, pair in ipairs {
    { [[loss=([\d.]+)]], "grad=nan loss=nan" },
    { [[loss=([\d.]+) acc=\d]], "loss=NaN acc=NaN" },
    { [[loss=(-?[\d.]+)]], "loss=-nan" },
    { [[loss=([\d.]+)]], "loss=Infinity" },
    { [[loss=(\d\.\d+e[-+]\d+)]], "loss=inf" },
  } do
    box:write("log", (pair[1]:find "e%[" and "loss=2.0e+00" or "loss=2.0 acc=1") .. "\n" .. pair[2])
    local case = box:run(recipe:format(pair[1]), { code = 1 }).cases[1]
    t.holds(case.message, "not finite")
    t.holds(case.warnings[1], "line 2")
  end
  box:write("log", "best_loss=inf\nloss=2 grad=nan\nloss=1")
  t.same(box:run(recipe:format [[loss=([\d.]+)]]).cases[1].warnings, {})
end)

t.test("a variant whose figure is NaN fails the gate, and one that misses an optional target is a gap", function(box)
  box:write("job", [[echo "{\"name\": \"loss\", \"value\": $1, \"better\": \"lower\"}" >> "$TARE_METRICS"]])
  local variants = "trials: 10\nvariants: {old: {vars: {v: 1}}, new: {vars: {v: %s}}}\n"
  box:run(
    variants:format "NaN" .. "benchmarks: {A: {methods: {m: 'sh job {{v}}'}}}",
    { "--fail-on", "worse", code = 4 }
  )
  local reaching = [[
metrics:
  acc: {match: '(?<step>\d) (?<value>\d)'}
  steps_to: {reach: {acc: {min: 1}}, optional: true}
benchmarks: {A: {methods: {m: 'echo 5 $(({{v}} | {{trial}} % 2))'}}}]]
  local result = box:run(variants:format "0" .. reaching, { "--fail-on", "missing", code = 4 })
  t.holds(result:case("A.m", "new").warnings[1], "never reaches its target")
end)

t.test("a run that failed is never a golden run", function(box)
  record(box, "{against: golden=1, within: 5%}")
  box:write("losses", "4 9 1 0.5")
  box:tare { "run", "--label", "golden=1", "-r", "json=bad.json", code = 1 }
  t.holds(box:tare({ "run", code = 1 }).stderr, "the golden run is golden=1~1")
  t.holds(box:refusal((box:read("tare.yaml"):gsub("golden=1", "bad.json"))), "no case Net.train that passed")
end)

t.test("a curve is not held to a golden run that has only its last value", function(box)
  box:write("losses", "4 2 1")
  local stepless = training(box, "metrics: {loss: {match: 'loss (\\S+)', reduce: last}}")
  box:run(stepless, { "--label", "golden=1" })
  local case = box:run(training(box, "checks: {loss: {against: golden=1, within: 5%}}"), { code = 1 }).cases[1]
  t.holds(case.message, "loss has steps, and golden=1 has none")
end)

t.test("steps come from JSON by a path, and leave a regex its unit", function(box)
  box:write(
    "log",
    '{"at": {"step": 3}, "loss": 2}\n{"at": {"step": 4}, "loss": 1}\nstep 1 took 900 ms\nstep 2 took 3 s'
  )
  local recipe = [[
    trials: 1
    metrics:
      loss: {json: loss, step: %s}
      took: {match: 'step (?<step>\d+) took (\d+) (\w+)', unit: s, reduce: max}
    benchmarks: {A: {methods: {m: cat log}}}
  ]]
  local samples = box:run(recipe:format "at.step").cases[1].trials[1].samples
  t.same({ samples.loss.steps, samples.took.value }, { { 3, 4 }, 3 })
  t.holds(box:run(recipe:format "stpe", { code = 1 }).cases[1].message, '"stpe"')
end)

t.test("`reach` takes the other series' value of the same time where a step repeats", function(box)
  box:write("log", "1 9 10\n2 9 20\n1 5 30\n2 1 40")
  local recipe = [[
    trials: 1
    metrics:
      loss: {match: '(?<step>\d) (?<value>\d) \d+', skip: %d}
      elapsed: {match: '(?<step>\d) \d (?<value>\d+)'}
      time_to: {reach: {loss: {max: 2}}, value: elapsed}
    benchmarks: {A: {methods: {m: cat log}}}
  ]]
  t.same(box:run(recipe:format(0)):values("A.m", "time_to"), { 40 })
  t.holds(box:refusal(recipe:format(1)), "has `skip`")
end)

t.test("the order of a list of reductions does not matter", function(box)
  box:write("job", [[printf '{"name": "t", "value": %s, "max": 10}\n' 1 2 100 >> "$TARE_METRICS"]])
  local recipe = "trials: 1\nbenchmarks: {A: {methods: {m: sh job}}}\nmetrics: {t: {reduce: [%s]}}"
  t.holds(box:run(recipe:format "min, max", { code = 1 }).cases[1].message, "t_max")
  t.holds(box:run(recipe:format "max, min", { code = 1 }).cases[1].message, "t_max")
  t.holds(box:refusal(recipe:format "min, min"), 'two metrics called "t_min"')
  t.holds(box:refusal(recipe:format "min" .. "\nchecks: {t: {max: 1}}"), '"t_min"')
end)

t.test("a slow first step gets a warning, unless it is skipped", function(box)
  local recipe = [[
    trials: 1
    metrics: {step_time: {match: '(\d+)', unit: ms, skip: %d}}
    benchmarks: {A: {methods: {m: "printf '%%s\\n' 900 10 11 10 12 11"}}}
  ]]
  t.holds(table.concat(box:run(recipe:format(0)).cases[1].warnings), "the first step was much slower")
  t.same(box:run(recipe:format(1)).cases[1].warnings, {})
end)

t.test("a Python method times a call, and reports lists as series", function(box)
  box:needs "python3"
  box:write(
    "net.py",
    [[
    import sys, time, types
    from tare_benchmark import Benchmark

    class Net(Benchmark):
        def curve(self, width):
            self.report_benchmark(metrics=[{"name": "loss", "value": [width, 2, 1], "step": [10, 20, 30]}])
            for step in (5, 6):
                self.report_benchmark(throughput=step * 2, step=step)

        def queued(self):
            queue = []
            cuda = types.SimpleNamespace(is_initialized=lambda: True)
            cuda.synchronize = lambda: [time.sleep(queue.pop()) for _ in list(queue)]
            sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
            self.time("kernel", lambda: queue.append(0.004), seconds=0.02)
  ]]
  )
  local result =
    box:run("trials: 1\nbenchmarks: {Net: {python: net.Net, matrix: {width: [1]}}}", { "--param", "width=3" })
  local samples = result:case("Net.curve[width=3]").trials[1].samples
  t.same(
    { samples.loss.series, samples.loss.steps, samples.throughput.steps },
    { { 3, 2, 1 }, { 10, 20, 30 }, { 5, 6 } }
  )
  t.same(result:values("Net.queued[width=3]", "kernel")[1] >= 0.004, true)
  t.same(#box:lines { "list", "Net.curve", "--param", "width=[1, 2]", "--param", "width=3,4" }, 4)
  t.holds(box:tare({ "run", "--param", "wdith=3", code = 2 }).stderr, '"width"')
end)

t.finish()
