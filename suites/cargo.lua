--- A Rust project's own benchmarks, for criterion or the built-in harness. Each is a method.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local projects = require "tare.projects"

---@class tare.CargoSuite: tare.Suite
local M = { options = { path = "string", arguments = "string|table", build_flags = "string|table" } }

-- Before version 0.5, criterion takes only whole seconds.
local SHORT_TIMES = { "--warm-up-time", "0.05", "--measurement-time", "0.2" }
local WHOLE_SECONDS = { "--warm-up-time", "1", "--measurement-time", "1" }
local FEW_SAMPLES = { "--noplot", "--sample-size", "10", "--nresamples", "1001" }

-- Criterion keeps baselines that tare has no use for. Under a profiler it only loops, so its statistics are not
-- profiled.
local RUN_CRITERION = [[
export CRITERION_HOME="$TARE_OUTPUT_DIR/criterion"
if [ -n "$TARE_PROFILE" ]; then "$1" --bench --profile-time 1 "$2"; else "$@"; fi
status=$?; rm -rf "$CRITERION_HOME"; exit $status]]

---@class tare.CargoProgram
---@field key string the same on every side
---@field name string of its target
---@field path string
---@field folder string of its package, below the project's
---@field source string

---@param flags? string|string[]
---@return string[]
local function build_words(flags)
  return projects.words("cargo", "bench", "--no-run", "--message-format=json-render-diagnostics", flags)
end

---@param path string
---@param root string
---@return string
local function below(path, root) return path:sub(1, #root + 1) == root .. "/" and path:sub(#root + 2) or "." end

--- The programs that a build has made, from its messages.
---@param messages string
---@param root string the real path of the project's folder
---@return tare.CargoProgram[]
local function programs_of(messages, root)
  local programs = {}
  for line in messages:gmatch "[^\n]+" do
    local message = line:find '"executable":"' and json.decode(line)
    if message and message.profile.test then
      local target, folder = message.target, below(fs.parent(message.manifest_path), root)
      local key = ("%s-%s-%s"):format(folder, target.kind[1], target.name):gsub("/", "-")
      local source = below(target.src_path, root)
      table.insert(
        programs,
        { key = key, name = target.name, path = message.executable, folder = folder, source = source }
      )
    end
  end
  table.sort(programs, function(left, right) return left.key < right.key end)
  return programs
end

--- A class's set-up runs this in the side's project. The programs are copied, since sides may share a target folder.
---@param destination string
---@param ... string flags of the build
function M.build(destination, ...)
  local done = process.run(build_words { ... })
  if not done.ok then options.refuse(done.stderr .. "cargo " .. done.message) end
  for _, program in ipairs(programs_of(done.stdout, process.run({ "pwd", "-P" }).stdout:match "[^\n]*")) do
    local copied = process.run { "cp", "--remove-destination", program.path, fs.join(destination, program.key) }
    if not copied.ok then options.refuse(copied.stderr) end
  end
end

---@param program tare.CargoProgram
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return table<string, table> methods
local function methods_of(program, with, ctx)
  local folder = fs.join(with.path or ".", program.folder)
  local how, copy = { cwd = fs.join(ctx.directory, folder) }, projects.PROGRAMS .. "/" .. program.key
  local listing, methods = ctx:discover({ program.path, "--bench", "--list" }, how), json.object()
  local is_libtest = listing:find "%d+ tests?, %d+ benchmarks?"
  local has_fractions = is_libtest
    or process.run(projects.words(program.path, "--bench", "--list", SHORT_TIMES), how).ok
  for name in listing:gmatch "([^\n]+): bench[mark]*\n" do
    local method = { cwd = folder, env = { CARGO_MANIFEST_DIR = ctx:path(folder) } }
    method.parse = { format = is_libtest and "libtest" or "criterion", children = false }
    if is_libtest then
      method.run = projects.words(copy, "--bench", "--exact", name, with.arguments)
    else
      local times = has_fractions and SHORT_TIMES or WHOLE_SECONDS
      method.run = projects.words(
        "sh",
        "-c",
        RUN_CRITERION,
        "sh",
        copy,
        projects.exactly(name),
        "--bench",
        FEW_SAMPLES,
        times,
        with.arguments
      )
    end
    methods[name] = method
  end
  return methods
end

function M.expand(with, ctx)
  local project = { cwd = fs.join(ctx.directory, with.path or "."), is_build = true }
  local root = ctx:discover({ "pwd", "-P" }, { cwd = project.cwd }):match "[^\n]*"
  local methods, source = json.object(), {}
  for _, program in ipairs(programs_of(ctx:discover(build_words(with.build_flags), project), root)) do
    for name, method in pairs(methods_of(program, with, ctx)) do
      local id = (program.folder == "." and "" or program.folder .. "/") .. program.name .. "." .. name
      if methods[id] then options.refuse(("two benchmarks are called %s"):format(id)) end
      methods[id] = method
      if program.key:find "%-bench%-" then source[fs.join(with.path or ".", program.source)] = true end
    end
  end
  if not next(methods) then
    options.refuse "`cargo bench` has no benchmark of criterion's or of the built-in harness"
  end
  local code = 'require("tare.suites.cargo").build(...)'
  local build = projects.words(
    "env",
    "--chdir=" .. ctx:path(with.path or "."),
    "{{tare.program}}",
    "lua",
    "-e",
    code,
    projects.PROGRAMS,
    with.build_flags
  )
  return {
    methods = methods,
    setup = { steps = { projects.MAKE_PROGRAMS_FOLDER, build } },
    source = options.keys(source),
    compare = { timeboxed = true },
  }
end

function M.recognise(directory)
  local manifest = fs.read(directory .. "/Cargo.toml")
  if not manifest then return nil end
  local uses_harness = projects.find(directory, "%.rs$", "#%[bench%]")[1]
  if not uses_harness and not projects.find(directory, "%.rs$", "criterion_main!")[1] then return nil end
  return {
    -- The built-in harness is unstable, and this lets a stable compiler build it.
    env = uses_harness and { RUSTC_BOOTSTRAP = "1" } or nil,
    with = ("\n" .. manifest):find "\n%[workspace%]" and { build_flags = { "--workspace" } } or nil,
  }
end

return M
