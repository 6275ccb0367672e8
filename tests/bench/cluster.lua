--- How long it takes to plan 100,000 cases for 1,000 jobs and to merge their journals. The jobs are made up.
--- Usage: build/tare lua tests/bench/cluster.lua [CASES [JOBS]]
local fs = require "tare.fs"
local process = require "tare.process"
local system = require "tare.system"
local tare = require "tare"
local units = require "tare.units"

local cases, jobs = tonumber(arg[1] or 100000), tonumber(arg[2] or 1000)
local KIND = [[
local fs, json = require "tare.fs", require "tare.json"
local ATTEMPT = '{"case":%s,"attempt":[{"number":1,"attempt":1,"status":"ok","exit_code":0,"samples":{'
  .. '"wall_time":{"value":1.5,"unit":"s"},"user_time":{"value":1,"unit":"s"},"system_time":{"value":0.5,"unit":"s"},'
  .. '"peak_memory":{"value":4096,"unit":"B"}}}]}\n{"case":%s,"finished":"yes"}\n'
return {
  find = function(given) return { { jobs = given.jobs } } end,
  submit = function(_, batch)
    for job = 0, batch.jobs - 1 do
      local lines, folder = {}, batch.directory .. "/" .. job
      for i, case in ipairs(json.decode(fs.read(folder .. "/cases.json"))) do
        lines[i] = ATTEMPT:format(json.encode(case), json.encode(case))
      end
      fs.write(folder .. "/journal-1", table.concat(lines) .. '{"done":true}\n')
    end
  end,
  poll = function() return {} end,
}
]]

local _ <close>, folder = fs.temporary()
local values = {}
for i = 1, cases // 100 do
  values[i] = i
end
local recipe = "trials: 1\nhardware: {made: {jobs: %d}}\nbenchmarks: {A: {matrix: {a: [%s], b: [%s]}, methods: {m: x}}}"
assert(fs.write(folder .. "/hardware/made.lua", KIND))
assert(fs.write(folder .. "/quiet.lua", "return { report = function(result) assert(result.run.status == 'ok') end }"))
assert(
  fs.write(folder .. "/tare.yaml", recipe:format(jobs, table.concat(values, ","), table.concat(values, ",", 1, 100)))
)

local command = process.quote {
  system.program(),
  "run",
  folder .. "/tare.yaml",
  "--workspace",
  folder .. "/ws",
  "-r",
  folder .. "/quiet.lua",
}
local timed = { trials = 1, benchmarks = { Cluster = { methods = { merge = command } } } }
local result = assert(tare.run(timed, { workspace = folder .. "/outer", reporter = "json=/dev/null" }))
local metrics = assert(result.run.status == "ok" and result.cases[1].metrics, result.cases[1].message)
print(
  ("%d cases from %d journals: %s, %s"):format(
    cases,
    jobs,
    units.format(metrics.wall_time.max, "s"),
    units.format(metrics.peak_memory.max, "B")
  )
)
