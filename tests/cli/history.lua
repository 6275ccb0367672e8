--- `tare history`.
local json = require "tare.json"
local t = require "sandbox"

local function history(box, ...) return assert(json.decode(box:tare({ "history", "-r", "json", ... }).stdout)) end

--- A result of day `day`, with one trial for each of `given.values`.
local function write_run(box, day, given)
  local trials = {}
  for i, value in ipairs(given.values) do
    trials[i] = { number = i, attempt = 1, status = "ok", samples = { score = { value = value } } }
  end
  local metrics = { score = { unit = given.unit or "s", better = given.better } }
  local environment = { host = given.host or "one", cpu = "chip", git = { commit = ("c%02d"):format(day) } }
  local started = ("2026-01-%02dT00:00:00Z"):format(day)
  local result = {
    schema = 1,
    run = { id = "day" .. day, name = "nightly", started = started, environment = environment, labels = given.labels },
    cases = { { id = "A.b", class = "A", method = "b", device = "local", trials = trials, metrics = metrics } },
  }
  result.run.devices = { ["local"] = { kind = given.identity and "ssh" or "local", identity = given.identity } }
  box:write(("runs/%02d.json"):format(99 - day), json.encode(result)) -- so that they are stored newest first
end

local function import(box) box:tare { "import", "--each", "runs" } end

local function write_step(box, after, better)
  for day = 1, 20 do
    local level = (day > 12 and after or 1) + day % 3 / 1e4
    write_run(box, day, { values = { level, level, 50 }, better = better })
  end
  import(box)
end

t.test("a step has a size, a verdict and a commit range, in the order of measurement", function(box)
  write_step(box, 1.1, "lower")
  local line = history(box).lines[1]
  t.same({ #line.values, #line.changes, line.changes[1].verdict }, { 20, 1, "worse" })
  t.near(line.changes[1].size, 0.1, 0.01)
  t.holds(
    box:lines { "history", "A" },
    "nightly, one, chip",
    "▁▁████████ ",
    "1.100 s",
    "+10.0%",
    "worse",
    "c12..c13"
  )
end)

t.test("any reporter with a `history` shows it, and the others are refused by name", function(box)
  write_step(box, 1.1, "lower")
  box:write(
    "mine.lua",
    "return {report = print, history = function(h, ctx) ctx:write(ctx.options.word, table.remove(h.lines).case) end}"
  )
  box:tare { "history", "-r", "mine.lua=mine.txt", "-O", "mine.word=last ", "-r", "markdown=history.md" }
  t.holds(box:read "mine.txt", "last", "A.b")
  t.holds(box:read "history.md", "## nightly, one, chip", "| 1.100 s |", "| worse", "c12..c13")
  box:write("plain.lua", "return { report = print }")
  t.holds(box:tare({ code = 2, "history", "-r", "table", "-r", "plain.lua" }).stderr, '"plain" cannot show a history')
  t.same(box.last.stdout, "")
  box:write("broken.lua", "return { report = print, history = function() error 'oops' end }")
  t.holds(box:tare({ code = 3, "history", "-r", "broken.lua", "-r", "table" }).stdout, "+10.0%")
  t.holds(box.last.stderr, "broken.lua:1: oops")
end)

t.test("a rise is better where higher is", function(box)
  write_step(box, 1.1, "higher")
  t.same(history(box).lines[1].changes[1].verdict, "better")
end)

t.test("a metric with no direction has no verdict", function(box)
  write_step(box, 0.5)
  t.near(history(box).lines[1].changes[1].size, -0.5, 0.01)
  t.lacks(box:lines { "history" }, "worse")
  t.lacks(box:lines { "history" }, "better")
end)

t.test("a step under 2% is not flagged", function(box)
  write_step(box, 1.015, "lower")
  t.same(history(box).lines[1].changes, {})
end)

t.test("units convert, and unlike units and machines stay apart", function(box)
  write_run(box, 4, { values = { 1 } })
  write_run(box, 3, { values = { 2000 }, unit = "ms" })
  write_run(box, 2, { values = { 3 }, unit = "B" })
  write_run(box, 1, { values = { 4 }, host = "two" })
  import(box)
  local lines = history(box).lines
  t.same(t.pluck(lines, "values"), { { 2, 1 }, { 3 }, { 4 } })
  t.same(t.pluck(lines, "runs"), { { 2, 3 }, { 1 }, { 0 } })
  t.holds(box:lines { "history" }, "nightly, one", "nightly, two")
end)

t.test("two devices of one name stay apart", function(box)
  write_run(box, 1, { values = { 1 }, identity = "board 1" })
  write_run(box, 2, { values = { 2 }, identity = "board 2" })
  import(box)
  t.holds(box:lines { "history" }, "nightly, board 1", "nightly, board 2")
end)

t.test("only the last attempt counts, for a child too", function(box)
  box:write(
    "bench.sh",
    [[
    if [ -e tried ]; then echo '{"case": "kept", "name": "score", "value": 2}'; exit; fi > "$TARE_METRICS"
    touch tried
    printf '{"case": "%s", "name": "score", "value": 100}\n' kept dropped > "$TARE_METRICS"
    exit 1
  ]]
  )
  box:run "trials: 1\nretries: 1\nbenchmarks: {A: {methods: {b: sh bench.sh}}}"
  local lines = history(box, "--metric", "score").lines
  t.same({ t.pluck(lines, "case"), lines[1].values }, { { "A.b/kept" }, { 2 } })
end)

t.test("labels narrow the runs, and a bisection must be asked for", function(box)
  write_run(box, 1, { values = { 1 }, labels = { branch = "main" } })
  write_run(box, 2, { values = { 2 } })
  write_run(box, 3, { values = { 3 }, labels = { branch = "main", bisect = "x" } })
  import(box)
  t.same(history(box).lines[1].values, { 1, 2 })
  t.same(history(box, "--label", "branch=main").lines[1].values, { 1 })
  t.same(history(box, "--label", "bisect=x").lines[1].values, { 3 })
  t.holds(box:tare({ "history", "--label", "branch=other" }).stderr, "no such measurement")
end)

t.test("patterns and metrics choose lines; a failure gives no value; a reordered matrix splits nothing", function(box)
  t.holds(box:tare({ "history" }).stderr, "no such measurement")
  local recipe = "trials: 1\nbenchmarks: {A: {matrix: {%s}, methods: {good: 'true', bad: 'false'}}}"
  box:run(recipe:format "x: [1], y: [2]", { code = 1 })
  box:run(recipe:format "y: [2], x: [1]", { code = 1 })
  for _, pattern in ipairs { "A", "A.good", "filter:go", "A.good[x=1,y=2]", "A.good[y=2,x=1]" } do
    local lines = history(box, pattern, "--metric", "wall_time").lines
    t.same({ #lines, lines[1].case, #lines[1].values }, { 1, "A.good[y=2,x=1]", 2 })
  end
  t.same(history(box, "A.bad").lines, {})
  t.holds(box:tare({ code = 2, "history", "A.god[y=2,x=1]" }).stderr, "names no case", "A.good[y=2,x=1]")
end)

t.test("under --against, the working tree continues the plain line", function(box)
  box:run "trials: 6\nbenchmarks: {A: {methods: {b: 'true'}}}"
  box:sh "git init -q . && git add tare.yaml && git commit -qm first && tare run --against HEAD"
  local lines = history(box, "--metric", "wall_time").lines
  t.same({ #lines, #lines[1].values }, { 1, 2 })
end)

t.test("a killed run counts with the trials it has, and with all of them once it is resumed", function(box)
  box:write(
    "bench.sh",
    [[
    if [ "$1" = 3 ] && mkdir killed; then kill -9 "$(cat pid)"; sleep 5; fi
    echo "{\"name\": \"score\", \"value\": $1}" > "$TARE_METRICS"
  ]]
  )
  box:write("tare.yaml", "trials: 5\nbenchmarks: {A: {methods: {b: 'sh bench.sh {{trial}}'}}}")
  box:sh("sh -c 'echo $$ > pid; exec tare run'; exit $?", 137)
  t.same(history(box, "--metric", "score").lines[1].values, { 1.5 })
  box:sh "tare run --resume && tare run --resume && tare run --trials 1"
  t.same(history(box, "--metric", "score").lines[1].values, { 3, 1 })
end)

t.finish()
