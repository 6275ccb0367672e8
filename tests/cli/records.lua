--- Keeping a history: correcting it, explaining it, moving it and querying it.
local csv = require "tare.csv"
local json = require "tare.json"
local t = require "sandbox"

local RECIPE = [[
trials: 1
vars: {batch: 4}
metrics: {cost: {match: '(\d+)', unit: ms, better: lower}}
benchmarks: {A: {matrix: {size: [1]}, methods: {m: 'cat cost; cp cost {{output_dir}}/kept # {{batch}}'}}}
]]

local function run_with(box, costs, arguments)
  if not box:has "tare.yaml" then box:write("tare.yaml", RECIPE) end
  for _, cost in ipairs(costs) do
    box:write("cost", tostring(cost))
    box:tare { code = (arguments or {}).code, "run", table.unpack(arguments or {}) }
  end
end

local function history(box, ...) return json.decode(box:tare({ "history", "-r", "json", ... }).stdout) end
local function line(box, ...) return history(box, "--metric", "cost", ...).lines[1] end

local function query(box, sql, workspace)
  box:needs "python3"
  local script =
    "import json, sqlite3, sys; print(json.dumps(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchall()))"
  return json.decode(box:execute({ "python3", "-c", script, (workspace or "ws") .. "/tare.db", sql }).stdout)
end

local function commit_costs(box, costs)
  box:write("tare.yaml", RECIPE)
  box:sh "git init -q -b main . && git add tare.yaml"
  for i, cost in ipairs(costs) do
    box:write("cost", tostring(cost))
    box:sh(("git add cost && git commit -q --allow-empty -m 'change %d'"):format(i))
  end
end

t.test("rm takes runs away with their logs, or none if one is misnamed", function(box)
  run_with(box, { 1, 2, 3, 4 })
  box:tare { "rm", "latest", "nosuch", code = 2 }
  box:tare { "rm", "", code = 2 }
  t.same(line(box).values, { 1, 2, 3, 4 })
  box:tare { "rm", "latest", "latest~2" }
  run_with(box, { 5 })
  t.same({ line(box).values, box:sh "ls ws/runs | wc -l" }, { { 1, 3, 5 }, "3\n" })
  box:tare { "rm", "latest", "--workspace", "none", code = 2 }
  t.same(box:has "none", false)
end)

t.test("a run that is live can be neither removed nor edited, and is left out of an archive", function(box)
  run_with(box, { 1 })
  box:write("inner", "tare rm latest; echo $?; tare edit latest --note x; echo $?; tare export all.tar")
  box:run "trials: 1\nbenchmarks: {A: {methods: {m: sh inner > said 2>&1}}}"
  t.holds(box:read "said", "still running\n2\ntare", "is left out", "1 run(s) written")
end)

t.test("notes and labels can be set and taken away, and every view shows notes", function(box)
  run_with(box, { 1, 2 }, { "--label", "a=1", "--note", "first words" })
  box:tare { "edit", "latest", "--note", "new <driver>", "--label", "a=", "--label", "b=2" }
  box:tare { "edit", "a=1", "--no-note" }
  t.same({ box:result({ "report" }).run.labels, box:result({ "report", "a=1" }).run.note }, { { b = "2" } })
  t.holds(box:tare({ "runs" }).stdout, "new <driver>")
  t.holds(box:tare({ "history" }).stdout, "new <driver>")
  t.holds(box:tare({ "history", "-r", "html" }).stdout, "new &lt;driver&gt;")
  box:sh "tare report -r json=one.json"
  t.same(box:result({ "import", "one.json", "--workspace", "other" }).run.note, "new <driver>")
end)

t.test("an archive brings runs whole into a workspace that has others, and doubles nothing", function(box)
  box:write("job", [[echo '{"name": "n", "value": 1, "case": "child", "step": 7}' >> "$TARE_METRICS"; seq 5]])
  box:run("trials: 2\nmetrics: {s: {match: '(.)'}}\nbenchmarks: {B: {methods: {m: sh job}}}", { "--note", "kept" })
  box:sh "tare run --workspace other --trials 3 && mv result.json before.json && rm tare.yaml"
  run_with(box, { 11 })
  run_with(box, { 12 }, { "--label", "night=1" })
  box:sh "tare export all.tar.gz && tare export some.tar.zst latest~2 latest && rm -r ws"
  t.holds(box:sh "tare import some.tar.zst --workspace other 2>&1", "2 run(s) stored, and 0")
  t.holds(box:sh "tare import all.tar.gz --workspace other 2>&1", "1 run(s) stored, and 2")
  local before = box:read("before.json"):gsub("/ws/", "/other/")
  local id = json.decode(before).run.id
  t.same(box:sh("tare report -r json --workspace other " .. id), before)
  t.same(line(box, "--workspace", "other").values, { 11, 12 })
  local trial = box:result({ "report", "night=1", "--workspace", "other" }).cases[1].trials[1]
  t.same(box:execute({ "cat", trial.log, trial.files[1] }).stdout, "1212")
end)

t.test("an archive can be narrowed, and a bad one or a bad name changes nothing", function(box)
  run_with(box, { 1 }, { "--label", "night=1" })
  run_with(box, { 2 })
  t.holds(box:sh "tare export a.tar --label night=1 --since 1h 2>&1", "1 run(s)")
  t.holds(box:tare({ "export", "b.tar", "--since", "2999-01-01", code = 2 }).stderr, "no such run")
  t.holds(box:tare({ "export", "b.tar", "--since", "2026", code = 2 }).stderr, "such as 7d")
  t.holds(box:tare({ "export", "latest", code = 2 }).stderr, "must end in")
  box:sh "head -c 9000 a.tar > cut.tar"
  t.holds(box:tare({ "import", "cut.tar", "--workspace", "other", code = 2 }).stderr, "cut.tar")
  t.holds(box:tare({ "import", "a.tar", "cost", code = 2 }).stderr, "no archive of runs")
  t.same(box:sh "ls -A . other | grep -c 'tare-archive\\|^b.tar' || true", "0\n")
end)

t.test("a run that was resumed after its export takes the place of its earlier copy", function(box)
  box:write("job", "[ $TARE_TRIAL = 2 ] && mkdir once && kill -INT $(cat pid) && exec sleep 60; true")
  box:write("tare.yaml", "trials: 3\nbenchmarks: {A: {methods: {m: sh job}}}")
  box:sh("sh -c 'echo $$ > pid; exec tare run'", 130)
  box:sh "tare export 1.tar && tare run --resume && tare export 2.tar && tare import 1.tar 2.tar 1.tar --workspace other"
  t.same(box:result({ "report", "--workspace", "other" }).cases[1].metrics.wall_time.n, 3)
end)

t.test("a step says what else changed, and compare warns of the same", function(box)
  run_with(box, { 10, 10, 10, 10, 10, 10 })
  run_with(box, { 20, 20, 20, 20, 20, 20 }, { "--set", "batch=64", "--wrap", "env" })
  t.same(line(box).changes[1].also, { { what = "vars.batch", from = "4", to = "64" }, { what = "wrap", to = "env" } })
  t.holds(box:tare({ "history", "--metric", "cost" }).stdout, "vars.batch 4 → 64")
  t.holds(table.concat(box:result({ "compare", "latest~6", "latest" }).run.warnings), '`vars.batch`: "64" against "4"')
end)

t.test("the versions of a Python class's packages are among what may change", function(box)
  box:needs "python3"
  box:write("job.py", "class Job:\n    def m(self): pass")
  box:sh "mkdir Fast_Lib-1.0.dist-info"
  box:run "trials: 1\nbenchmarks: {Job: {python: job.Job}}"
  box:sh "mv Fast_Lib-1.0.dist-info Fast_Lib-2.0.dist-info && tare run"
  t.holds(box:sh "tare compare latest~1 latest", '`packages.fast_lib`: "2.0" against "1.0"')
end)

t.test("a case that has stopped passing is shown so, and so are the children that it no longer reports", function(box)
  box:write(
    "job",
    [[read n < cost; [ $n != crash ] || exit 1
    echo "{\"name\": \"cost\", \"value\": $n, \"case\": \"child\"}" >> "$TARE_METRICS"]]
  )
  box:write("tare.yaml", "trials: 1\nchecks: {cost: {max: 50}}\nbenchmarks: {A: {methods: {m: sh job}}}")
  run_with(box, { 10 })
  run_with(box, { 99 }, { code = 1 })
  t.same(line(box).failing, { status = "failed", count = 1, first = 1, last = 1 })
  run_with(box, { "crash", "crash" }, { code = 1 })
  t.holds(box:tare({ "history", "--metric", "cost" }).stdout, "failed in the last 3 runs; was 99")
  run_with(box, { 10 })
  t.same(line(box).failing, nil)
end)

t.test("CPU time that flips between 0 and a clock tick is no change", function(box)
  for day = 10, 29 do
    local value, metric = day < 20 and 0.004 or 0, { unit = "s", better = "lower" }
    local samples = { system_time = { value = value }, own_time = { value = value } }
    local case = { id = "m", trials = { { samples = samples } }, metrics = { system_time = metric, own_time = metric } }
    local run = { id = "day" .. day, name = "n", started = "2026-01-" .. day }
    box:write(("runs/%d.json"):format(day), json.encode { schema = 1, run = run, cases = { case } })
  end
  box:tare { "import", "--each", "runs" }
  t.same(#history(box, "--metric", "system_time").lines[1].changes, 0)
  t.same(#history(box, "--metric", "own_time").lines[1].changes, 1)
  t.same(#history(box, "--since", "2026-01-25").runs, 5)
end)

t.test("--commits fills in the past, once, and the history then follows the commits", function(box)
  commit_costs(box, { 1, 10, 10, 10, 10, 10, 10, 20, 20, 20, 20, 20, 20 })
  box:sh "git remote add origin https://me:secret@git.example.org/team/app.git"
  box:tare { "run", "--label", "branch=main" }
  t.holds(
    box:sh "tare run --commits main~12..main --every 5 --label branch=main 2>&1",
    "2 commit(s) to run, and 1 that"
  )
  t.holds(box:sh "tare run --commits main~12..main --label branch=main 2>&1", "9 commit(s) to run, and 3 that")
  local found = line(box)
  t.same({ #found.values, #found.changes, found.changes[1].verdict }, { 12, 1, "worse" })
  t.same(t.pluck(found.changes[1].commits, "subject"), { "change 8" })
  t.same({ found.changes[1].to.subject, found.changes[1].to.web }, { "change 8", "https://git.example.org/team/app" })
  t.same(line(box, "--order", "time").values[1], 20)
  -- A baseline is still the branch's newest commit.
  t.same(box:result({ "report", "branch=main" }).run.environment.git.subject, "change 13")
end)

t.test("an older commit that is checked out and run late takes its place too", function(box)
  commit_costs(box, { 1, 2, 3 })
  box:sh "tare run && git checkout -q main~2 && tare run && git checkout -q main~1 && tare run"
  t.same(line(box).values, { 1, 2, 3 })
end)

t.test("--commits goes on past a commit that fails, and refuses what is no range", function(box)
  commit_costs(box, { 1, 2, "broken", 4 })
  t.holds(box:tare({ "run", "--commits", "main~3..main", code = 1 }).stderr, "these commits did not pass")
  t.same(line(box).values, { 2, 4 })
  t.holds(box:tare({ "run", "--commits", "main", code = 2 }).stderr, "must be a range")
  t.holds(box:tare({ "run", "--commits", "main..main~1", code = 2 }).stderr, "holds no commit")
  t.holds(box:tare({ "run", "--commits", "nosuch..main", code = 2 }).stderr, "nosuch")
  t.holds(box:tare({ "run", "--every", "2", code = 2 }).stderr, "needs --commits")
end)

t.test("shards that are joined in the workspace that ran them count once", function(box)
  box:write("tare.yaml", (RECIPE:gsub("%[1%]", "[1, 2]")))
  run_with(box, { 7 }, { "--shard", "1/2", "-r", "json=1.json" })
  run_with(box, { 7 }, { "--shard", "2/2", "-r", "json=2.json" })
  box:sh "tare import 1.json 2.json && tare import 1.json 2.json"
  t.same(
    { line(box).values, query(box, "SELECT count(*) FROM measurements WHERE metric = 'cost'") },
    { { 7 }, { { 2 } } }
  )
  box:tare { "rm", "latest", "latest~1" }
  t.same(line(box).values, { 7 })
end)

t.test("a shard counts once however it is joined, and no label names it afterwards", function(box)
  box:write("tare.yaml", (RECIPE:gsub("%[1%]", "[1, 2, 3]")))
  for i = 1, 3 do
    run_with(box, { 7 }, { "--shard", i .. "/3", "--label", "branch=main", "-r", "json=" .. i .. ".json" })
  end
  box:sh "tare import 1.json 2.json; tare import 3.json 1.json 2.json; tare import 1.json 2.json; true"
  t.same(t.pluck(history(box, "--metric", "cost").lines, "values"), { { 7 }, { 7 }, { 7 } })
  t.same(#box:result({ "report", "branch=main" }).cases, 3)
  box:tare { "report", "branch=main~1", code = 2 }
end)

t.test("shards of two commits are not joined", function(box)
  commit_costs(box, { 1, 2 })
  box:write("tare.yaml", (RECIPE:gsub("%[1%]", "[1, 2]")))
  box:sh "tare run --shard 1/2 -r json=1.json && git checkout -q main~1 && tare run --shard 2/2 -r json=2.json"
  t.holds(box:tare({ "import", "1.json", "2.json", code = 1 }).stderr, "it is a shard of commit")
end)

t.test("a gate that failed stays so where its baseline is not, and one that passed is no error there", function(box)
  box:write("tare.yaml", (RECIPE:gsub("%[1%]", "[1, 2]")))
  run_with(box, { 10 }, { "--label", "branch=main" })
  local gated = "tare run --baseline branch=main --fail-on worse --shard "
  box:sh(gated .. "1/2 -r json=1.json && " .. gated .. "2/2 -r json=2.json")
  t.lacks(box:result({ "import", "1.json", "2.json" }).run.warnings, "vanished")
  box:tare { "import", "1.json", "2.json", "--workspace", "fresh" }
  box:sh("echo 30 > cost; " .. gated .. "2/2 -r json=2.json", 4)
  t.holds(box:tare({ "import", "1.json", "2.json", "--workspace", "fresh", code = 4 }).stdout, "gate failed")
  box:tare { "rm", "branch=main" }
  t.same(box:result({ "report" }).run.gate.status, "failed")
end)

t.test("a gated run does not pass when its baseline is removed meanwhile", function(box)
  run_with(box, { 10 }, { "--label", "branch=main" })
  box:write("tare.yaml", (RECIPE:gsub("cat cost;", "cat cost; tare rm branch=main > /dev/null;")))
  run_with(box, { 30 }, { "--baseline", "branch=main", "--fail-on", "worse", code = 3 })
  t.holds(box.last.stdout, "is not in this workspace")
end)

t.test("a slower machine's runs do not hide a slowdown on the baseline's", function(box)
  box.env.TARE_HOST = "slow"
  run_with(box, { 30, 30, 30 }, { "--label", "branch=main" })
  box.env.TARE_HOST = "fast"
  run_with(box, { 10 }, { "--label", "branch=main" })
  run_with(box, { 30 }, { "--baseline", "branch=main", "--fail-on", "worse", code = 4 })
end)

t.test("a run cannot be removed while its resumption builds, nor be named by an empty word", function(box)
  box:write("tare.yaml", "build: test ! -e again || tare rm latest 2> refusal || true\n" .. RECIPE)
  run_with(box, { 1 })
  box:sh "touch again; tare run --resume"
  t.holds(box:read "refusal", "still running")
  t.holds(box:tare({ "edit", "", "--note", "x", code = 2 }).stderr, "a RUN is empty")
  box:sh("mkdir empty; tare rm latest --workspace empty", 2)
  t.same(box:sh "ls -A empty", "")
end)

t.test("--commits passes over a commit only for the same cases and vars, and never moves a baseline", function(box)
  commit_costs(box, { 1, 2, 3 })
  box:write("tare.yaml", (RECIPE:gsub("%[1%]", "[1, 2]")))
  box:sh "git commit -qam wider; tare run --label branch=main; git checkout -q main~1; git checkout main tare.yaml"
  for _, flags in ipairs { "--shard 1/2", "--shard 2/2", "--where size=1", "--set batch=8", "A.m", "" } do
    local command = "tare run --commits main~2..main~1 --label branch=main 2>&1 " .. flags
    t.holds(box:sh(command), "1 commit(s) to run")
    t.holds(box:sh(command), "0 commit(s) to run")
  end
  t.same(box:result({ "report", "branch=main" }).run.environment.git.subject, "wider")
end)

t.test("a failing case that has no line is listed, and one that passes without the metric is not failing", function(box)
  run_with(box, { "none", "none" }, { code = 1 })
  t.holds(box:tare({ "history", "--metric", "cost" }).stdout, "A.m[size=1]", "failed in the last 2 runs")
  t.holds(box:tare({ "history", "--metric", "cost", "-r", "html" }).stdout, "1 failing", "failed in the last 2 runs")
  run_with(box, { 1 })
  run_with(box, { "none" }, { code = 1 })
  box:write("tare.yaml", "trials: 1\nbenchmarks: {A: {matrix: {size: [1]}, methods: {m: 'true'}}}")
  run_with(box, { 1 })
  t.same({ line(box).failing, history(box).failures }, { nil, {} })
end)

t.test("the CSV has a row for each value, in which users' text stays text", function(box)
  run_with(box, { 1, 2 }, { "--label", "case=x", "--note", "=1+1" })
  local rows = {}
  for cells in csv.rows_of(box:tare({ "history", "--metric", "cost", "-r", "csv" }).stdout) do
    table.insert(rows, { cells[1], cells[3], cells[4], cells[13], cells[14], cells[15] })
  end
  t.same(rows[1], { "case", "value", "unit", "note", "size", "label case" })
  t.same({ #rows, rows[3] }, { 3, { "A.m[size=1]", "2", "ms", "'=1+1", "1", "x" } })
end)

t.test("the view has the last attempts of trials that passed, and each side's own commit", function(box)
  commit_costs(box, { 1, 2 })
  box:write("job", "cat cost; [ $TARE_TRIAL != 2 ] && ! mkdir $0.$TARE_TRIAL")
  box:sh "git add job && git commit -qm job && echo 3 > cost && git commit -qam more"
  local recipe =
    "trials: 2\nretries: 1\nmetrics: {cost: {match: '^(\\d+)', unit: ms}}\nbenchmarks: {A: {methods: {m: sh job}}}"
  box:run(recipe, { "--against", "main~1", "--label", "a=b", code = 1 })
  local sql = "SELECT variant, git_commit, labels, case_id, params, trial, value, unit FROM measurements"
  local old, new = box:sh("git rev-parse main~1 main"):match "(%x+)\n(%x+)"
  t.same(query(box, sql .. " WHERE metric = 'cost' ORDER BY value"), {
    { "main~1", old, '{"a":"b"}', "A.m", "{}", 1, 2, "ms" },
    { "working tree", new, '{"a":"b"}', "A.m", "{}", 1, 3, "ms" },
  })
end)

t.finish()
