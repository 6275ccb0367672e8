--- Which column of a sheet is what.
local t = require "sandbox"

local function import(box, sheet, ...)
  box:write("sheet.csv", sheet)
  return box:result { "import", "sheet.csv", ... }
end

t.test("the first text names the case, and one line says what each column is", function(box)
  for _, sheet in ipairs {
    "Date,Run,Algorithm,Size,Time(ms)\n2026-01-01,1,quick,8,10\n2026-01-02,2,quick,8,12\n2026-01-02,1,quick,64,90\n",
    "Sorting; March\r\n\r\nDATE;RUN;ALGORITHM;SIZE;TIME (MS)\r\n01.01.2026;1;quick;8;10,0\r\n;;;;\r\n2.1.2026;2;quick;8;12\r\n2.1.2026;1;quick;64;90",
    "date\trun\talgorithm\tsize\ttime [ms]\nJan 1, 2026\t1\tquick\t8\t10\n2 January 2026\t2\tquick\t8\t12\n1/2/26\t1\tquick\t64\t90\n",
  } do
    local result = import(box, sheet)
    t.same(
      { result:all "id", result:values("quick[size=8]", "time") },
      { { "quick[size=8]", "quick[size=64]" }, { 10, 12 } }
    )
    t.holds(box.last.stderr, "name: algorithm; parameters: size; metrics: time; ignored: date, run", "--with params=")
  end
end)

t.test("options name, add and drop columns", function(box)
  local sheet = "host,job,load,note,score\na,x,1.5,fine,7\n"
  t.same(
    import(box, sheet, "--with", "name=Job", "--with", "params=load", "--with", "ignore=note"):all "id",
    { "x[host=a,load=1.5]" }
  )
  t.holds(box:tare({ "import", "sheet.csv", "--with", "params=lod", code = 2 }).stderr, 'no column "lod"', '"load"?')
end)

t.test("a sweep's settings are never averaged, and a measured count is no setting", function(box)
  t.same(import(box, "name,threads,time_ms\na,1,9\na,2,5\n"):all "id", { "a[threads=1]", "a[threads=2]" })
  t.same(import(box, "name,threads,time_ms\na,1,9\nb,2,5\n"):all "id", { "a", "b" })
  t.same(import(box, "job,ahead,time_ms\na,1,9\na,1,8\na,2,5\na,2,4\n"):all "id", { "a[ahead=1]", "a[ahead=2]" })
  local counted = import(box, "job,swaps,time_ms\na,113,9\na,127,8\na,98,5\n")
  t.same(counted:values("a", "swaps"), { 113, 127, 98 })
  t.holds(counted.run.warnings, "--with params=swaps")
end)

t.test("two sheets of one sweep are compared, and kept apart in one import", function(box)
  box:write("monday.csv", "size,time_ms\n8,1\n64,10\n")
  box:write("tuesday.csv", "size,time_ms\n8,1\n64,30\n")
  local compared = box:result { "compare", "monday.csv", "tuesday.csv", "--fail-on", "worse", code = 4 }
  t.same(t.verdicts(compared, { "case" }), { ["sheet[size=8]"] = "inconclusive", ["sheet[size=64]"] = "worse" })
  t.same(#box:result({ "import", "monday.csv", "tuesday.csv" }).cases, 4)
end)

t.test("a row that failed adds no figure, however the sheet says so", function(box)
  for _, sheet in ipairs {
    "name,t,Status\na,5,PASS\na,1,Failed: no disk\n",
    "name,t,status\na,5,\na,1,timed out\n",
    "name,t,success\na,5,True\na,1,False\n",
    "name,t,error\na,5,\na,1,no disk\n",
    "name,t,exit_code\na,5,0\na,1,137\n",
    "name,t\na,5\na,OOM\n",
    "name,t,status\na,5,ok\na,1,lost its device\n",
    "name,t,status\na,5,0\na,1,139\n",
    "name,t,Return Code\na,5,0\na,1,1\n",
    "name,t,failed\na,5,no\na,1,yes\n",
  } do
    box:write("sheet.csv", sheet)
    local result = box:result { "import", "sheet.csv", code = 1 }
    t.same({ result:all "id", result:values("a", "t") }, { { "a" }, { 5 } })
    t.holds(result.cases[1].message, "line 3")
  end
end)

t.test("a first row that failed is no header, and text under `run` is no count", function(box)
  box:write("first.csv", "job,time_ms\nslow,OOM\nfast,10\nmid,20\n")
  t.same(box:result({ "import", "first.csv", code = 1 }):all "status", { "failed", "ok", "ok" })
  t.same(import(box, "name,run,t\na,cold,9\na,warm,1\n"):all "id", { "a[run=cold]", "a[run=warm]" })
  t.holds(import(box, "job,time_ms,batch\na,1,1\na,8,8\n").run.warnings, "--with params=batch")
end)

t.test("a row that sums up the others is no case, and a benchmark called total is one", function(box)
  local result = import(box, "name,t\na,1\nb,2.5\nTotal,3.5\nAverage,1.75\n")
  t.same(result:all "id", { "a", "b" })
  t.holds(result.run.warnings, 'line 4: "Total"')
  t.same(import(box, "name,gpus,time\na,4,1\nb,4,2\ntotal,4,40\n"):all "id", { "a", "b", "total" })
end)

t.test("a heading gives the unit and the direction, but not that of a spread", function(box)
  local found = {}
  local sheet = "name,time_ms,peak_MB,req/s,bytes_per_second,stddev_ms,t_min,energy (J),score\na,1,1,1,1,1,1,1,1\n"
  for name, metric in pairs(import(box, sheet, "--with", "better=score:higher").cases[1].metrics) do
    found[name] = (metric.unit or "") .. " " .. (metric.better or "")
  end
  t.same(found, {
    time_ms = "ms lower",
    peak_mb = "MB lower",
    ["req/s"] = " higher",
    bytes_per_second = " higher",
    stddev_ms = "ms ",
    t_min = " ",
    energy = "J lower",
    score = " higher",
  })
end)

t.finish()
