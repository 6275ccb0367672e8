--- Past a limit, the answer names it, within 256 MiB and a few seconds of CPU time.
local t = require "sandbox"

local CAP = (os.getenv("TARE_SANITIZE") or "") == "" and "ulimit -d 262144; ulimit -t 5; " or "" -- sanitizers need more

local function capped(box, command, code)
  box:sh(CAP .. command, code or 2)
  return box.last.stderr
end

t.test("a recipe", function(box)
  local doubling, axes = { "x-0: &a0 [x, x]" }, {}
  for i = 1, 30 do
    doubling[i + 1], axes[i] = ("x-%d: &a%d [*a%d, *a%d]"):format(i, i, i - 1, i - 1), ("p%d: [0, 1]"):format(i)
  end
  box:write("half.yaml", "x-b: [" .. ("1,"):rep(600000) .. "]")
  for _, row in ipairs {
    { "r.yaml", table.concat(doubling, "\n"), "limit of 1,000,000 nodes" },
    { "r.yaml", "x-a: [" .. ("1,"):rep(1100000) .. "]", "limit of 1,000,000 nodes" },
    { "r.yaml", "include: half.yaml\nx-a: [" .. ("1,"):rep(600000) .. "]", "limit of 1,000,000 nodes" },
    { "r.yaml", "x-a: " .. ("["):rep(100000), "limit of 64 levels" },
    { "r.yaml", "#" .. ("x"):rep(17 << 20), "limit of 16 MiB" },
    {
      "r.yaml",
      "benchmarks: {A: {methods: {m: a}, matrix: {" .. table.concat(axes, ", ") .. "}}}",
      "limit of 100,000",
    },
    { "r.lua", "local t = {} t.t = t return t", "limit" },
    { "r.lua", "local t = {} for _ = 1, 40 do t = { t, t } end return { vars = t }", "limit" },
  } do
    box:write(row[1], row[2])
    t.holds(capped(box, "tare run " .. row[1]), row[3])
  end
end)

t.test("a JSON input", function(box)
  box:write("deep.json", '{"results": ' .. ("["):rep(1000000))
  t.holds(capped(box, "tare import --format hyperfine deep.json"), "limit of 256 levels")
  box:sh "truncate -s 1025M deep.json"
  t.holds(capped(box, "tare import --format hyperfine deep.json"), "limit of 1024 MiB")
end)

t.test("a log's line", function(box)
  box:sh "truncate -s 400M log; printf '\\nBenchmarkA 1 5 ns/op\\n' >> log"
  t.holds(capped(box, "tare import --format go log >&2", 0), "limit of 16 MiB", "5.000 ns")
end)

t.test("trials and child cases", function(box)
  box:write("report", [[seq $1 | sed 's/.*/{"case": "c&", "name": "x", "value": 1}/' > $TARE_METRICS]])
  box:write("tare.yaml", "{trials: 10000001, benchmarks: {A: {methods: {m: 'true'}}}}")
  t.holds(capped(box, "tare run"), "limit of 10,000,000")
  box:write("tare.yaml", "{trials: 1000000, benchmarks: {A: {methods: {m: sh report 10}}}}")
  t.holds(capped(box, "tare run", 3), "1000000 trials of 10 child cases are past the limit")
  box:write("tare.yaml", "{trials: 1, benchmarks: {A: {methods: {m: sh report 200000}}}}")
  t.holds(capped(box, "tare run", 1), "limit of 100,000 child cases")
end)

t.test("what a trial prints", function(box)
  box:write("tare.yaml", "{trials: 1, max_output: 1MB, benchmarks: {A: {methods: {m: 'yes'}}}}")
  t.holds(capped(box, "tare run", 1), "max_output")
end)

t.finish()
