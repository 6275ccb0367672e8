--- Built-in reporters, users' own, and where their output goes.
local t = require "sandbox"
local text = require "tare.text"

local SIMPLE = "trials: 2\nbenchmarks: {A: {methods: {a: 'true', b: 'true'}}}\n"

t.test("the JSON has its nulls and empty objects, and is valid whatever it holds", function(box)
  box:write(
    "tare.yaml",
    "trials: 1\nbenchmarks: {A: {methods: {m: {run: cat odd, metrics: {w: {match: '(.+)', type: text}}}}}}"
  )
  box:write("odd", 'caf\233 "\1"')
  local written = box:tare({ "run", "-r", "json" }).stdout
  t.holds(
    written,
    '{"schema":1,',
    '"labels":{}',
    '"params":{}',
    '"parent":null',
    '"variant":null',
    '"signal":null',
    '"stddev":null'
  )
  t.holds(written, '"comparisons":[]', '"text":"caf\u{FFFD} \\"\\u0001\\""')
end)

t.test("the table is aligned in any script, fits any width, and shows why a case failed", function(box)
  box:run(
    [[
    trials: 3
    benchmarks:
      A:
        matrix: {p: [plain, 日本語のテキスト, "é\e[31m|<b>"]}
        methods: {m: {run: "echo {{trial}}500", metrics: {t: {match: '(\d+)', unit: us, better: lower}}}}
      B: {methods: {m: "seq 30; printf 'a\\rlast words'; exit 3"}}
  ]],
    { code = 1 }
  )
  local report, columns = box:tare({ "report" }).stdout, {}
  for before in report:gmatch("\n(A%.m[^\n]-)2%.500 ms") do
    columns[#columns + 1] = text.width(before)
  end
  t.same(columns, { columns[1], columns[1], columns[1] })
  t.holds(report, "█   █  █", "failed: B.m: exited with code 3", "│ 30\n", "│ last words\n")
  t.lacks(report, "\27")
  for _, width in ipairs { 50, 80 } do
    for line in box:tare({ "report", "-O", "table.width=" .. width }).stdout:gmatch("[^\n]+") do
      assert(text.width(line) <= width or line:find("└"), line)
    end
  end
  t.lacks(box:tare({ "report", "-O", "table.metrics=[t]" }).stdout, "peak_memory")
  t.holds(box:tare({ "report", "-r", "markdown" }).stdout, "é\\|&lt;b&gt;", "| 2.500 ms", "```text\n22\n")
end)

t.test("on a terminal there is a progress bar and colour, unless NO_COLOR is set", function(box)
  t.needs "script"
  local command = [[TERM=xterm script -qec "tare time --trials 3 'sleep 0.15'" /dev/null]]
  t.holds(box:sh("NO_COLOR= " .. command), "█", "time.sleep 0.15  trial 2/3", "s left", "\27[32m")
  t.lacks(box:sh("NO_COLOR=1 " .. command), "\27[32m")
end)

t.test("a user's reporter follows the run, and is made of the built-in parts", function(box)
  box:write(
    "lib/reporters/mine.lua",
    [[
    local markdown = require "tare.reporters.markdown"
    return {
      on_start = function(run, ctx) ctx:write("start ", run.name, ";") end,
      on_trial = function(trial, case, ctx) ctx:write(case.method, trial.number, ";") end,
      on_case = function(case, ctx) ctx:write(case.metrics.wall_time.n, ";") end,
      report = function(result, ctx) ctx:write(ctx.options.size + 0.1, markdown.heading(ctx:run(result.run.id))) end,
    }
  ]]
  )
  box.env.TARE_PATH = "elsewhere:lib"
  box:write("tare.yaml", SIMPLE .. "reporters: [{mine: {size: 0.2, output: mine.txt}}]")
  box:tare { "run" }
  t.holds(box:read "mine.txt", "start tare;a1;a2;2;b1;b2;2;0.30000000000000004## tare: ok")
end)

t.test("a reporter that fails costs only its own output", function(box)
  box:write("old.txt", "old")
  box:write(
    "bad.lua",
    "return { report = function(result, ctx)\n  result.cases = {}; ctx:write('half'); error({})\nend }"
  )
  box:write("quits.lua", "return { report = print, on_trial = function() os.exit(0) end }")
  box:write("tare.yaml", SIMPLE)
  local done =
    box:tare { "run", "-r", "bad.lua=old.txt", "-r", "quits.lua", "-r", "table", "-r", "json=old.txt/x", code = 3 }
  t.holds(done.stderr, "bad.lua:2", "quits.lua:1", "old.txt")
  t.holds(done.stdout, "A.b")
  t.same(box:read "old.txt", "old")
  box:tare { "report", "-r", "bad.lua", "-O", "bad.optional=true" }
  t.holds(box:refusal(SIMPLE, "-r", "json=x", "-r", "table=./x"), "both write")
end)

t.test("a secret is blanked in reports and messages", function(box)
  box.env.TOKEN = "s3cr3t"
  box:write("a.lua", "return { report = function(_, ctx) ctx:write('<', ctx:secret('TOKEN'), '>') end }")
  box:write("b.lua", "return { report = function(_, ctx) error(ctx:secret('TOKEN')) end }")
  local done = box:tare { "time", "true", "-r", "a.lua", "-r", "b.lua", code = 3 }
  t.same(done.stdout, "<***>")
  t.lacks(done.stderr, "s3cr3t")
end)

t.test("a report is written through a FIFO, a link and /dev/stdout", function(box)
  box:run(SIMPLE)
  box:sh [[
    mkfifo fifo; echo old > target; chmod 600 target; ln -s target link; ln -s absent dangling
    cat fifo > piped &
    { echo first; tare report -r json=fifo -r json=link -r json=dangling -r json=/dev/stdout; echo last; } > redirected
    wait; [ -p fifo ] && [ -L link ] && [ -L dangling ] && [ $(stat -c %a target) = 600 ]
  ]]
  local want = box:read "result.json"
  t.same(
    { box:read "piped", box:read "target", box:read "absent", box:read "redirected" },
    { want, want, want, "first\n" .. want .. "last\n" }
  )
end)

t.test("a script runs recipes and reports them", function(box)
  box:write(
    "script.lua",
    [[
    local tare = require "tare"
    local recipe = { vars = { code = 0 }, benchmarks = { A = { methods = { m = "exit {{code}}", n = "true" } } } }
    local result, code = tare.run(recipe, { trials = 2, set = { code = 5 }, patterns = { "A.m" }, reporter = { "json=a.json" } })
    tare.report(nil, { reporter = "json=b.json" })
    print(..., #arg, code, #result.cases, result.cases[1].trials[2].exit_code)
  ]]
  )
  t.same(box:tare({ "lua", "script.lua", "--flag", "b" }).stdout, "--flag\t2\t1\t1\t5\n")
  t.same(box:read "a.json", box:read "b.json")
  t.holds(box:tare({ "lua", "-e", "error('oh')", code = 1 }).stderr, "oh", "traceback")
end)

t.finish()
