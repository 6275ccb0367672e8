--- Whatever happens to tare, finished trials are kept or the loss is said.
local t = require "sandbox"

--- Runs a recipe whose third trial does `mischief` once, with tare's process id in $TARE, and then waits.
local function run_into(box, mischief, code, launcher)
  box:write("mischief", "TARE=$(cat tare.pid); echo $$ > trial.pid; " .. mischief)
  box:write(
    "tare.yaml",
    [[
    trials: 4
    warmup: 1
    benchmarks:
      A:
        setup: printf S >> order; sleep 60 & echo $! > daemon.pid
        teardown: printf T >> order
        methods:
          m: 'if [ {{trial}} = 3 ] && [ ! -e trial.pid ]; then exec sh mischief; fi; printf {{trial}} >> order'
      B: {methods: {m: {run: "true", trials: 1, warmup: 0}}}
  ]]
  )
  box:write("launch", "echo $$ > tare.pid; exec tare run -r json=first.json")
  -- The pause lets the probes of a killed tare finish, before this test's own probe would do it for them.
  box:sh(
    ([[%s sh launch; code=$?
    for file in trial.pid daemon.pid; do
      for i in $(seq 100); do grep -qs '^State:.[^Z]' /proc/$(cat $file)/status && sleep 0.05 || continue 2; done; exit 99
    done; exit $code]]):format(launcher or ""),
    code
  )
end

for name, code in pairs { INT = 130, TERM = 143, HUP = 129 } do
  t.test("SIG" .. name .. " keeps and reports what has finished, and tears down", function(box)
    run_into(box, "kill -" .. name .. " $TARE; exec sleep 60", code)
    t.same(box:read "order", "S012T")
    t.holds(box:read "first.json", '"status":"interrupted"', '"n":2')
    t.same(box:result({ "report" }):all "status", { "interrupted", "skipped" })
    local result = box:result { "run", "--resume" }
    t.same(
      { box:read "order", t.pluck(result.cases[1].trials, "number"), result.run.status },
      { "S012TS034T", { 1, 2, 3, 4 }, "ok" }
    )
  end)
end

t.test("a hang-up under nohup changes nothing", function(box)
  run_into(box, "kill -HUP $TARE; sleep 0.1", 0, "nohup")
  t.same(box:read "order", "S0124T")
end)

t.test("kill -9 costs the trial in flight and leaves no process", function(box)
  run_into(box, "kill -KILL $TARE; exec sleep 60", 137)
  local killed = box:result { "report" }
  t.same({ killed.run.status, killed.cases[1].metrics.wall_time.n }, { "interrupted", 2 })
  t.holds(box:tare({ "run", "--resume", "--trials", "9", code = 2 }).stderr, "other trials")
  local recipe = box:read "tare.yaml"
  t.holds(box:refusal(recipe:gsub("trials: 4", "trials: 5"), "--resume"), "tare.yaml:1:1", "has changed")
  local result = box:run(recipe .. "# a comment\nreporters: [markdown]\n", { "--resume", killed.run.id:sub(1, 6) })
  t.same({ result.run.id, box:read "order", result.cases[1].metrics.wall_time.n }, { killed.run.id, "S012S034T", 4 })
  box:tare { "run", "--resume" }
  t.same({ box:read "order", #box:lines { "runs" } }, { "S012S034T", 2 })
end)

t.test("resuming warns of changed code and variables", function(box)
  box:write("tare.yaml", "trials: 1\nbenchmarks: {A: {setup: grep -v b f, methods: {m: 'echo {{env.N}}'}}}")
  box:sh "git init -q . && echo a > f && git add f && git commit -qm a && echo b > f && ! N=1 tare run && echo c > f"
  t.holds(box:sh "N=2 tare run --resume 2>&1", "different code", "{{env.N}} had another value")
  t.lacks(box:sh "N=1 tare run > /dev/null; echo d > f; N=2 tare run --resume 2>&1", "the run")
end)

t.test("an interrupt during one report leaves the others to be written", function(box)
  box:write("slow.lua", 'return { report = function() os.execute("kill -TERM $PPID") end }')
  t.same(
    box:result({ "time", "--trials", "1", "true", "-r", "slow.lua", "-r", "table=later", code = 143 }).run.status,
    "ok"
  )
  t.holds(box:read "later", "time.true")
end)

t.test("a second interrupt gives up a teardown that hangs", function(box)
  box:write(
    "tare.yaml",
    [[
    benchmarks: {A: {teardown: sleep 0.5; kill -INT $(cat pid); sleep 200, methods: {m: kill -INT $(cat pid); sleep 200}}}
  ]]
  )
  box:sh("sh -c 'echo $$ > pid; exec tare run'", 130)
end)

t.test("a live run cannot be resumed, and a second run on its device is warned of", function(box)
  run_into(
    box,
    "tare run --resume 2> refusal; echo $? >> refusal; tare time --workspace other --trials 1 true 2> second",
    0
  )
  t.holds(box:read "refusal", "still running", "\n2\n")
  t.holds(box:read "second", "another run was using the device")
end)

t.test("a workspace that vanishes is exit 3, and what is known is reported", function(box)
  run_into(box, "rm -rf ws", 3)
  t.holds(box.last.stderr, "was removed during the run")
  t.holds(box:read "first.json", '"n":3')
  t.same(box:read "order", "S012T")
end)

t.test("a store that cannot grow is exit 3, and keeps the trials before that", function(box)
  box:write(
    "tare.yaml",
    "trials: 5000\nbenchmarks: {A: {teardown: touch torn, methods: {m: 'printf . | tee -a count > {{output_dir}}/x'}}}"
  )
  box:sh("ulimit -f 4000; tare run", 3)
  t.holds(box.last.stderr, "is lost")
  t.same({ box:result({ "report" }).cases[1].metrics.wall_time.n, box:has "torn" }, { #box:read "count" - 1, true })
end)

t.test("brief trials that the store has no room for are taken in later", function(box)
  box:write("tare.yaml", "trials: 20000\nbenchmarks: {A: {methods: {m: printf . >> count}}}")
  box:sh("ulimit -f 1800; tare run", 3)
  -- On a busy machine the last trial may have been too long for the backlog.
  local lost_count = box.last.stderr:find "is lost" and 1 or 0
  if lost_count == 0 then t.holds(box.last.stderr, "the last trials wait in") end
  t.same(box:result({ "report" }).cases[1].metrics.wall_time.n, #box:read "count" - lost_count)
end)

t.test("a child that is given twice in one trial spoils neither earlier trials nor the workspace", function(box)
  box:write(
    "report",
    [[
    for i in $(seq 25); do echo '{"case": "c'$i'", "name": "x", "value": 1}'; done > $TARE_METRICS
    if [ $1 = 3 ]; then echo '{"case": "c1", "params": {"n": 1}, "name": "x", "value": 2}' >> $TARE_METRICS; fi
  ]]
  )
  box:write("tare.yaml", "trials: 5\nbenchmarks: {A: {matrix: {n: [1]}, methods: {m: 'sh report {{trial}} {{n}}'}}}")
  box:sh("tare run", 3)
  t.same(box:result({ "report" }).cases[1].metrics.wall_time.n, 2)
end)

--- Leaves a killed run of four trials. The last three wait in its backlog, since they have many children.
local function leave_backlog(box)
  box:write(
    "report",
    [[
    for i in $(seq 25); do echo '{"case": "c'$i'", "name": "x", "value": 1}'; done > $TARE_METRICS
    if [ $1 = 5 ]; then kill -9 $(cat pid); sleep 60; fi
  ]]
  )
  box:write("tare.yaml", "trials: 5\nbenchmarks: {A: {methods: {m: 'sh report {{trial}}'}}}")
  box:sh "sh -c 'echo $$ > pid; exec tare run'; test -s ws/runs/*/backlog"
end

t.test("on a full disk, a report has the waiting trials, and gc frees room and spares them", function(box)
  leave_backlog(box)
  t.holds(box:sh "ulimit -f 64; tare report", "4 trials")
  box:sh "ulimit -f 64; tare gc --older-than 0s"
  t.holds(box:sh "tare report", "4 trials")
end)

t.test("a report has the waiting trials while another process keeps the write lock", function(box)
  leave_backlog(box)
  local script = "import os, sqlite3; store = sqlite3.connect('ws/tare.db'); store.execute('BEGIN IMMEDIATE');"
    .. " os.system('tare report')"
  t.holds(box:execute({ "python3", "-c", script }).stdout, "4 trials")
end)

t.test("a workspace that cannot be written is exit 3, and nothing runs", function(box)
  box:write("file", "")
  t.holds(box:tare({ "time", "--workspace", "file/ws", "touch ran", code = 3 }).stderr, "/file", "--workspace")
  assert(not box:has "ran")
end)

t.test("closed pipes and streams lose nothing", function(box)
  box:sh "tare time --trials 3 'sleep 0.05' 2>&1 | true; tare time --trials 3 true <&- >&- 2>&-"
  for _, run in ipairs { "latest", "latest~1" } do
    t.same(box:result({ "report", run }).cases[1].metrics.wall_time.n, 3)
  end
  t.holds(box:sh "tare report > /dev/full 2> said; echo $?; cat said", "3\n", "No space left")
end)

t.test("runs share a workspace from its first moment", function(box)
  box:sh "for n in 1 2 3 4; do tare time --trials 50 --label n=$n true & done; wait"
  for n = 1, 4 do
    t.same(box:result({ "report", "n=" .. n }).cases[1].metrics.wall_time.n, 50)
  end
end)

t.test("runs are found by id, label and distance, and know their surroundings", function(box)
  box:sh "git init -q . && echo a > f && git add f && git commit -qm a"
  local ids = {}
  for i, label in ipairs { "b=main", "b=other", "b=main" } do
    ids[i] = box:result({ "time", "--trials", "1", "--seed", "7", "--label", label, "echo b > f" }).run.id
  end
  for reference, want in pairs {
    latest = 3,
    ["~2"] = 1,
    ["b=main~1"] = 1,
    ["b=other"] = 2,
    [ids[2]:sub(1, 8)] = 2,
    [ids[3] .. "~1"] = 2,
  } do
    t.same(box:result({ "report", reference }).run.id, ids[want])
  end
  t.holds(box:tare({ "report", "latest~3", code = 2 }).stderr, "tare runs")
  local first, last = box:result({ "report", ids[1] }).run, box:result({ "report" }).run
  t.same(
    { first.environment.git.commit .. "\n", first.environment.git.dirty, last.environment.git.dirty },
    { box:sh "git rev-parse HEAD", false, true }
  )
  t.same({ last.environment.host .. "\n", last.seed, last.phases.trials > 0 }, { box:sh "uname -n", 7, true })
  t.lacks(box:sh "git status --porcelain", "ws")
  t.holds(box:lines({ "runs" })[2], ids[3]:sub(1, 8), "b=main")
end)

t.test("a workspace can be moved, and a newer or damaged store is left alone", function(box)
  box:tare { "time", "--trials", "1", "echo hello" }
  t.holds(box:sh "mv ws moved; tare logs --workspace moved", "hello")
  box:sh [[printf '\0\0\0\143' | dd of=moved/tare.db bs=1 seek=60 conv=notrunc]]
  local before = box:read "moved/tare.db"
  t.holds(box:tare({ "time", "--workspace", "moved", "true", code = 3 }).stderr, "newer tare", "99")
  assert(box:read "moved/tare.db" == before)
  box:write("ws/tare.db", ("not a store "):rep(100))
  t.holds(box:tare({ "runs", code = 3 }).stderr, "tare.db")
end)

t.finish()
