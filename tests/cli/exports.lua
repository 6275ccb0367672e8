--- The reporters that write other tools' formats.
local csv = require "tare.csv"
local json = require "tare.json"
local t = require "sandbox"

local MIXED = [[
  trials: 3
  benchmarks:
    A:
      matrix: {n: [1]}
      methods:
        good: {run: "echo {{trial}}", metrics: {t: {match: '(.+)', unit: ms}, rate: {match: '(.+)', unit: kB/ms}}}
        checked: {run: "echo 5", metrics: {t: {match: '(.+)', unit: ms}}, checks: {t: {max: 1}}}
        crashes: {run: "echo 777; exit 1", metrics: {t: {match: '(.+)', unit: ms}}}
]]

local function sheet(box, ...)
  local rows = {}
  for cells in csv.rows_of(box:tare({ "report", "-r", "csv", ... }).stdout) do
    rows[#rows + 1] = cells
    t.same(#cells, #rows[1])
  end
  return rows
end

local function exported(box, name, ...) return assert(json.decode(box:tare({ "report", "-r", name, ... }).stdout)) end

t.test("CSV reads back with the same values, and a failure does not read back as a pass", function(box)
  local run = box:run(MIXED, { code = 1 })
  t.same(sheet(box, "-O", "csv.metrics=t")[8], { "A.crashes[n=1]", "failed", "" })
  box:tare { "report", "-r", "csv=r.csv" }
  local back = box:result { code = 1, "import", "r.csv" }
  t.same(back:all "id", { "A.good[n=1]", "A.checked[n=1]", "A.crashes[n=1]" })
  t.same(back:all "status", { "ok", "failed", "failed" })
  box:tare { "report", run.run.id, "-r", "csv=cases.csv", "-O", "csv.per=case" }
  t.holds(box:tare({ code = 2, "import", "cases.csv" }).stderr, "summaries, not trials")
  for name, metric in pairs(run.cases[1].metrics) do
    t.same({ back.cases[1].metrics[name].values, back.cases[1].metrics[name].unit }, { metric.values, metric.unit })
  end
end)

t.test("CSV has a row for each case, or a pivot", function(box)
  box:run(MIXED, { code = 1 })
  local rows = sheet(box, "-O", "csv.per=case", "-O", "csv.metrics=t")
  t.same(table.concat(rows[1], ","), "name,status,n,t n,t median (ms),t mean (ms),t stddev (ms),t min (ms),t max (ms)")
  t.same(table.concat(rows[2], ","), "A.good[n=1],ok,1,3,2,2,1,1,3")
  t.same(table.concat(rows[3], ","), "A.checked[n=1],failed,1,3,5,5,0,5,5")
  rows = sheet(box, "-O", "csv.rows=method", "-O", "csv.columns=n", "-O", "csv.value=t")
  t.same({ rows[2][2], rows[2][3], rows[3][3] }, { "good", "2", "failed" })
  t.holds(box:tare({ "report", "-r", "csv", "-O", "csv.per=run", code = 3 }).stderr, "trial or case")
end)

t.test("CSV starts no formula, and keeps odd columns apart", function(box)
  box:write(
    "lines",
    [[
    {"name": "=sum", "value": -1}
    {"name": "Name", "value": 2}
    {"name": "x(ms)", "value": 3}
    {"name": "X(s)", "value": 4}
    {"name": "word", "text": "@a, \"b\""}
  ]]
  )
  box:run [[
    trials: 1
    variants: {3.10: {}, 3.11: {}}
    benchmarks: {-A: {methods: {m: 'cat lines >> "$TARE_METRICS"'}}}
  ]]
  local written = box:tare({ "report", "-r", "csv" }).stdout
  t.holds(written, ",'=sum,Name_2,x(ms) (),X(s) (),word\n", "\n'-A.m,'3.10,,", ',-1,2,3,4,"\'@a, ""b"""\n')
  local back = box:result { "import", box:write("r.csv", written) }
  t.same(back:all "id", { '-A.m[variant=3.10,word=@a, "b"]', '-A.m[variant=3.11,word=@a, "b"]' })
  t.same({ back.cases[1].metrics["=sum"].values, back.cases[1].metrics["x(ms)"].values }, { { -1 }, { 3 } })
end)

t.test("children and devices stay apart, and a repeated attempt gives no figure", function(box)
  box:write(
    "bench",
    [[
    [ -e "$1" ] && value=1 || value=999
    echo "{\"case\": \"c\", \"name\": \"v\", \"value\": $value}" >> "$TARE_METRICS"
    touch "$1"; [ $value = 1 ]
  ]]
  )
  box:run(
    "trials: 1\nretries: 1\nhardware: {a: {kind: local}, b: {kind: local}}\n"
      .. "benchmarks: {A: {methods: {m: 'sh bench {{device}}'}}}",
    { "--hardware", "a", "--hardware", "b" }
  )
  local written = box:tare({ "report", "-r", "csv", "-O", "csv.metrics=v" }).stdout
  t.holds(written, "name,device,status,v\n", "A.m/c,a,,1\n", "A.m/c,b,,1\n")
  t.lacks(written, "999")
  t.same(
    exported(box, "bencher", "-O", "bencher.metrics=v"),
    { ["A.m/c on a"] = { v = { value = 1 } }, ["A.m/c on b"] = { v = { value = 1 } } }
  )
end)

t.test("JUnit tells failures from errors, and is well-formed whatever was printed", function(box)
  box:write("odd", "]]> <&\1\255\u{FFFF} last words\n")
  box:run(
    [[
    trials: 1
    variants: {old: {vars: {size: 1}}, new: {vars: {size: 2}}}
    compare: {metrics: [size], exact: [size]}
    benchmarks:
      A:
        methods:
          grows: {run: "echo {{size}}", metrics: {size: {match: '(.+)'}}}
          checked: {run: "echo 5", metrics: {size: {match: '(.+)'}}, checks: {size: {max: 1}}}
          crashes: {run: "cat odd; exit 1", matrix: {p: ['<"&']}}
          hangs: {run: sleep 60, timeout: 50ms}
          known: {run: "false", gate: false}
  ]],
    { code = 1 }
  )
  box:tare { "report", "-r", "junit=r.xml" }
  box:write(
    "read.py",
    [[
    import xml.etree.ElementTree as xml
    root = xml.parse("r.xml").getroot()
    for key, tag in dict(tests="testcase", failures="failure", errors="error", skipped="skipped").items():
        assert int(root.get(key)) == len(list(root.iter(tag))), key
    for case in root.iter("testcase"):
        print(case.get("name"), *[f"{part.tag} {part.get('type')} {part.text}" for part in case if part.tag != "system-out"])
  ]]
  )
  t.holds(
    box:sh "python3 read.py",
    "A.grows (old)\n",
    "A.grows (new) failure worse size of A.grows",
    "A.checked (new) failure check",
    'A.crashes[p=<"&] (new) error failed ]]> <&',
    "last words",
    "A.hangs (new) error timeout",
    "A.known (new) skipped"
  )
end)

t.test("JUnit knows a failed check by the trials that count, whatever the message says", function(box)
  box:write(
    "flaky",
    [[
    if [ -e "$1" ]; then echo '{"name": "size", "value": 5, "case": "child"}' >> "$TARE_METRICS"; exit; fi
    echo '{"error": "not yet", "case": "child"}' >> "$TARE_METRICS"
    touch "$1"; exit 1
  ]]
  )
  box:write("mimic", [[echo '{"error": "check failed: no GPU"}' >> "$TARE_METRICS"; exit 1]])
  box:run(
    [[
    trials: 1
    benchmarks:
      A:
        methods:
          mimic: {run: sh mimic}
          retried: {run: sh flaky tried, retries: 1, checks: {size: {max: 1}, wall_time: {max: 1ns}}}
  ]],
    { code = 1 }
  )
  t.holds(
    box:tare({ "report", "-r", "junit" }).stdout,
    '<error type="failed" message="check failed: no GPU',
    '<failure type="check" message="check failed: wall_time',
    '<failure type="check" message="check failed: size'
  )
end)

t.test("dashboards get only what passed, in steady units", function(box)
  local run = box:run(MIXED, { code = 1 })
  local bencher = exported(box, "bencher")
  t.same(require("tare.options").keys(bencher), { "A.good[n=1]" })
  t.same(bencher["A.good[n=1]"].t, { value = 2e6, lower_value = 1e6, upper_value = 3e6 })
  t.near(bencher["A.good[n=1]"].latency.value, run.cases[1].metrics.wall_time.median * 1e9)

  t.same(
    exported(box, "action-benchmark", "-O", "action-benchmark.metrics=t,rate"),
    { { name = "A.good[n=1]: t", unit = "ns", value = 2e6, range = "± 1e+06" } }
  )
  t.holds(box.last.stderr, "better when lower: rate;")
  t.same(
    exported(box, "action-benchmark", "-O", "action-benchmark.better=higher"),
    { { name = "A.good[n=1]: rate", unit = "B/s", value = 2e6, range = "± 1e+06" } }
  )

  local records = exported(box, "pytorch-v3", "-O", "pytorch-v3.metrics=t", "-O", "pytorch-v3.mode=training")
  t.same(records[1].metric, { name = "t", benchmark_values = { 1e6, 2e6, 3e6 }, extra_info = { unit = "ns" } })
  t.same({ records[1].benchmark.mode, records[1].model }, { "training", { name = "A.good", extra_info = { n = "1" } } })
  t.same({ #records, records[2].metric.name, records[3].metric.name }, { 3, "FAILURE_REPORT", "FAILURE_REPORT" })
end)

t.test("another tool's summary is exported as one", function(box)
  box:tare {
    "import",
    box:write("h.json", '{"results": [{"command": "c", "mean": 2, "median": 3, "stddev": 1, "min": 1, "max": 4}]}'),
  }
  t.same(sheet(box), { { "name", "status", "wall_time median (s)" }, { "c", "", "3" } })
  t.same(exported(box, "pytorch-v3")[1].metric.extra_info.summary, "median")
end)

t.test("names are the same with --against, and fit Bencher's limit", function(box)
  local long = ("é"):rep(600)
  box:write(
    "tare.yaml",
    ("trials: 1\nbenchmarks: {A: {matrix: {p: [%s1, %s2, x]}, methods: {m: 'true'}}}"):format(long, long)
  )
  box:sh "git init -q; git add tare.yaml; git commit -qm first; tare run"
  local names = require("tare.options").keys(exported(box, "bencher"))
  t.same({ #names, names[1] }, { 3, "A.m[p=x]" })
  assert(#names[2] <= 1024 and utf8.len(names[2]), names[2])
  box:tare { "run", "--against", "HEAD" }
  t.same(require("tare.options").keys(exported(box, "bencher")), names)
end)

t.finish()
