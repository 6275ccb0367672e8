--- Pivot tables, as the reporters draw them.
local t = require "sandbox"

local RECIPE = [[
  trials: 1
  benchmarks:
    A:
      matrix: {model: [x, y, z], tool: [old, new], exclude: [{model: z, tool: old}]}
      methods:
        m:
          run: sh time.sh {{model}}-{{tool}}
          metrics: {cost: {match: '(.+)', unit: ms, better: lower}}
]]

local function prepare(box, z)
  box:write(
    "time.sh",
    "case $1 in x-old) echo 8;; x-new) echo 2;; y-old) echo 2;; y-new) echo 2;; *) " .. z .. ";; esac"
  )
  box:run(RECIPE, { code = z == "false" and 1 or 0 })
end

local function report(box, reporter, options, code)
  local words = { code = code, "report", "-r", reporter }
  for option in ("value=cost columns=tool " .. options):gmatch("%S+") do
    table.move({ "-O", reporter .. "." .. option }, 1, 2, #words + 1, words)
  end
  return (box:tare(words).stdout:gsub(" +", " "))
end

t.test("a speed-up is over the baseline, and a case that a column lacks has not passed", function(box)
  prepare(box, "echo 16")
  t.holds(
    report(box, "table", "show=speedup"),
    "cost: speedup over old",
    "x 1.00× 4.00×",
    "z missing n/a",
    "geomean 1.00× 2.00×",
    "passing 2/3 3/3"
  )
  t.holds(report(box, "markdown", "show=ratio baseline=new"), "| x | 4.00× | 1.00× |")
end)

t.test("a failed case is named and stays out of the summary", function(box)
  prepare(box, "false")
  t.holds(report(box, "table", "summary=mean"), "z missing failed", "mean 5.000 ms 2.000 ms", "passing 2/3 2/3")
end)

t.test("cases that share a cell are combined, and CSV gives their figures with the unit", function(box)
  prepare(box, "echo 16")
  t.holds(report(box, "csv", "rows=class summary=sum"), "table,class,old,new", "cost (ms),A,10,20")
end)

t.test("a wrong name is an error with the nearest right one", function(box)
  prepare(box, "echo 16")
  t.holds(report(box, "table", "rows=modle", 3), "A.m[model=x,tool=old]")
  t.holds(box.last.stderr, '"modle"', '"model"')
  t.holds(report(box, "markdown", "value=cots", 3), "model=x")
  t.holds(box.last.stderr, '"cots"', '"cost"')
  report(box, "csv", "rows=tool", 3)
  t.holds(box.last.stderr, "both rows and columns")
  report(box, "table", "show=speedups", 2)
  t.holds(box.last.stderr, '"speedup"')
end)

t.test("`where` narrows the cases", function(box)
  prepare(box, "echo 16")
  local options = { "-O", "table.value=cost", "-O", "table.columns=tool", "-O", "table.where={model: x}" }
  t.holds(box:tare({ "report", "-r", "table", table.unpack(options) }).stdout:gsub(" +", " "), "passing 1/1 1/1")
end)

t.finish()
