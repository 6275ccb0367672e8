--- A Go module's own benchmarks. Each benchmark, or each sub-benchmark where it has some, is a method.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local projects = require "tare.projects"
local system = require "tare.system"

---@type tare.Suite
local M = {
  parser = require "tare.suites.go.parser",
  options = { module = "string", path = "string|table", arguments = "string|table", build_flags = "string|table" },
}

local TEST_FILES = '{{.Dir}}{{range .TestGoFiles}}{{"\\t"}}{{.}}{{end}}{{range .XTestGoFiles}}{{"\\t"}}{{.}}{{end}}'
local SHORT_ROUNDS = { "-test.run=^$", "-test.v", "-test.benchmem", "-test.count=3", "-test.benchtime=25ms" }
local LISTING_SECONDS = 120

-- A duet needs many turns in one round, and Go's profiler takes only a hundred samples a second.
local RUN = 'exec "$@" ${TARE_DUET:+-test.count=1 -test.benchtime=300ms}'
  .. ' ${TARE_PROFILE:+-test.count=1 -test.benchtime=1s "-test.cpuprofile=$TARE_OUTPUT_DIR/cpu.pprof"}'
-- A package that the control does not have yet must not keep its other benchmarks from running.
local BUILD = 'rm -f "$0"; [ -d "$1" ] || exit 0; cd "$1" && shift && exec go test -c -o "$0" "$@"'

---@class tare.GoPackage
---@field folder string below the recipe's, or "." for that itself
---@field files string[] those of its tests that have benchmarks
---@field has_subs boolean some of them may have sub-benchmarks

---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return tare.GoPackage[]
local function packages_with_benchmarks(with, ctx)
  local words = projects.words("go", "list", with.build_flags, "-f", TEST_FILES, with.path or "./...")
  local listing = ctx:discover(words, { cwd = fs.join(ctx.directory, with.module or ".") })
  local root, packages = ctx:discover({ "pwd", "-P" }):match "[^\n]*", {}
  for directory, files in listing:gmatch "([^\t\n]+)\t([^\n]*)" do
    local below = directory:sub(1, #root) == root and directory:sub(#root + 2) or directory:sub(#ctx.directory + 2)
    local package = { folder = below ~= "" and below or ".", files = {}, has_subs = false }
    for file in files:gmatch "[^\t]+" do
      local source = fs.read(fs.join(directory, file)) or ""
      if source:find "func Benchmark" then table.insert(package.files, fs.join(package.folder, file)) end
      if source:find "testing%.B" and source:find "%.Run%(" then package.has_subs = true end
    end
    if package.files[1] then table.insert(packages, package) end
  end
  return packages
end

---@param name string
---@return string
local function only(name) return "-test.bench=" .. name:gsub("[^/]+", projects.exactly) end

local known_subs = {} ---@type table<string, string[]> by folder and benchmark, since each variant asks again

--- Only running a benchmark tells its sub-benchmarks. One that fails here stays a method, and fails in its trial.
---@param program string
---@param benchmark string
---@param how tare.ProcessOptions
---@param arguments? string|string[]
---@return string[]
local function leaves_of(program, benchmark, how, arguments)
  local key = json.encode { benchmark, how, arguments }
  if known_subs[key] then return known_subs[key] end
  local words = projects.words(
    program,
    SHORT_ROUNDS,
    arguments,
    only(benchmark),
    "-test.count=1",
    "-test.benchtime=1x",
    "-test.cpu=1"
  )
  local done, begun, has_result, leaves = process.run(words, how), {}, {}, {}
  for name, rest in ("\n" .. done.stdout):gmatch "\n(Benchmark%S*)([^\n]*)" do
    if rest == "" then table.insert(begun, name) end
    if rest:find "^%s+%d" then has_result[name] = true end
  end
  for i, name in ipairs(begun) do
    local is_parent = (begun[i + 1] or ""):sub(1, #name + 1) == name .. "/" and not has_result[name]
    if not is_parent then table.insert(leaves, name) end
  end
  -- After a crash there may be further ones, so the whole benchmark is a method too, and shows the crash.
  if not done.ok then
    system.message(
      ("tare: warning: %s failed while its sub-benchmarks were listed, so later ones may be missing"):format(benchmark)
    )
  end
  if not leaves[1] or (not done.ok and leaves[1] ~= benchmark) then table.insert(leaves, benchmark) end
  known_subs[key] = leaves
  return leaves
end

---@param package tare.GoPackage
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return string[]
local function benchmarks_of(package, with, ctx)
  local _ <close>, scratch = fs.temporary()
  local program, folder = scratch .. "/test", fs.join(ctx.directory, package.folder)
  ctx:discover(projects.words("go", "test", "-c", "-o", program, with.build_flags), { cwd = folder, is_build = true })
  local names = {}
  for benchmark in
    ("\n" .. ctx:discover({ program, "-test.list=^Benchmark" }, { cwd = folder })):gmatch "\n(Benchmark%S*)"
  do
    local how = { cwd = folder, env = ctx.env, timeout = LISTING_SECONDS }
    names = projects.words(names, package.has_subs and leaves_of(program, benchmark, how, with.arguments) or benchmark)
  end
  return names
end

function M.expand(with, ctx)
  local methods, builds, source = json.object(), { projects.MAKE_PROGRAMS_FOLDER }, {}
  for _, package in ipairs(packages_with_benchmarks(with, ctx)) do
    local program = ("%s/go/%s/package.test"):format(projects.PROGRAMS, package.folder)
    table.insert(builds, projects.words("sh", "-c", BUILD, program, ctx:path(package.folder), with.build_flags))
    source = projects.words(source, package.files)
    for _, name in ipairs(benchmarks_of(package, with, ctx)) do
      methods[package.folder == "." and name or package.folder .. "." .. name] = {
        run = projects.words("sh", "-c", RUN, "sh", program, SHORT_ROUNDS, with.arguments, only(name)),
        cwd = package.folder,
        parse = { format = "go", children = false, with = { only = name } },
      }
    end
  end
  if not next(methods) then options.refuse("these packages have no benchmark", "`with: {path: ...}` names others") end
  return {
    methods = methods,
    setup = { steps = builds },
    source = source,
    metrics = { time = { reduce = "median" } },
    profiler = { format = "pprof", file = "{{output_dir}}/cpu.pprof" },
    compare = { timeboxed = true },
  }
end

function M.recognise(directory)
  local modules = {}
  for _, file in ipairs(projects.find(directory, "_test%.go$", "func Benchmark")) do
    local folder = file
    repeat
      folder = folder:match "^(.*)/" or "."
    until folder == "." or fs.kind(fs.join(directory, folder .. "/go.mod"))
    if fs.kind(fs.join(directory, folder .. "/go.mod")) then modules[folder] = true end
  end
  local chosen = modules["."] and "." or options.keys(modules)[1]
  for _, other in ipairs(options.keys(modules)) do
    if other ~= chosen then
      system.message(
        ("The Go module %s has benchmarks too. A further class with `with: {module: %s}` runs them."):format(
          other,
          other
        )
      )
    end
  end
  return chosen and { with = chosen ~= "." and { module = chosen } or nil }
end

return M
