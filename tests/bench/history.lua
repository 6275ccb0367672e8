--- How fast `tare history` reads 1,000 runs of 1,000 cases. Needs the sqlite3 program.
--- Usage: build/tare lua tests/bench/history.lua [METRICS]
local fs = require "tare.fs"
local system = require "tare.system"
local timing = require "timing"

local metrics = tonumber(arg[1] or 4)

-- The rows are written directly, since a million real trials would take too long. A history reads no trial.
local FILL = [[
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000; BEGIN;
DELETE FROM sample; DELETE FROM trial; DELETE FROM "case"; DELETE FROM plan;
UPDATE run SET row = 0;
INSERT INTO run (row, id, name, status, started, seed, environment, devices, has_points)
  SELECT value, value, 'bench', 'ok', started + value, 0, environment, devices, 1 FROM run, generate_series(1, 1000);
INSERT INTO "case" (run, key, id, class, method, device, planned)
  SELECT value / 1000 + 1, 'A.m' || (value %% 1000), 'A.m' || (value %% 1000), 'A', 'm' || (value %% 1000), 'local', 1
  FROM generate_series(0, 999999);
INSERT INTO point (key, run, position, device, metric, unit, better, value)
  SELECT key, run, value, 'local', 'metric' || value, 's', 'lower', 1 + (run > 600) * 0.1 + random() / 1e21
  FROM "case" NOT INDEXED CROSS JOIN generate_series(1, %d);
COMMIT; PRAGMA journal_mode = WAL;
]]

local function run(words) return timing.fastest(1, words) end

local _ <close>, workspace = fs.temporary()
run { system.program(), "time", "--workspace", workspace, "--trials", 1, "true" }
run { "sqlite3", fs.join(workspace, "tare.db"), FILL:format(metrics) }

local one = run { system.program(), "history", "--workspace", workspace, "A.m500" }
local all = run { system.program(), "history", "--workspace", workspace }
assert(select(2, all.stdout:gsub("worse", "")) >= 1000 * metrics, "some steps were missed")
print(("%d metrics: one case %.3f s, all %.1f s"):format(metrics, one.wall_time, all.wall_time))
