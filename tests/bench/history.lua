--- How fast `tare history` reads 1,000 runs of 1,000 cases. Needs the sqlite3 program.
--- Usage: build/tare lua tests/bench/history.lua [TRIALS [METRICS]]
local fs = require "tare.fs"
local process = require "tare.process"
local system = require "tare.system"

local trials, metrics = tonumber(arg[1] or 1), tonumber(arg[2] or 1)

-- The rows are written directly, since a million real trials would take too long.
local FILL = [[
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000; BEGIN;
DELETE FROM sample; DELETE FROM trial; DELETE FROM "case"; DELETE FROM plan;
UPDATE run SET row = 0;
INSERT INTO run (row, id, name, status, started, seed, environment, devices)
  SELECT value, value, 'bench', 'ok', started + value, 0, environment, devices FROM run, generate_series(1, 1000);
INSERT INTO "case" (run, key, id, class, method, device, planned)
  SELECT value / 1000 + 1, 'A.m' || (value %% 1000), 'A.m' || (value %% 1000), 'A', 'm' || (value %% 1000), 'local', 1
  FROM generate_series(0, 999999);
INSERT INTO trial ("case", number, attempt, status)
  SELECT row, value, 1, 'ok' FROM "case" NOT INDEXED CROSS JOIN generate_series(1, %d);
INSERT INTO sample ("case", number, attempt, position, metric, unit, better, value)
  SELECT "case", number, 1, value, 'metric' || value, 's', 'lower', 1 + ("case" > 600000) * 0.1 + random() / 1e21
  FROM trial CROSS JOIN generate_series(1, %d);
COMMIT; PRAGMA journal_mode = WAL;
]]

local function run(words)
  local done = process.run(words)
  assert(done.ok, done.stderr)
  return done
end

local workspace = run({ "mktemp", "-d" }).stdout:match("[^\n]+")
local _ <close> = setmetatable({}, { __close = function() process.run { "rm", "-rf", workspace } end })
run { system.program(), "time", "--workspace", workspace, "--trials", 1, "true" }
run { "sqlite3", fs.join(workspace, "tare.db"), FILL:format(trials, metrics) }

local one = run { system.program(), "history", "--workspace", workspace, "A.m500" }
local all = run { system.program(), "history", "--workspace", workspace }
assert(select(2, all.stdout:gsub("worse", "")) >= 1000 * metrics, "some steps were missed")
print(("%d trials, %d metrics: one case %.3f s, all %.1f s"):format(trials, metrics, one.wall_time, all.wall_time))
