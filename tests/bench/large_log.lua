--- How fast a 400 MB Megatron log is imported, beside `rg -c` and a Python script that calls re.findall.
--- Usage: build/tare lua tests/bench/large_log.lua
local fs = require "tare.fs"
local process = require "tare.process"
local store = require "tare.store"
local system = require "tare.system"
local fastest = require("timing").fastest

local SCRIPT = [[
import re, sys
text = open(sys.argv[1]).read()
re.findall(r"at iteration \d+ on validation set | lm loss value: (\S+) | lm loss PPL: (\S+)", text)
steps = [float(ms) for ms in re.findall(r"time per iteration \(ms\): ([\d.]+)", text)]
print(sum(steps) / len(steps))
]]
local STEP = " iteration %8d/  900000 | consumed samples: %12d | consumed tokens: %12d | elapsed time per iteration (ms): %.1f |"
  .. " learning rate: 9.993E-06 | global batch size:    16 | lm loss: %.6E | loss scale: 1.0 | grad norm: 3.130 |"
  .. " num zeros: 0.0 | number of skipped iterations:   0 | number of nan iterations:   0 | samples per second: 0.886 |\n"
local PLAIN = "[2026-01-31 09:00:00,000] [INFO] [logging.py:96:log_dist] [Rank 0] step=58, skipped=0, lr=[9.993e-06]\n"
local CHATTER =
  "\27[32m[2026-01-31 09:00:00,000]\27[0m [INFO] rank=0 time (ms) | forward: 5012.20 | backward: 11873.51 | step: 402.77\n"

local function write_log(path, bytes)
  local file <close> = assert(io.open(path, "w"))
  local step = 0
  while file:seek() < bytes do
    step = step + 1
    file:write(
      STEP:format(step, step * 16, step * 32768, 18000 + step % 977 / 3, 11 - step / 1e5),
      CHATTER,
      PLAIN:rep(3)
    )
    if step % 100 == 0 then
      file:write(
        (" validation loss at iteration %d | lm loss value: 7.666490E+00 | lm loss PPL: 2.135573E+03 |\n"):format(step)
      )
    end
  end
end

local _ <close>, directory = fs.temporary()
local log, workspace = fs.join(directory, "train.log"), fs.join(directory, "ws")
write_log(log, 400e6)

local import = { system.program(), "import", "--workspace", workspace, log }
local python, tare = fastest(2, { "python3", "-c", SCRIPT, log }), fastest(5, import)
local mean = store.result(nil, workspace).cases[1].metrics.step_time.mean
assert(math.abs(mean / tonumber(python.stdout) - 1) < 1e-9, "the two disagree")
fastest(1, { system.program(), "time", "--workspace", workspace, "--trials", 1, process.quote(import) })
local memory = store.result("latest~1", workspace).cases[1].metrics.peak_memory.max
print(
  ("Python %.2f s; tare %.3f s, %.1f GB/s, %.0f MiB: %.0f times as fast"):format(
    python.wall_time,
    tare.wall_time,
    0.4 / tare.wall_time,
    memory / 2 ^ 20,
    python.wall_time / tare.wall_time
  )
)
local count = fastest(5, { "rg", "-c", "elapsed time per iteration", log }).wall_time
print(("rg -c %.3f s; tare takes %.1f times as long"):format(count, tare.wall_time / count))
