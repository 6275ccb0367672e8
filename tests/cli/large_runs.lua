--- Reporters that read cases on demand give what those do that hold them all, in little memory.
local json = require "tare.json"
local t = require "sandbox"

local WHOLE = 'return { report = function(result, ctx) ctx:write(require("tare.json").encode(result)) end }'

local function import_rows(box, cases, trials)
  local rows = { "name,time (s),status" }
  for i = 1, cases * trials do
    table.insert(rows, ("b%d,%d,%s"):format((i - 1) // trials + 1, 1 + i % 7, i == cases * trials and "failed" or "ok"))
  end
  box:write("rows.csv", table.concat(rows, "\n"))
  return box:sh("tare import rows.csv", 1)
end

t.test("views hold what tables hold, with variants, children and a search", function(box)
  box:write("whole.lua", WHOLE)
  box:write("views.lua", (WHOLE:gsub("return {", "return { loads_on_demand = true,")))
  box:write("report", [[echo '{"case": "c", "name": "x", "value": 1}' > $TARE_METRICS; echo loss=1; echo loss=0.5]])
  box:write(
    "tare.yaml",
    [[
    trials: 3
    variants: {a: {}, b: {}}
    benchmarks:
      A: {methods: {m: {run: sh report, metrics: {loss: {match: 'loss=(\S+)'}}}}}
      B: {methods: {m: {run: "test {{n}} -lt 3", trials: 1, search: {n: {from: 1, to: 4}}}}}
  ]]
  )
  box:sh "tare run -r whole.lua=whole.json -r views.lua=views.json -r json=streamed.json"
  local whole = json.decode(box:read "whole.json")
  t.same({ #whole.searches, whole.cases[1].trials[3].samples.loss.series }, { 2, { 1, 0.5 } })
  t.same(json.decode(box:read "views.json"), whole)
  t.same(json.decode(box:read "streamed.json"), whole)
end)

t.test("a table of several pages has every case, and counts them together", function(box)
  local printed = import_rows(box, 5003, 3)
  t.holds(printed, "5003 cases, 1 failed, 15009 trials", "failed: b5003")
  t.same(
    { select(2, printed:gsub("\nb%d+ ", "")), select(2, printed:gsub("\nwarning: [^\n]* is 33%%", "")) },
    { 5003, 1 }
  )
  box:write("whole.lua", WHOLE)
  t.same(json.decode(box:sh "tare report -r json"), json.decode(box:sh "tare report -r whole.lua"))
end)

t.test("many trials of one case are reported in 64 MiB", function(box)
  import_rows(box, 1, 50000)
  local cap = (os.getenv "TARE_SANITIZE" or "") == "" and "ulimit -d 65536; " or ""
  box:sh(cap .. "tare report -r table -r json=r.json -r html=r.html")
  local trials = json.decode(box:read "r.json").cases[1].trials
  t.same({ #trials, trials[49999].samples.time.value }, { 50000, 1 + 49999 % 7 })
end)

t.test("a streamed report that fails leaves the old file, and a view that is kept says that it is closed", function(box)
  import_rows(box, 2, 2)
  box:write("old.txt", "old")
  box:write(
    "broken.lua",
    [[
    return { loads_on_demand = true, report = function(result, ctx)
      package.loaded.kept = result.cases
      ctx:stream(function(add) result.cases:write_json(function(piece) add(piece) error "halfway" end) end)
    end }
  ]]
  )
  box:write("late.lua", "return { report = function() return #package.loaded.kept end }")
  t.holds(
    box:sh("tare report -r broken.lua=old.txt -r late.lua -r json=/dev/full 2>&1", 3),
    "halfway",
    "it is closed",
    "No space left"
  )
  t.same({ box:read "old.txt", box:sh "find . -name '*.part'" }, { "old", "" })
end)

t.test("a reporter that calls a built-in one keeps its cases", function(box)
  import_rows(box, 3, 1)
  box:write(
    "caller.lua",
    [[
    return { report = function(result, ctx)
      local cases = result.cases
      require("tare.reporters.table").report(result, ctx)
      require("tare.reporters.html").report(result, ctx)
      assert(result.cases == cases and #cases == 3)
    end }
  ]]
  )
  box:sh "tare report -r caller.lua"
end)

t.test("a reporter that is made from a built-in one may change the cases", function(box)
  import_rows(box, 3, 1)
  for _, name in ipairs { "json", "table", "html" } do
    box:write(
      "heir.lua",
      ([[
      local base = require "tare.reporters.%s"
      return setmetatable({ report = function(result, ctx)
        result.cases[1].id = "renamed"
        base.report(result, ctx)
      end }, { __index = base })
    ]]):format(name)
    )
    t.holds(box:sh "tare report -r heir.lua", "renamed")
  end
end)

t.finish()
