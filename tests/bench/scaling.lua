--- What ten times the cases cost, up to the limit. Usage: build/tare lua tests/bench/scaling.lua
local fs = require "tare.fs"
local json = require "tare.json"
local system = require "tare.system"
local timing = require "timing"

local STEPS = {
  { "list" },
  { "import", "--format", "csv", "rows.csv" },
  { "report", "-r", "json=r.json" },
  { "report", "-r", "html=r.html" },
  { "history" },
}

local function costs(size)
  local _ <close>, folder = fs.temporary()
  local matrix, rows, seconds = { a = {}, b = {} }, { "name,time (s)\n" }, {}
  for i = 1, size * 5 do
    matrix.a[i], matrix.b[i] = i <= 100 and i or nil, i <= size // 100 and i or nil
    rows[i + 1] = ("b%d,%d\n"):format((i - 1) // 5, 1 + i % 7)
  end
  assert(
    fs.write(folder .. "/tare.json", json.encode { benchmarks = { A = { matrix = matrix, methods = { m = "x" } } } })
  )
  assert(fs.write(folder .. "/rows.csv", table.concat(rows)))
  for i, step in ipairs(STEPS) do
    seconds[i] =
      timing.fastest(3, { system.program(), "--workspace", "ws", table.unpack(step) }, { cwd = folder }).wall_time
  end
  return seconds
end

local small, large = costs(10000), costs(100000)
for i, step in ipairs(STEPS) do
  print(
    ("%s: %.2f s for 100,000 cases, %.1f times that for 10,000"):format(
      table.concat(step, " "),
      large[i],
      large[i] / small[i]
    )
  )
end
