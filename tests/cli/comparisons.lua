--- Variants, parameters and revisions in pairs, `trials: auto`, and bisect.
local t = require "sandbox"

local COST = [[metrics: {cost: {match: 'c=(\S+)', unit: ms, better: lower}}]]
local VARIANTS = COST .. "\nvariants: {old: {vars: {c: 100}}, new: {vars: {c: 200}}}\n"

local function fields(result, name) return t.pluck(result.comparisons, name) end

t.test("variants run in pairs, in an order that the seed draws, until the verdict is sure", function(box)
  local recipe = VARIANTS
    .. [[benchmarks: {A: {vars: {c: 1}, methods: {m: "echo c={{c}}; printf '{{variant}} ' >> order"}}}]]
  local result = box:run(recipe, { "--seed", "1", "--fail-on", "worse", code = 4 })
  t.same(
    { result.run.variants, result:all "status", fields(result, "pairs") },
    { { "old", "new" }, { "ok", "ok" }, { 10 } }
  )
  t.near(result.comparisons[1].ratio, 2, 1e-12)
  local order, seen = box:read "order", {}
  for pair in order:gmatch("%S+ %S+") do
    seen[pair] = true
  end
  t.same(
    { #order, seen["old new"], seen["new old"], seen["old old"] or seen["new new"] or false },
    { 80, true, true, false }
  )
  box:sh "rm order; tare run --seed 1"
  t.same({ box:read "order", box:lines { "list" } }, { order, { "A.m" } })
  t.holds(box:sh "tare report", "A.m (new)", "worse: cost of A.m, against old: new is 2.0× slower (10 pairs)")
  t.holds(box:sh "tare run --trials 2 -r markdown", "**inconclusive**", "--trials 12")
  t.holds(box:sh "tare run --trials 12", "worse: cost")
end)

t.test("verdicts survive an export and an import", function(box)
  local result = box:run(VARIANTS .. 'benchmarks: {A: {methods: {m: "echo c={{c}}"}}}')
  box:sh "tare report -r json=out.json"
  local imported = box:result { "import", "out.json" }
  t.same({ imported.comparisons, imported.run.variants }, { result.comparisons, { "old", "new" } })
end)

t.test("a gate cannot pass for want of a verdict", function(box)
  local recipe = VARIANTS .. 'benchmarks: {A: {matrix: {n: [1, 2, 3, 4, 5]}, methods: {m: "echo c={{c}}"}}}\n'
  box:run(recipe .. "trials: {budget: 1us}", { "--fail-on", "worse", code = 4 })
  box:run(recipe .. "compare: {metrics: cots}", { "--fail-on", "worse", code = 3 })
  box:run(recipe .. "setup: test -e ok -o {{variant}} = new", { "--fail-on", "worse", code = 3 })
  box:sh("touch ok; tare run --resume", 4)
end)

t.test("unlike builds in one folder get a warning", function(box)
  local recipe = VARIANTS .. "benchmarks: {A: {methods: {m: cat out*}}}\nbuild: echo c={{c}} > out"
  t.holds(table.concat(box:run(recipe).run.warnings), "built in one folder")
  t.lacks(table.concat(box:run(recipe .. "{{variant}}").run.warnings), "built in one folder")
end)

t.test("thresholds, exact metrics, gates and misspelt metrics", function(box)
  local result = box:run(VARIANTS .. [[
compare: {fail_on: worse}
benchmarks:
  A:
    methods:
      lax: {run: "echo c={{c}}", compare: {thresholds: {cost: 150%}}}
      once: {run: "echo c={{c}}", trials: 1, compare: {exact: cost}, gate: false}
      typo: {run: "echo c={{c}}", compare: {metrics: cots}}
]])
  t.same(fields(result, "verdict"), { "same", "worse" })
  t.holds(table.concat(result:case("A.typo", "new").warnings), 'no metric "cots"')
end)

t.test("a failed side has no verdict, and a failed control is only a warning", function(box)
  local recipe = VARIANTS .. 'benchmarks: {A: {methods: {m: "echo c=1; test {{variant}} = %s"}}}'
  local result = box:run(recipe:format "new")
  t.same({ result.comparisons, #result.cases[1].trials, result.run.status }, { {}, 3, "ok" })
  t.holds(result.cases[1].warnings[1], "control")
  t.same(box:run(recipe:format "old", { code = 1 }).comparisons, {})
end)

t.test("the values of a parameter are held against the control's, child by child", function(box)
  box:write(
    "emit",
    [[echo "{\"case\": \"k\", \"name\": \"rate\", \"value\": $1, \"better\": \"higher\"}" >> "$TARE_METRICS"]]
  )
  local result = box:run [[
    benchmarks:
      A: {matrix: {n: [1, 2, 4], size: [7, 8]}, compare: {by: n, control: 2}, methods: {m: "sh emit {{n}}"}}
  ]]
  t.same(fields(result, "case"), { "A.m/k[n=1,size=7]", "A.m/k[n=4,size=7]", "A.m/k[n=1,size=8]", "A.m/k[n=4,size=8]" })
  t.same(fields(result, "verdict"), { "worse", "better", "worse", "better" })
end)

t.test("a child or a metric that only the control reports is told of", function(box)
  box:write(
    "emit",
    [[say() { echo "{\"case\": \"$1\", \"name\": \"$2\", \"value\": 1, \"better\": \"lower\"}" >> "$TARE_METRICS"; }
    say kept cost; [ $1 = new ] || { say kept size; say gone cost; }]]
  )
  local result = box:run(VARIANTS .. 'trials: 1\nbenchmarks: {A: {methods: {m: "sh emit {{variant}}"}}}')
  t.holds(table.concat(result:case("A.m", "new").warnings), "A.m/gone has no verdict")
  t.holds(table.concat(result:case("A.m/kept", "new").warnings), "size has no verdict")
end)

t.test("trials: auto stops on the precision, the budget or the max", function(box)
  local result = box:run(COST .. [[

benchmarks:
  A:
    methods:
      steady: {run: echo c=1, trials: auto}
      late: {run: "echo c={{trial}}", trials: {min: 3, budget: 1us}}
      wide: {run: "echo c={{trial}}", trials: {max: 17}}
]])
  t.same({ #result.cases[1].trials, #result.cases[2].trials, #result.cases[3].trials }, { 10, 3, 17 })
  t.same(result:all "status", { "ok", "ok", "ok" })
end)

t.test("a killed comparison has no verdict until it is resumed", function(box)
  box:write(
    "tare.yaml",
    VARIANTS
      .. 'benchmarks: {A: {methods: {m: "echo c={{c}}; test {{trial}} != 10 -o -e at || { touch at; sleep 30; }"}}}'
  )
  box:sh "tare run & until [ -e at ]; do sleep 0.02; done; kill -9 $!; wait"
  t.same(fields(box:result { "report" }, "verdict"), { "inconclusive" })
  local result = box:result { "run", "--resume" }
  t.same({ fields(result, "verdict"), #result.cases[2].trials }, { { "worse" }, 10 })
end)

t.test("mistakes in a comparison are refused", function(box)
  local plain = "\nbenchmarks: {A: {matrix: {n: [1, 2]}, methods: {m: 'true'}}}"
  t.holds(box:refusal("compare: {threshold: 2}" .. plain), "percentage")
  t.holds(box:refusal("compare: {by: nn}" .. plain), '"nn"')
  t.holds(box:refusal("compare: {by: n, control: 3}" .. plain), 'the control "3"')
  t.holds(box:refusal(VARIANTS .. "compare: {by: n}" .. plain), "not by both")
  t.holds(box:refusal("trials: {min: 9, max: 3}" .. plain), "above the max")
  box:write("tare.yaml", plain)
  t.holds(box:tare({ "run", "--fail-on", "worse", code = 2 }).stderr, "compares nothing")
end)

local function repository(box, costs)
  box:write("sub/tare.yaml", COST .. "\nbuild: grep -v broken cost > built\nbenchmarks: {A: {methods: {m: cat built}}}")
  box:sh "git init -qb main; echo '*' > .gitignore"
  local commits = {}
  for i, cost in ipairs(costs) do
    local script =
      "echo c=%s > sub/cost; git add -f sub; git commit -q --allow-empty -m c; git rev-parse --short=12 HEAD"
    commits[i] = box:sh(script:format(cost)):match "%x+"
  end
  return commits
end

t.test("--against builds the revision elsewhere, and takes the working tree as it is", function(box)
  repository(box, { 100 })
  box:write("sub/cost", "c=130\n")
  local result = box:result { "run", "sub/tare.yaml", "--against", "main" }
  t.near(result.comparisons[1].ratio, 1.3, 1e-12)
  t.same({ result.run.variants, box:read "sub/cost" }, { { "main", "working tree" }, "c=130\n" })
  t.holds(box:tare({ "run", "sub/tare.yaml", "--against", "absent", code = 2 }).stderr, 'no revision "absent"')
end)

t.test("bisect names the commit with most of the change, even one below the threshold", function(box)
  local commits = repository(box, { 100, 100, 101.5, 101.5, 102.5 })
  t.holds(box:tare({ "bisect", "sub/tare.yaml", "--good", commits[1] }).stdout, "changed in " .. commits[3])
  t.holds(box:sh "tare runs", " " .. commits[3]:sub(1, 7))
end)

t.test("bisect skips what does not build, and says what it cannot tell", function(box)
  local commits = repository(box, { 100, 100, "broken", 100, 120, 120, "broken", 150 })
  local function bisect(good, bad, code)
    return box:tare({ "bisect", "sub/tare.yaml", "--good", commits[good], "--bad", commits[bad], code = code }).stdout
  end
  t.holds(bisect(1, 6), commits[3] .. " is skipped", "cost of A.m changed in " .. commits[5] .. " c\n")
  t.holds(bisect(5, 8, 1), ("one of the 2 commits of %s..%s"):format(commits[6], commits[8]))
  t.holds(bisect(1, 4, 1), "do not surely differ")
  bisect(4, 1, 2)
  t.same({ box:has "sub/built", box:sh "git status --porcelain" }, { false, "" })
end)

t.finish()
