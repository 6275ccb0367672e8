--- What fails a gate, what is accepted, and what a report says of both.
local t = require "sandbox"

--- A recipe of two variants whose one method runs `script`, in which $V is the variant and $N the trial.
local function sides(script, more)
  return ([[
variants: {old: {}, new: {}}
metrics: {cost: {match: 'c=(\S+)', better: lower, optional: true}}
benchmarks:
  A:
    methods:
      m: |
        V={{variant}} N={{trial}}
        say() { echo "{\"case\": \"$1\", \"name\": \"v\", \"value\": $2, \"better\": \"lower\"}" >> "$TARE_METRICS"; }
        %s
%s]]):format(script, more or "")
end

local DOUBLED = "if [ $V = old ]; then echo c=10; else echo c=20; fi"

local function first_line(box, reporter) return box:sh("tare report -r " .. reporter):match "[^\n]*" end

t.test("each word of `fail_on` fails the gate for its own reason alone", function(box)
  local recipes = {
    worse = sides(DOUBLED),
    inconclusive = sides(DOUBLED, "trials: 2"),
    missing = sides "[ $V = new ] && echo c=1",
  }
  for reason, recipe in pairs(recipes) do
    for word in pairs(recipes) do
      local gate = box:run(recipe, { "--fail-on", word, code = word == reason and 4 or 0 }).run.gate
      t.same(gate.status, word == reason and "failed" or "passed")
    end
    t.same(box:run(recipe).run.gate.status, "none")
    box:run(recipe, { "--fail-on", "worse,inconclusive", "--fail-on", "missing", code = 4 })
    box:run(recipe .. "\ncompare: {fail_on: [worse, inconclusive, missing]}", { code = 4 })
    box:sh("tare report -r json=out.json; tare import out.json", 4)
  end
  t.holds(box:refusal(sides(DOUBLED, "compare: {fail_on: 'worse, mising'}")), "fail_on")
  t.holds(box:tare({ code = 2, "time", "true", "true", "--threshold", "5" }).stderr, "--threshold", "percentage")
end)

t.test("the list of runs shows a failed gate, also of an import, and no other run as one", function(box)
  local function newest() return box:sh "tare runs -n 1 | tail -n 1" end
  box:run(sides(DOUBLED), { "--fail-on", "worse", code = 4 })
  t.holds(newest(), " gate failed ")
  box:sh("tare import result.json --workspace other", 4)
  t.holds(box:sh "tare runs --workspace other", " gate failed ")
  box:run(sides(DOUBLED), { "--fail-on", "missing" })
  t.holds(newest(), " ok ")
  box:run(sides "[ $V = old ] && echo c=1", { "--fail-on", "worse", code = 1 })
  t.lacks(newest(), "gate")
end)

t.test("a gate with too few trials for any verdict says so", function(box)
  t.holds(box:run(sides(DOUBLED, "trials: 5"), { "--fail-on", "worse" }).run.warnings, "this size needs 6")
  t.lacks(box:run(sides(DOUBLED, "trials: 6"), { "--fail-on", "worse", code = 4 }).run.warnings, "needs")
end)

t.test("the first line of a report tells what is amiss, and then is not ok", function(box)
  for recipe, words in pairs { [sides(DOUBLED)] = "1 worse", [sides "[ $V = new ] && echo c=1"] = "1 not compared" } do
    box:run(recipe)
    for _, reporter in ipairs { "table", "markdown" } do
      t.holds(first_line(box, reporter), words)
      t.lacks(first_line(box, reporter), "ok")
    end
    t.holds(box:sh "tare report -r html", '">' .. words .. "</span>")
  end
  box:run(sides "echo c=1")
  t.same(first_line(box, "markdown"), "## tare: ok")
end)

t.test("Markdown leads with a table of the comparisons, and their terms", function(box)
  box:run(sides(DOUBLED), { "--threshold", "7%" })
  local report = box:sh("tare report -r markdown"):gsub("  +", " ")
  t.holds(report:match "^(.-)### Figures", "| A.m | cost | 10 | 20 | +100.0% | worse |", "Threshold: 7%")
end)

t.test("the pairs in which both sides passed are judged", function(box)
  for _, failing in ipairs { "old1", "old9", "old10" } do
    local result =
      box:run(sides("[ $V$N != " .. failing .. " ] || exit 1; " .. DOUBLED), { "--fail-on", "worse", code = 4 })
    t.same({ result.comparisons[1].ratio > 1.99, result.run.gate.missing }, { true, {} })
    box:sh("tare run --resume -r json=again.json; test $? = 4")
    t.same(box:result({ "report" }):case("A.m", "new").metrics.cost.n, result:case("A.m", "new").metrics.cost.n)
  end
end)

t.test("a child's value from a trial that then failed is in no pair", function(box)
  local result = box:run(sides("if [ $V$N = old1 ]; then say k 1; exit 1; fi; say k 50", "trials: 8"))
  t.same({ result.comparisons[1].pairs, result.comparisons[1].verdict }, { 7, "same" })
end)

t.test("a control that fails a check is not judged against", function(box)
  local result = box:run(sides(DOUBLED, "checks: {cost: {min: 15}}"), { "--fail-on", "missing", code = 4 })
  t.same({ result.comparisons, result.run.gate.gaps[1].reason }, { {}, "the control did not pass" })
end)

t.test("retries do not hide a treatment that fails more often, nor blame one that fails as often", function(box)
  local flaky = "if [ $V %s -a $((N %% 3)) = 0 -a ! -e $V$N ]; then touch $V$N; exit 1; fi; echo c=10"
  local result = box:run(sides(flaky:format "= new", "retries: 2"), { "--fail-on", "worse", code = 4 })
  t.same(t.verdicts(result, { "metric" }), { cost = "same", failed_attempts = "worse" })
  box:sh("tare report -r json=out.json; tare import out.json --workspace other", 4)
  box:sh "rm new*"
  result = box:run(sides(flaky:format "!= neither", "retries: 2"), { "--fail-on", "worse,inconclusive" })
  t.same(t.verdicts(result, { "metric" }), { cost = "same" })
end)

t.test("a single failed attempt brings more trials, and no verdict", function(box)
  local once = "if [ $V$N = new2 -a ! -e tried ]; then touch tried; exit 1; fi; echo c=10"
  local result = box:run(sides(once, "retries: 1"), { "--fail-on", "worse,inconclusive" })
  t.same({ #result.comparisons, result:case("A.m", "new").metrics.cost.n }, { 1, 22 })
  box:sh "rm tried; tare run --trials 10 --fail-on worse,inconclusive"
end)

t.test("a few very slow trials are worse, although the typical one is better", function(box)
  local tail = "if [ $V = old ]; then echo c=100; elif [ $((N % 8)) = 3 ]; then echo c=2000; else echo c=97; fi"
  local found = box:run(sides(tail), { "--fail-on", "worse", code = 4 }).comparisons[1]
  t.same({ found.verdict, found.basis, found.ratio > 1.3 }, { "worse", "mean", true })
end)

t.test("the size of a heavy tail is that of the means, whatever the typical trial does", function(box)
  for typical, mean in pairs { [70] = 2.63, [104] = 2.936 } do
    local tail = "if [ $V = old ]; then echo c=100; elif [ $((N %% 10)) = 3 ]; then echo c=2000; else echo c=%d; fi"
    local result =
      box:run(sides(tail:format(typical), "trials: 150"), { "--fail-on", "worse", "--accept", "A=+50%", code = 4 })
    t.near(result.comparisons[1].ratio, mean, 1e-9)
  end
end)

t.test("a control that fails too often for a verdict, and a misspelt metric beside another, are missing", function(box)
  local result = box:run(sides("[ $V = new -o $N -lt 3 ] || exit 1; " .. DOUBLED), { "--fail-on", "missing", code = 4 })
  t.same(result.run.gate.gaps[1].reason, "the control's failures left too few pairs")
  result = box:run(sides "echo c=1", { "--metric", "cost", "--metric", "cots", "--fail-on", "missing", code = 4 })
  t.same(result.run.gate.gaps[1].metric, "cots")
  local by_case = sides("if [ {{n}} = 1 ]; then echo c=1; else say k 1; fi", "matrix: {n: [1, 2]}")
  box:run(by_case, { "--metric", "cost", "--metric", "v", "--fail-on", "missing" })
end)

t.test("a rise that is accepted does not accept any fall of a rate", function(box)
  local recipe = sides("if [ $V = old ]; then echo c=30; else echo c=10; fi"):gsub(
    "better: lower, optional",
    "better: higher, optional"
  )
  for accepted, code in pairs { ["A=+100%"] = 4, ["A=+200%"] = 0, ["A=-60%"] = 4, ["A=-70%"] = 0 } do
    box:run(recipe, { "--fail-on", "worse", "--accept", accepted, code = code })
  end
end)

t.test("comparisons that cannot be made take no share of the 5%", function(box)
  local extra = "if [ $V = old ]; then say all 10; else say all 27; for i in $(seq 12); do say extra$i 5; done; fi"
  local gate = box:run(sides(extra, "trials: 8"), { "--fail-on", "worse,missing", code = 4 }).run.gate
  t.same({ #gate.new, gate.missing }, { 12, {} })
  local broken = "[ $V = new -o {{n}} = 1 ] || exit 1; " .. DOUBLED
  box:run(sides(broken, "trials: 6\nmatrix: {n: [1, 2, 3]}"), { "--fail-on", "worse", code = 4 })
end)

t.test("a change cannot escape by dropping a child or a metric, or by adding one", function(box)
  local function gate_of(script)
    return box:run(sides(script, "trials: 6"), { "--fail-on", "worse,missing", code = 4 }).run.gate
  end
  t.same(gate_of("say kept 1; [ $V = new ] || say lost 1").missing, { "A.m/lost" })
  t.holds(box:sh "tare report -r junit", 'name="A.m/lost (new)"', 'type="missing"')
  t.same(gate_of("say kept 1; [ $V = new ] || echo c=1").gaps[1].metric, "cost")
  t.same(gate_of("[ $V = old ] || { echo c=1; sleep 0.1; }").compared, 1)
  t.same(t.verdicts(box:result { "report" }, { "metric" }), { wall_time = "worse" })
end)

t.test("a case that does not gate, or is meant to fail, is never missing", function(box)
  for _, setting in ipairs { "gate: false", "expect: fail" } do
    local gate = box:run(sides("exit 1", "trials: 1\n" .. setting), { "--fail-on", "missing" }).run.gate
    t.same(gate.missing, {})
  end
end)

t.test("what is accepted passes up to its size, and keeps its verdict everywhere", function(box)
  local function run(script, accepted, code)
    return box:run(sides(script), { "--fail-on", "worse,missing", "--accept", accepted, code = code })
  end
  run(DOUBLED, "A.m=+99%", 4)
  t.holds(run(DOUBLED, "B=+100%", 4).run.warnings, 'the acceptance "B=+100%" names no case')
  local result = run(DOUBLED, "A=+100%", 0)
  t.same({ result.comparisons[1].verdict, result.comparisons[1].accepted }, { "worse", true })
  t.same({ result.run.gate.status, result.run.gate.accepted }, { "passed", { "A.m" } })
  t.holds(first_line(box, "table"), "1 worse (1 accepted)")
  t.holds(box:sh "tare report -r junit", 'failures="0"')
  box:sh "tare report -r json=out.json; tare import out.json; tare run --resume latest~1"

  run("if [ $V = old ]; then say k 10; else say k 20; fi", "A.m=+100%", 0)
  run("say kept 1; [ $V = new ] || say lost 1", "A.m/lost=+100%", 4)
  run("say kept 1; [ $V = new ] || say lost 1", "A.m/lost=missing", 0)
  t.holds(box:tare({ code = 2, "run", "--accept", "A.m=30" }).stderr, "--accept", "PATTERN=+30%")
end)

t.test("a secret that a benchmark prints is not in the store or its logs, and in no later report", function(box)
  box:write(
    "tare.yaml",
    [[
    trials: 1
    reporters: [{http: {url: "http://127.0.0.1:1/", token_env: UPLOAD_TOKEN}}]
    benchmarks:
      A:
        methods:
          fails: 'echo denied $UPLOAD_TOKEN and $HF_TOKEN; exit 1'
          names: 'echo "{\"case\": \"$HF_TOKEN\", \"params\": {\"p\": \"$HF_TOKEN\"}, \"name\": \"v\", \"value\": 1}" >> "$TARE_METRICS"'
          misreads: {run: 'echo t=$UPLOAD_TOKEN', metrics: {t: {match: 't=(\S+)'}}}
          quotes: {run: 'echo t=$HF_TOKEN', metrics: {t: {match: 't=(\S+)', type: text}}}
      B: {setup: 'echo $HF_TOKEN; exit 1', methods: {m: 'true'}}
  ]]
  )
  box:sh("UPLOAD_TOKEN=made-up-4711 HF_TOKEN=hf_made-up-4712 tare run -r table", 3)
  box:sh("grep -r made-up ws --exclude '*.metrics'", 1)
  t.holds(box:sh "tare report -r markdown", "denied")
end)

t.finish()
