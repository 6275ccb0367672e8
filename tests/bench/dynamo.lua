--- How fast the tables of a nightly dynamo run are made: 3 suites of 55 models, 6 compilers, stored in a new workspace.
--- Usage: build/tare lua tests/bench/dynamo.lua
local fs = require "tare.fs"
local matrix = require "tare.suites.dynamo.matrix"
local system = require "tare.system"
local timing = require "timing"

local _ <close>, folder = fs.temporary()
math.randomseed(1)
for _, cell in ipairs(matrix.cells(matrix.complete { mode = "training" })) do
  local speed = { "dev,name,batch_size,speedup,abs_latency,compilation_latency,compression_ratio\n" }
  local accuracy = { "dev,name,batch_size,accuracy\n" }
  for i = 1, 55 do
    local figures = { 0.8 + math.random(), 99 * math.random(), 130 * math.random(), 0.85 + math.random() }
    speed[i + 1] = ("cuda,model_%d,32,%.4f,%.4f,%.4f,%.4f\n"):format(i, table.unpack(figures))
    accuracy[i + 1] = ("cuda,model_%d,2,%s\n"):format(i, math.random() < 0.9 and "pass" or "fail_accuracy")
  end
  assert(fs.write(folder .. "/" .. matrix.file(cell, "performance"), table.concat(speed)))
  assert(fs.write(folder .. "/" .. matrix.file(cell, "accuracy"), table.concat(accuracy)))
end

local words = { "compat", "dynamo", "--training", "--visualize_logs", "--output-dir", "." }
table.move({ "-O", "dynamo.charts=false", "-O", "dynamo.build_summary=false" }, 1, 4, #words + 1, words)
local fastest = timing.fastest(
  10,
  function(i) return { "env", "TARE_WORKSPACE=ws" .. i, system.program(), table.unpack(words) } end,
  { cwd = folder }
)
assert(fastest.stdout:find("/55"))
print(("a nightly run's tables: %.3f s"):format(fastest.wall_time))
