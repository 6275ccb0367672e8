--- Faults that show only when something else goes wrong at the same time.
local fs = require "tare.fs"
local t = require "sandbox"

--- A shell's loop that waits for a condition, for a minute at most.
local function await(condition) return ("for i in $(seq 1200); do %s && break; sleep 0.05; done"):format(condition) end

--- A shell starts its background jobs with SIGINT ignored, so these tests interrupt with SIGTERM.
local function interrupt_when(box, command, condition, code)
  box:sh(("%s 2> said & tare=$!; %s; kill $tare; wait $tare"):format(command, await(condition)), code or 143)
end

local function warnings_of(box, command)
  box:write("work", command)
  return table.concat(box:run("trials: 1\nbenchmarks: {A: {methods: {m: sh work}}}").cases[1].warnings or {}, "\n")
end

t.test("a run says whom it waits for, and one interrupt ends it with its teardown", function(box)
  box:write(
    "writer.py",
    [[
    import sqlite3, time
    store = sqlite3.connect("ws/tare.db", isolation_level=None)
    store.execute("BEGIN IMMEDIATE")
    open("holds", "w").close()
    time.sleep(100)
  ]]
  )
  box:write("hold", "python3 writer.py & echo $! > writer; " .. await "[ -e holds ]")
  box:write("tare.yaml", "benchmarks: {A: {setup: sh hold, teardown: touch torn, methods: {m: 'true'}}}")
  interrupt_when(box, "tare run", "grep -q waiting said")
  t.holds(box:read "said", "waiting for process " .. box:read("writer"):match "%d+")
  assert(box:has "torn")
end)

--- TSan holds a signal back until the program next calls the C library, which a bare loop in Lua never does.
local function needs_prompt_signals() t.needs("a build without TSan", '[ "$TARE_SANITIZE" != thread ]') end

for name, loop in pairs {
  ["that computes"] = "while true do end",
  ["that catches errors"] = "while true do pcall(function() while true do end end) end",
  ["whose coroutine computes"] = "coroutine.wrap(function() while true do end end)()",
  ["that waits"] = 'while true do require("tare.process").run { "sleep", "100" } end',
} do
  t.test("one interrupt ends a reporter " .. name .. " for ever, and the others are written", function(box)
    needs_prompt_signals()
    box:write("stuck.lua", ('return { report = function() io.open("stuck", "w"):close() %s end }'):format(loop))
    for _, command in ipairs { "tare time --runs 1 true", "tare report" } do
      box:sh "rm -f stuck after.json"
      interrupt_when(box, command .. " -r stuck.lua -r json=after.json", "[ -e stuck ]")
      t.holds(box:read "said", 'the reporter "stuck" failed', "interrupted")
      t.holds(box:read "after.json", '"wall_time"')
    end
  end)
end

t.test("one interrupt ends a reporter that is stuck during the run", function(box)
  needs_prompt_signals()
  box:write(
    "stuck.lua",
    'return { report = print, on_trial = function() io.open("stuck", "w"):close() while true do end end }'
  )
  box:write("tare.yaml", "benchmarks: {A: {teardown: touch torn, methods: {m: 'true'}}}")
  interrupt_when(box, "tare run -r stuck.lua -r json=after.json", "[ -e stuck ]")
  t.holds(box:read "after.json", '"status":"interrupted"', '"n":1')
  assert(box:has "torn")
end)

t.test("a trial that was stopped says so, whichever of its processes that was", function(box)
  local stop_self = "(sleep 0.3; kill -CONT $$) & kill -STOP $$; wait"
  t.holds(warnings_of(box, stop_self), "stopped or frozen")
  t.holds(warnings_of(box, "sleep 0.1 & kill -STOP $!; sleep 1; kill -CONT $!; wait"), "stopped or frozen")
  -- The probe's guard would wake the probe, so it is stopped first.
  local freeze = "guard=$(ps -o ppid= -p $PPID); kill -STOP $guard $PPID; sleep 0.7; kill -CONT $guard $PPID"
  t.holds(warnings_of(box, freeze), "stopped or frozen")
  t.lacks(warnings_of(box, "sleep 0.1 | cat"), "stopped")
end)

t.test("a daemon that is ended is named", function(box)
  t.holds(warnings_of(box, "setsid sleep 60 & " .. await "grep -q sleep /proc/$!/comm"), 'the process "sleep" running')
  t.lacks(warnings_of(box, "sleep 0.05 & wait"), "running")
end)

t.test("the helpers of Python's multiprocessing are not taken for daemons", function(box)
  box:write(
    "pool.py",
    [[
    import multiprocessing
    if __name__ == "__main__":
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            pool.map(abs, [1])
  ]]
  )
  t.lacks(warnings_of(box, "exec python3 pool.py"), "running")
end)

t.test("many processes that live briefly are all counted", function(box)
  box:write(
    "crowd.py",
    [[
    import os, time
    ready, done = os.pipe(), os.pipe()
    for _ in range(100):
        if not os.fork():
            os.close(done[1])
            os.write(ready[1], b"x")
            os.read(done[0], 1)
            os._exit(0)
    for _ in range(100):
        os.read(ready[0], 1)
    time.sleep(1)
    children = open(f"/proc/self/task/{os.getpid()}/children").read().split()
    print(sum(int(open(f"/proc/{id}/smaps_rollup").read().split("Pss:")[1].split()[0]) for id in children) * 1024)
    os.close(done[1])
    for _ in children:
        os.wait()
  ]]
  )
  local case = box:run("trials: 1\nbenchmarks: {A: {methods: {m: {run: python3 crowd.py}}}}").cases[1]
  local own_count = tonumber(box:read(case.trials[1].log))
  assert(case.metrics.peak_memory.max > 0.85 * own_count, case.metrics.peak_memory.max .. " of " .. own_count)
end)

t.test("brief trials are seen by others at once, and survive kill -9", function(box)
  box:write("work", "[ $TARE_TRIAL != 20 ] || [ -e waits ] || { touch waits; exec sleep 60; }")
  box:write("tare.yaml", "trials: 25\nmatrix: {n: [1]}\nbenchmarks: {A: {methods: {m: sh work}}}")
  local start = "rm -rf ws waits; tare run & tare=$!; " .. await "[ -e waits ]"
  box:sh(start .. "; tare report -r json=live.json; kill -KILL $tare; wait")
  t.holds(box:read "live.json", '"status":"running"', '"n":19')
  box:sh(
    start .. [[; kill -KILL $tare; wait; head -c 50 ws/runs/*/backlog > half; cat half >> $(echo ws/runs/*)/backlog]]
  )
  t.same(box:result({ "report" }).cases[1].metrics.wall_time.n, 19)
  local trials = box:result({ "run", "--resume" }).cases[1].trials
  t.same({ #trials, trials[25].number, trials[20].attempt, box:sh "find ws -name backlog" }, { 25, 25, 1, "" })
end)

t.test("an attempt with many children survives kill -9 whole, and the workspace may move", function(box)
  box:write(
    "work",
    [[
    [ $TARE_TRIAL != 4 ] || [ -e waits ] || { touch waits; exec sleep 60; }
    seq 30 | sed 's/.*/{"case": "c&", "name": "x", "unit": "ms", "value": &.'$TARE_TRIAL'}/' > $TARE_METRICS
    echo said $TARE_TRIAL
  ]]
  )
  box:write("tare.yaml", "trials: 5\nbenchmarks: {A: {methods: {m: sh work}}}")
  box:sh(
    "tare run & tare=$!; " .. await "[ -e waits ]" .. "; kill -KILL $tare; wait; test -s ws/runs/*/backlog; mv ws moved"
  )
  box.env.TARE_WORKSPACE = box:path "moved"
  local child = box:result({ "report" }):case "A.m/c30"
  t.same(
    { child.metrics.x.values, child.metrics.x.unit, box:read(child.trials[3].log) },
    { { 30.1, 30.2, 30.3 }, "ms", "said 3\n" }
  )
  t.same(box:result({ "run", "--resume" }):values("A.m/c1", "x"), { 1.1, 1.2, 1.3, 1.4, 1.5 })
end)

local function store_three_runs(box)
  local rows = { "name,time" }
  for i = 1, 2000 do
    table.insert(rows, "a," .. i)
  end
  box:write("times.csv", table.concat(rows, "\n"))
  box:sh "for night in 1 2 3; do tare import times.csv --label night=$night; done"
end

t.test("a damaged store says how to recover, and the runs that can be read are kept whole", function(box)
  store_three_runs(box)
  local first = box:sh "tare report night=1 -r json"
  t.holds(box:sh "tare recover", "not damaged")
  box:sh "truncate -s -20K ws/tare.db"
  for _, command in ipairs { "runs", "report", "gc", "resend", "history", "time true" } do
    local said = box:sh("tare " .. command .. " 2>&1", 3)
    t.holds(said, "is damaged", "hint: `tare recover`")
    t.lacks(said, "tare.internal")
  end
  t.holds(box:sh("tare recover", 1), "Kept 2 run(s)", "is lost")
  t.same(box:sh "tare report night=1 -r json", first)
  t.holds(box:sh "tare recover; ls ws", "not damaged", "damaged-")
end)

--- Blanks the last 512 bytes, as a disk that loses a sector does, of the first leaf page of a table or an index.
local function blank_sector(box, name)
  box:write(
    "blank.py",
    [[
    import sqlite3, sys
    store = sqlite3.connect("ws/tare.db")
    (page,) = store.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", sys.argv[1:]).fetchone()
    (size,) = store.execute("PRAGMA page_size").fetchone()
    store.close()
    with open("ws/tare.db", "r+b") as file:
        while True:
            file.seek((page - 1) * size)
            content = file.read(size)
            if content[0] in (10, 13):  # These two types are leaves.
                break
            first_cell = int.from_bytes(content[12:14], "big")
            page = int.from_bytes(content[first_cell : first_cell + 4], "big")
        file.seek(page * size - 512)
        file.write(bytes(512))
  ]]
  )
  box:sh("python3 blank.py " .. name)
end

t.test("a run is not kept if a blank sector has taken some of its rows without an error", function(box)
  store_three_runs(box)
  local last = box:sh "tare report night=3 -r json"
  blank_sector(box, "sample")
  t.holds(box:sh("tare recover", 1), "Kept 2 run(s)", "is lost")
  t.same(box:sh "tare report night=3 -r json", last)
end)

t.test("damage to an index, or to what is derived from the trials, loses nothing", function(box)
  store_three_runs(box)
  local show = "for night in 1 2 3; do tare report night=$night -r json; done; tare history"
  local before = box:sh(show)
  blank_sector(box, "case_by_run")
  blank_sector(box, "point")
  t.holds(box:sh "tare recover", "Kept 3 run(s)")
  t.same(box:sh(show), before)
end)

t.test("a store of which nothing is left is not taken for a new one", function(box)
  box:sh "tare time --runs 1 true; : > ws/tare.db"
  t.holds(box:sh("tare runs 2>&1", 3), "is an empty file", "backup")
  box:sh "echo scribbles > ws/tare.db"
  t.holds(box:sh("tare recover 2>&1", 3), "nothing of it can be read")
  t.same(box:read "ws/tare.db", "scribbles\n")
end)

t.test("gc gives room back, and removes what belongs to nothing", function(box)
  store_three_runs(box)
  box:write(
    "tare.yaml",
    "trials: 1\ndata: {d: {url: times.csv.gz, extract: true}}\nbenchmarks: {A: {methods: {m: 'true'}}}"
  )
  box:sh "gzip times.csv; tare run; mkdir ws/runs/0123456789abcdef ws/runs/notes; touch ws/runs/0123456789abcdef/lock"
  local size = #box:read "ws/tare.db"
  box:sh "tare gc"
  t.same(#fs.list(box:path "ws/runs"), 6)
  t.holds(box:sh "tare gc --results --older-than 0s", "results of 4 run(s)", "1 folder(s) of no run", "1 cache entries")
  assert(#box:read "ws/tare.db" < size / 4)
  t.same({ fs.list(box:path "ws/runs"), fs.list(box:path "cache/data") }, { { "notes" }, {} })
  box:sh "tare run"
end)

t.test("a reader that cannot lock the store notices a writer", function(box)
  t.needs("root, to read as another user", '[ "$(id -u)" = 0 ]')
  box:sh "tare time --runs 1 true; chmod -R a+rX .; mkdir -m 777 flags; cp $(command -v tare) copy"
  box:write(
    "slow.lua",
    ([[return { report = function(result, ctx)
      io.open("flags/reading", "w"):close()
      os.execute %q
      assert(ctx:run(result.run.id))
    end }]]):format(await "[ -e flags/written ]")
  )
  local said = box:sh(
    ([[setpriv --reuid=65534 --regid=65534 --clear-groups ./copy report -r slow.lua 2>&1 & reader=$!
    %s; tare time --runs 1 true; touch flags/written; wait $reader]]):format(await "[ -e flags/reading ]"),
    3
  )
  t.holds(said, "while it was being read")
end)

t.finish()
