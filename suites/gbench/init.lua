--- Google Benchmark. As a class, each benchmark that the program lists is a method, and runs in a process of its own.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local projects = require "tare.projects"

---@type tare.Suite
local M = { parser = require "tare.suites.gbench.parser", options = { program = "string", arguments = "table" } }

local RESULTS = "{{output_dir}}/gbench.json"

function M.expand(with, ctx)
  if not with.program then options.refuse 'the suite "gbench" needs a `program`' end
  local words =
    { with.program:find("/") and ctx:path(with.program) or with.program, table.unpack(with.arguments or {}) }
  ---@param ... string
  ---@return string[]
  local function command(...) return table.move({ ... }, 1, select("#", ...), #words + 1, { table.unpack(words) }) end
  local methods = json.object()
  for name in ctx:discover(command "--benchmark_list_tests=true"):gmatch("[^\r\n]+") do
    if methods[name] then -- no filter could tell them apart, so their figures would be averaged
      options.refuse(
        ('%s lists two benchmarks named "%s"'):format(with.program, name),
        'give each a name of its own, with ->Name("...")'
      )
    end
    local filter = "--benchmark_filter=" .. projects.exactly(name)
    methods[name] = { run = command(filter, "--benchmark_out=" .. RESULTS, "--benchmark_out_format=json") }
  end
  return {
    methods = methods,
    parse = { format = "gbench", file = RESULTS, children = false },
    compare = { timeboxed = true },
  }
end

local BUILT = ".tare/programs/gbench"

--- The target of CMake's that a source file belongs to.
---@param directory string
---@param file string
---@return string?
local function cmake_target(directory, file)
  for _, list in ipairs(projects.find(directory, "^CMakeLists%.txt$", "add_executable")) do
    local content = fs.read(fs.join(directory, list)) or ""
    for target, sources in content:gmatch "add_executable%s*%(%s*([%w_.+-]+)([^)]*)" do
      if sources:find(file:match "[^/]*$", 1, true) then return target end
    end
  end
end

function M.recognise(directory)
  local files = projects.find(directory, "%.c[cpx]+$", "benchmark/benchmark%.h")
  if not files[1] then return nil end
  local target = fs.kind(directory .. "/CMakeLists.txt") and cmake_target(directory, files[1])
  local steps = { ('mkdir -p %s && echo "*" > %s/.gitignore'):format(BUILT, BUILT) }
  if target then
    local output = '-DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$PWD/' .. BUILT .. '"'
    table.insert(steps, ("cmake -B %s/cmake -DCMAKE_BUILD_TYPE=Release %s"):format(BUILT, output))
    table.insert(steps, ("cmake --build %s/cmake --parallel --target %s"):format(BUILT, target))
  else
    local libraries = { "-lbenchmark_main", "-lbenchmark", "-lpthread" }
    table.insert(
      steps,
      process.quote(projects.words("c++", "-O2", "-g", "-I.", files, "-o", BUILT .. "/benchmarks", libraries))
    )
  end
  local class =
    { with = { program = BUILT .. "/" .. (target or "benchmarks"), arguments = { "--benchmark_min_time=0.1" } } }
  return class, { steps = steps }
end

return M
