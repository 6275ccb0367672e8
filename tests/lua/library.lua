--- The library's promises: released names stay, and built-in extensions use only what the manual gives to users.
local fs = require "tare.fs"
local system = require "tare.system"
local t = require "testing"

-- These lists are those of version 0.1.0, less `tare.internal`. No name may leave them.
local RELEASED_MODULES = [[
  tare tare.bigquery tare.buckets tare.chart tare.chart.axis tare.chart.frame tare.chart.thin tare.csv tare.describe
  tare.devices tare.dropin tare.escape tare.exports tare.flags tare.formats tare.fs tare.github tare.hardware.android
  tare.hardware.gpu tare.hardware.ios tare.hardware.local tare.hardware.slurm tare.hardware.ssh tare.hardware.tpu
  tare.http tare.json tare.nvml tare.options tare.overview tare.phone tare.phone.adb tare.phone.frequency
  tare.phone.power tare.pivot tare.process tare.pytorch tare.regex tare.remote tare.reporters.action-benchmark
  tare.reporters.bencher tare.reporters.bigquery tare.reporters.bucket tare.reporters.clickhouse tare.reporters.csv
  tare.reporters.github tare.reporters.html tare.reporters.html.cases tare.reporters.html.dashboard
  tare.reporters.html.forest tare.reporters.html.listing tare.reporters.html.page tare.reporters.html.run
  tare.reporters.http tare.reporters.json tare.reporters.junit tare.reporters.markdown tare.reporters.postgres
  tare.reporters.pytorch-v3 tare.reporters.table tare.rows tare.scan tare.stats tare.store
  tare.suites.action-benchmark tare.suites.bencher tare.suites.csv tare.suites.devicefarm tare.suites.devicefarm.jobs
  tare.suites.devicefarm.parser tare.suites.devicefarm.results tare.suites.dynamo tare.suites.dynamo.archive
  tare.suites.dynamo.command tare.suites.dynamo.figures tare.suites.dynamo.matrix tare.suites.dynamo.pages
  tare.suites.dynamo.parser tare.suites.dynamo.reporter tare.suites.dynamo.sheet tare.suites.gbench
  tare.suites.gbench.parser tare.suites.go tare.suites.hyperfine tare.suites.llama-bench tare.suites.loadgen
  tare.suites.lua tare.suites.lua.child tare.suites.megatron tare.suites.megatron.history tare.suites.megatron.parser
  tare.suites.megatron.reporter tare.suites.mllog tare.suites.observer tare.suites.pep tare.suites.pep.command
  tare.suites.pep.commands tare.suites.pep.entries tare.suites.pep.files tare.suites.pep.glow tare.suites.pep.hardware
  tare.suites.pep.method tare.suites.pep.reporter tare.suites.pep.spec tare.suites.perfzero
  tare.suites.perfzero.command tare.suites.perfzero.parser tare.suites.perfzero.reporter tare.suites.perfzero.sources
  tare.suites.perfzero.summary tare.suites.pytest-benchmark tare.suites.python tare.suites.tare tare.suites.tflite
  tare.suites.xctest tare.system tare.table tare.text tare.trends tare.units tare.upload tare.verdicts tare.yaml
]]
local RELEASED_FILES = [[
  tare.phone.monsoon.py tare.reporters.html.chart.js tare.reporters.html.details.js tare.reporters.html.elements.js
  tare.reporters.html.listing.js tare.reporters.html.style.css tare.suites.dynamo.inspect_torch.py
  tare.suites.perfzero.observer.py tare.suites.python.tare_benchmark.py
]]

t.test("every released module can be required", function()
  for name in RELEASED_MODULES:gmatch("%S+") do
    local kind = type(require(name))
    assert(kind == "table" or kind == "function", name .. " gives nothing")
  end
end)

t.test("every released file is built in, and is a placeholder", function()
  for name in RELEASED_FILES:gmatch("%S+") do
    assert(system.embedded(name) and system.placeholder(name), name .. " is missing")
  end
end)

t.test("no two files have the same name", function()
  local is_taken = {}
  for _, name in ipairs(system.embedded_names "") do
    assert(not is_taken[name], "two files are built in as " .. name)
    is_taken[name] = true
  end
end)

--- The source of each built-in file that a user could have written, by name.
local function extension_sources()
  local sources = {}
  for _, sort in ipairs { "suites", "reporters", "hardware", "instruments" } do
    local prefix = "tare." .. sort .. "."
    for _, name in ipairs(system.embedded_names(prefix)) do
      sources[prefix .. name] = system.embedded(prefix .. name)
    end
  end
  return sources
end

--- For each module in the reference, the names that it lists.
local function documented_members()
  local manual = assert(fs.read(os.getenv "TARE_SOURCE" .. "/docs/reference/lua-modules.md"))
  local documented, current = {}, nil
  for line in manual:gmatch("[^\n]+") do
    local module, member = line:match("^### `(.*)`"), line:match("^ *%- `([%w_]+)")
    if module then
      current = module
      documented[current] = {}
    elseif member then
      documented[current][member] = true
    end
  end
  return documented
end

t.test("built-in extensions require nothing internal", function()
  for name, source in pairs(extension_sources()) do
    assert(not source:find("tare.internal", 1, true), name .. " uses tare.internal")
  end
end)

t.test("built-in extensions use only the modules and members that docs/reference/lua-modules.md has", function()
  local documented, missing = documented_members(), {}
  for name, source in pairs(extension_sources()) do
    for variable, module in source:gmatch('local ([%w_]+) = require "(tare[%w_.]*)"') do
      local is_own_part = module:find("^tare%.suites%.") or module:find("^tare%.reporters%.")
      if documented[module] then
        for member in source:gmatch("%f[%w_.]" .. variable .. "%.([%w_]+)") do
          -- A comment or a script in another language may only look like a use.
          if require(module)[member] ~= nil and not documented[module][member] then
            table.insert(missing, ("%s uses %s.%s"):format(name, module, member))
          end
        end
      elseif not is_own_part then
        table.insert(missing, ("%s uses %s"):format(name, module))
      end
    end
  end
  t.same(missing, {})
end)

t.finish()
