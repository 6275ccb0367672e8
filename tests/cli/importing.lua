--- `tare import` and `parse:`, whatever the format.
local t = require "sandbox"

local function go(name, value) return ("Benchmark%s-2 \t 100 \t %s ns/op\n"):format(name, value) end

t.test("a log reads the same packed, in UTF-16, from a pipe, and amid noise", function(box)
  local log = "\0\255 10%\r 99%\r\27[1m" .. go("A", "1,234.5"):gsub("\n", "\27[0m\r\n") .. go("A", 2.5)
  box:write("plain", log)
  box:write("far", ("a line of no interest\n"):rep(20000) .. log)
  box:write("wide", "\255\254" .. go("A", 1234.5):gsub(".", "%0\0") .. go("A", 2.5):gsub(".", "%0\0"))
  box:sh "gzip -c plain > a.gz; xz -c plain > a.xz; zstd -qc plain > a.zst"
  for _, name in ipairs { "plain", "far", "wide", "a.gz", "a.xz", "a.zst" } do
    t.same(box:result({ "import", name }):values("BenchmarkA-2", "time"), { 1234.5, 2.5 })
  end
  t.holds(box:sh "cat a.gz | tare import - -r json", "[1234.5,2.5]")
end)

t.test("a damaged or ambiguous file is refused by name, and nothing of it is stored", function(box)
  box:write("plain", go("A", 1):rep(9000))
  box:sh "gzip -c plain | head -c 400 > cut.gz; xz -c plain | head -c 100 > cut.xz; gzip -c plain > flipped.gz"
  local packed = box:read "flipped.gz"
  box:write("flipped.gz", packed:sub(1, -9) .. "XXXX" .. packed:sub(-4))
  box:write("comma", go("A", 1) .. go("A", "1,234"))
  box:write("notes", "nothing to see")
  box:write("empty", "")
  box:write("wrong.json", '{"results": [{"command": "a", "times": [1]}, {"command": 5}]}')
  box:write("deep.json", '{"results": [{"command": ' .. ("["):rep(300))
  for name, cause in pairs {
    ["cut.gz"] = "cut short",
    ["cut.xz"] = "cannot unpack",
    ["flipped.gz"] = "damaged",
    comma = 'line 2: the comma in "1,234"',
    notes = "no known format",
    empty = "it is empty",
    absent = "No such file",
    ["wrong.json"] = 'result 2: "command"',
    ["deep.json"] = "limit",
  } do
    t.holds(box:tare({ "import", name, code = 2 }).stderr, name, cause)
  end
  t.same(box:lines { "runs" }, {})
  t.holds(box:tare({ "import", "--format", "gbnech", "plain", code = 2 }).stderr, '"gbench"?')
end)

t.test("one bad file among many costs only itself", function(box)
  box:write("d/a.txt", go("A", 1))
  box:write("d/b.json", '{"results": [{"command": "half", "times": [1]}, {}]}')
  box:write("d/sub/c.txt", go("A", 3) .. go("B", 4))
  box:write("d/.git/config", "hidden")
  local result = box:result { "import", "d", "--label", "k=v", code = 1 }
  t.same(
    { result:all "id", result:values("BenchmarkA-2", "time"), result.run.labels },
    { { "BenchmarkA-2", "BenchmarkB-2" }, { 1, 3 }, { k = "v" } }
  )
  t.holds(result.run.warnings, "d/b.json")
  t.holds(result.cases[1].warnings, "several files")
  t.lacks(box.last.stderr, ".git")
end)

t.test("a result reads back whole, and --each stores it once", function(box)
  box:write(
    "child",
    [[echo '{"name": "v", "value": 2, "case": "c", "unit": "ms", "step": 7}' >> "$TARE_METRICS"; echo 1; echo 3 pass]]
  )
  local first = box:run(
    [[
    trials: 2
    retries: 1
    vars: {x: 3.10}
    benchmarks:
      A.B:
        matrix: {results: [1], command: [é]}
        methods:
          m: {run: sh child, metrics: {s: {match: '(\d)', reduce: max}, w: {match: '(pass)', type: text}}, checks: {s: {max: 2}}}
          known: {run: "false", expect: fail}
          loose: {run: "kill $$", gate: false}
  ]],
    { "--label", "night=1", code = 1 }
  )
  box:sh "mkdir old; mv result.json old/first.json; rm -r ws"
  t.same(box:result { "import", "--each", "old" }, first)
  box:write("old/second.txt", go("A", 1))
  for _ = 1, 2 do
    box:tare { "import", "--each", "old" }
  end
  t.same(#box:lines { "runs" }, 3)
  t.same(box:result({ "import", "old/first.json", code = 1 }).cases, first.cases)
  t.holds(box:tare({ "run", "--resume", code = 2 }).stderr, "imported")
end)

t.test("`parse` reads a trial's output, a file, a step or a hook", function(box)
  box:write("two", go("A", 1) .. go("A", 3))
  box:write("other", go("B", 5))
  local result = box:run(
    [[
    trials: 2
    benchmarks:
      P:
        methods:
          out: {run: cat two, parse: go, checks: {time: {max: 2}}}
          err: {run: cat two >&2, parse: go, metrics: {time: {reduce: max, unit: us/op}}}
          file: {run: "gzip -c two > {{output_dir}}/x", parse: {format: go, file: "{{output_dir}}/x"}}
          step: {steps: [cat two, {run: cat other, parse: go}], after: {run: cat two, parse: go}}
          crash: {run: cat two; false, parse: go}
          silent: {run: "true", parse: go}
  ]],
    { code = 1 }
  )
  t.same(
    { result:values("P.out/BenchmarkA-2", "time"), result:values("P.err/BenchmarkA-2", "time") },
    { { 2, 2 }, { 0.003, 0.003 } }
  )
  t.same(result:case("P.file/BenchmarkA-2").trials[2].samples.time.series, { 1, 3 })
  t.same(
    { result:values("P.step/BenchmarkB-2", "time"), result:case("P.step/BenchmarkA-2").trials[1].samples.time.series },
    { { 5, 5 }, { 1, 3 } }
  )
  t.same({ result:case("P.crash").status, result:values("P.crash/BenchmarkA-2", "time") }, { "failed", { 2, 2 } })
  t.holds(result:case("P.silent").message, "no result")
  t.holds(box:refusal "benchmarks: {A: {methods: {m: {run: a, parse: megatorn}}}}", "tare.yaml:1:47", '"megatron"?')
end)

t.test("a user's parser is detected and used like a built-in one", function(box)
  box:write(
    "suites/race.lua",
    [[
    return { parser = { signature = "^lap ", parse = function(source, emit)
      local laps = { "^lap (?<n>\\d+): (?<time>[\\d.]+)(?<time_unit>m?s)", columns = { n = "", time = "s" } }
      source:scan { laps }
      emit { metrics = { { name = "lap", unit = "s", series = laps.time, steps = laps.n, reduce = "min" } } }
    end } }
  ]]
  )
  box:write("monday.log", "lap 1: 1500ms\nlap 2: 1.25s\n")
  t.same(
    box:result({ "import", "monday.log" }):case("monday").trials[1].samples.lap,
    { value = 1.25, series = { 1.5, 1.25 }, steps = { 1, 2 } }
  )
end)

t.test("a match may bring its unit, and is never cut short", function(box)
  local function read(pattern, text, code)
    box:write("log", text)
    return box:run(
      ("benchmarks: {A: {methods: {m: {run: cat log, trials: 1, metrics: {t: {match: '%s', unit: ms}}}}}}"):format(
        pattern
      ),
      { code = code }
    ).cases[1]
  end
  for _, pattern in ipairs { [[t=(\S+)]], [[t=([\d.]+)(\w+)]], [[(t)=(?<value>[\d.]+)(?<unit>\w+)]] } do
    t.same(read(pattern, "t=900us\nt=1.1ms").trials[1].samples.t.series, { 0.9, 1.1 })
  end
  t.same(
    read([[t=(\S+)]], "t=1,5\nt=1,234.5\nt=2.5, more\nt=−3").trials[1].samples.t.series,
    { 1.5, 1234.5, 2.5, -3 }
  )
  t.same(read([[^(\d+),\d+ a-(?:\d)]], "10,20 a-5").metrics.t.values, { 10 })
  t.holds(read([[t=(\S+)]], "t=1,234", 1).message, '"1,234"', "thousands or decimals")
  t.holds(read([[t=(\S+)]], "t=5GiB", 1).message, "cannot be converted")
  for _, text in ipairs { "1,5", "1,234.5", "1.5e-03", "-5" } do
    t.holds(read([[([\d.]+) ms]], "t= " .. text .. " ms", 1).message, 'of "' .. text .. '"')
    t.holds(read([[t=\D*?([\d.]+)]], "t=" .. text:gsub("^%-5", "5,1") .. " ms", 1).message, "takes only")
  end
end)

t.test("a large file has a progress bar", function(box)
  t.needs "script"
  box:write("large", go("A", 1) .. ("x"):rep(99):gsub("$", "\n"):rep(100000))
  t.holds(box:sh [[TERM=xterm script -qec "tare import large" /dev/null]], "large  reading")
end)

t.finish()
