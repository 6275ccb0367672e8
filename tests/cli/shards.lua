--- --shard, and the import that joins the pieces.
local t = require "sandbox"

local RECIPE = [[
  trials: 14
  vars: {k: 1}
  variants: {old: {vars: {more: 0}}, new: {vars: {more: 1}}}
  compare: {fail_on: worse}
  benchmarks:
    A:
      matrix: {n: [0, 1, 2]}
      methods: {m: {run: 'echo $((100 + {{trial}} + {{more}} * {{n}} * (9 + {{trial}})))', metrics: {v: {match: '(.+)', better: lower}}}}
]]

local function verdicts(result)
  table.sort(result.comparisons, function(a, b) return a.case < b.case end)
  return result.comparisons
end

t.test("shards add up to the plan, whatever its size", function(box)
  math.randomseed(11)
  for _ = 1, 8 do
    local size, count = math.random(9), math.random(6)
    box:write(
      "tare.yaml",
      ("benchmarks: {A: {matrix: {n: [%s]}, methods: {a: x, b: x}}}"):format(
        ("123456789"):sub(1, size):gsub(".", "%0,")
      )
    )
    t.same(
      box:sh(("for i in $(seq %d); do tare list --shard $i/%d; done | sort"):format(count, count)),
      box:sh "tare list | sort"
    )
  end
  for _, bad in ipairs { "0/2", "3/2", "1", "1/2x" } do
    box:tare { code = 2, "list", "--shard", bad }
  end
end)

t.test(
  "the pieces give the verdicts and the exit code of a whole run, and a missing or doubled one is named",
  function(box)
    local whole = box:run(RECIPE, { code = 4 })
    box:sh "for i in 1 2 3 4; do tare run --shard $i/4 -r json=$i.json; done; cp 2.json again.json"
    local joined = box:result { code = 4, "import", "4.json", "3.json", "1.json", "2.json" }
    t.same({ verdicts(joined), joined.run.environment.shard }, { verdicts(whole) })
    t.holds(box:result({ code = 1, "import", "1.json", "4.json" }).run.warnings, "missing shard(s): 2/4 3/4")
    t.holds(
      box:tare({ code = 1, "import", "1.json", "2.json", "again.json", "3.json", "4.json" }).stderr,
      "shard 2 is given twice"
    )
    for _, flags in ipairs { "--where n=0", "--trials 15", "--set k=2" } do
      box:sh("tare run --shard 1/4 -r json=other.json " .. flags)
      t.holds(box:tare({ code = 1, "import", "2.json", "other.json" }).stderr, "another plan")
    end
  end
)

t.test("a gate that has nothing to judge fails the import as it fails a whole run", function(box)
  box:run((RECIPE:gsub("fail_on: worse", "%0, metrics: [absent]")), { code = 3 })
  box:sh "for i in 1 2; do tare run --shard $i/2 -r json=$i.json || true; done"
  box:tare { code = 3, "import", "1.json", "2.json" }
end)

t.test("a class's vars are part of the plan in any order, and a shard's own error is the import's", function(box)
  box:write("tare.yaml", "{trials: 1, benchmarks: {A: {vars: {j: 1, k: 1}, methods: {a: 'true', b: 'true'}}}}")
  box:sh "tare run --shard 1/2 --set j=2 --set k=3 -r json=1.json; tare run --shard 2/2 --set k=3 --set j=2 -r json=2.json"
  box:sh "tare import 1.json 2.json; tare run --shard 2/2 -r json=other.json"
  t.holds(box:tare({ code = 1, "import", "1.json", "other.json" }).stderr, "another plan")
  box:write("2.json", (box:read("2.json"):gsub('"ok"', '"error"', 1)))
  box:tare { code = 3, "import", "1.json", "2.json" }
end)

t.finish()
