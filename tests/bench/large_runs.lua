--- Time and memory at scale: many rows in and out, many trials of one case, and many child cases.
--- Usage: build/tare lua tests/bench/large_runs.lua
local fs = require "tare.fs"
local json = require "tare.json"
local process = require "tare.process"
local store = require "tare.store"
local system = require "tare.system"

local _ <close>, folder = fs.temporary()

--- The fastest of three runs, each in a new workspace unless it reads one, and the largest peak of memory.
local function measure(words, preparation)
  local command =
    { system.program(), "time", "--workspace", "timings", "--trials", 3, "--prepare", preparation or "true" }
  table.insert(command, process.quote(words))
  local done = process.run(command, { cwd = folder })
  assert(done.ok, done.stderr)
  local metrics = store.result(nil, folder .. "/timings").cases[1].metrics
  return {
    seconds = metrics.wall_time.min,
    cpu = metrics.user_time.min + metrics.system_time.min,
    mib = metrics.peak_memory.max / 2 ^ 20,
  }
end

local function fill(...) return measure({ system.program(), "--workspace", "ws", ... }, "rm -rf ws") end
local function report(...) return measure { system.program(), "--workspace", "ws", "report", ... } end

local rows = { "name,time (s)\n" }
for i = 0, 499999 do
  table.insert(rows, ("b%d,%d\n"):format(i // 5, 1 + i % 7))
end
assert(fs.write(folder .. "/rows.csv", table.concat(rows)))
local floor = measure({ "sqlite3", "floor.db", ".import --csv rows.csv t" }, "rm -f floor.db").seconds
local function show(work, cost)
  print(("%s: %.2f s, %.1f times sqlite3, %.0f MiB"):format(work, cost.seconds, cost.seconds / floor, cost.mib))
end
show("import 500,000 rows and draw their table", fill("import", "rows.csv", "-r", "table=/dev/null"))
show("the table alone", report("-r", "table=/dev/null"))
show("report them as JSON", report("-r", "json=r.json"))

local times = {}
for i = 1, 200000 do
  times[i] = 1 + i % 977 / 1000
end
assert(fs.write(folder .. "/h.json", json.encode { results = { { command = "x", mean = 1.5, times = times } } }))
local importing, reporting = fill("import", "h.json"), report("-r", "json=r.json", "-r", "html=r.html")
print(("200,000 trials: imported in %.1f s and %.0f MiB"):format(importing.seconds, importing.mib))
print(("200,000 trials: JSON and HTML in %.1f s and %.0f MiB"):format(reporting.seconds, reporting.mib))

local record = [[{\"case\":\"c%d\",\"name\":\"time\",\"value\":%f,\"unit\":\"s\",\"better\":\"lower\"}\n]]
local program = 'BEGIN { srand(seed); for (i = 0; i < 500; i++) printf "'
  .. record
  .. '", i, 1 + rand() / 2 > ENVIRON["TARE_METRICS"] }'
assert(fs.write(folder .. "/children.awk", program))
local method = { run = "exec awk -v seed=$$ -f children.awk" }
local recipe = {
  variants = { a = json.object(), b = json.object() },
  trials = { max = 320 },
  benchmarks = { A = { methods = { m = method } } },
}
assert(fs.write(folder .. "/tare.json", json.encode(recipe)))
local children = fill "run"
print(("500 children, 320 pairs: %.1f s of CPU, %.0f MiB"):format(children.cpu, children.mib))
