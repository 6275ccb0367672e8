--- The drop-in for FAI-PEP's harness.py.
local dropin = require "tare.dropin"
local entries = require "tare.suites.pep.entries"
local files = require "tare.suites.pep.files"
local flags = require "tare.flags"
local fs = require "tare.fs"
local hardware = require "tare.suites.pep.hardware"
local json = require "tare.json"
local methods = require "tare.suites.pep.method"
local options = require "tare.options"
local specs = require "tare.suites.pep.spec"
local store = require "tare.store"
local system = require "tare.system"
local templates = require "tare.suites.pep.template"

local USAGE = "Runs benchmark specs as FAI-PEP's harness.py did.\n\nUsage: tare compat pep FLAG..."
local FRAMEWORKS = { "caffe2", "generic", "oculus", "pytorch", "tflite", "glow" }
local FLAGS = dropin.flags {
  { "--benchmark_file", letter = "-b", value = "FILE", is_required = true, help = "a spec, or a suite of them" },
  { "--framework", value = "NAME", choices = FRAMEWORKS, is_required = true, help = table.concat(FRAMEWORKS, ", ") },
  {
    "--platform",
    letter = "-p",
    value = "NAME",
    is_required = true,
    help = "starts with android, ios, host, linux or mac",
  },
  { "--info", value = "JSON", is_required = true, help = "the treatment's programs and commit, and the control's" },
  { "--model_cache", value = "DIR", is_required = true, help = "where files with an md5 are kept" },
  { "--root_model_dir", value = "DIR", help = "for locations that start with //" },
  { "--string_map", value = "JSON", help = "tokens of the specs, and their values" },
  { "--command_args", value = "TEXT", help = "appended to each command of {program}" },
  { "--backend", value = "NAME", help = "appended too" },
  { "--wipe_cache", value = "VALUE", help = "appended too" },
  { "--env", value = "NAME=VALUE...", repeats = true, takes_several = true, help = "for each test" },
  { "--timeout", value = "SECONDS", is_number = true, help = "for each command (default: 300)" },
  { "--cooldown", value = "SECONDS", is_number = true, help = "between trials (default: 1)" },
  { "--device", value = "SERIAL", help = "or JSON with its hash" },
  { "--devices", letter = "-d", value = "LIST", help = "serials" },
  { "--excluded_devices", value = "LIST", help = "serials" },
  { "--android_dir", value = "DIR", help = "tare's folder is below it (default: /data/local/tmp)" },
  { "--ios_dir", value = "DIR", help = "in the app's container (default: /tmp)" },
  { "--via", value = "HOST", help = "the ssh host of the Mac that has the iPhones" },
  { "--reboot", help = "reboot each phone first" },
  { "--set_freq", value = "max|min|mid|KHZ", help = "fix a rooted phone's frequency" },
  { "--platform_sig", value = "TEXT", help = "this machine's name in reports" },
  { "--hash_platform_mapping", value = "FILE", help = "JSON: serials to platforms' names" },
  { "--device_name_mapping", value = "FILE", help = "JSON: models to products' names" },
  { "--monsoon_map", value = "JSON", help = "phones' serials to their meters'" },
  { "--local_reporter", value = "DIR", help = "a folder for each benchmark and commit" },
  { "--simple_local_reporter", value = "DIR", help = "DIR/IDENTIFIER/data.txt" },
  { "--screen_reporter", help = "print the summaries" },
  { "--simple_screen_reporter", help = "print all data" },
  { "--remote_reporter", value = "ADDRESS|CATEGORY", help = "post the results" },
  { "--remote_access_token", value = "TOKEN", help = "for that; or set PEP_ACCESS_TOKEN" },
  { "--user_identifier", value = "TEXT", help = "for the reports" },
  { "--user_string", value = "TEXT", help = "likewise" },
  { "--debug", help = "accepted; logs and scratch folders are kept anyway" },
  { "--use_enkaku", help = "not honoured" },
  { "--quota_use_case", value = "TEXT", help = "not honoured" },
}
for _, name in ipairs { "--program", "--shared_libs", "--run_type", "--regressed_types" } do
  FLAGS[#FLAGS + 1] = { name, value = "TEXT", help = "accepted; --info has it" }
end
local WORDS =
  { [0] = "success", "user error", "harness error", "user and harness error", [124] = "timeout", [130] = "killed" }

--- Where the control's program or token differs from the treatment's, the variant chooses.
---@param job tare.PepJob
---@param sides table<string, table>
local function add_programs(job, sides)
  local recipe = job.recipe
  --- Gives each variant its own value in a var, and returns the placeholder. If the sides agree, it does neither.
  ---@param name string
  ---@param pick fun(side: table): any
  ---@return tare.PepTemplate?
  local function by_variant(name, pick)
    local own = pick(sides.treatment)
    if not sides.control or pick(sides.control) == own then return nil end
    for variant, side in pairs(sides) do
      recipe.variants[variant].vars[name] = tostring(pick(side) or own or "")
    end
    return templates.placeholder(name)
  end
  for name, program in pairs(sides.treatment.programs or {}) do
    ---@param side table
    ---@return string
    local function location(side)
      local path = ((side.programs or {})[name] or program).location
        or options.refuse(("--info: %s has no location"):format(name))
      if path:find("/") then return fs.absolute(path) end
      return path
    end
    local key, own_path = "program_" .. name:gsub("[^%w_]", "_"), templates.literal(location(sides.treatment))
    job.programs[name] = { location = own_path, host = by_variant(key, location) or own_path }
    job.programs[name].device = function()
      if job.is_app or program.dest_path then return program.dest_path or "app" end
      recipe.data = recipe.data or {}
      if not sides.control then
        recipe.data[key] = { url = location(sides.treatment) }
        return templates.placeholder("data." .. key)
      end
      for variant, side in pairs(sides) do
        recipe.data[key .. "." .. variant] = { url = location(side) }
      end
      return templates.placeholder("data." .. key .. "[variant]")
    end
    if name == "program" then
      ---@param side table
      ---@return string
      local function folder(side) return fs.parent(location(side)) end
      job.tokens.BUILDDIR = by_variant("build_dir", folder) or templates.literal(folder(sides.treatment))
    end
  end
  for key in pairs(specs.merge(specs.merge({}, sides.treatment.string_map), (sides.control or {}).string_map)) do
    ---@param side table
    ---@return any
    local function token(side) return (side.string_map or {})[key] end
    local var = "token_" .. key:gsub("[^%w_]", "_")
    job.tokens[key] = job.tokens[key] or by_variant(var, token) or token(sides.treatment)
  end
end

--- Oculus programs want their libraries, and themselves, at fixed places of the system.
---@param job tare.PepJob
---@param spec tare.PepSpec
---@param program table
---@return table? setup
local function oculus_setup(job, spec, program)
  local steps = {}
  for _, entry in pairs {
    { location = job.programs.program.host, target = program.dest_path },
    table.unpack(spec.model.libraries or {}),
  } do
    local path = entry.md5 and files.of_model(job.recipe, spec, entry, job.given) or entry.location
    steps[#steps + 1] = entry.target
      and { run = { "adb", "-s", "{{device}}", "push", templates.for_recipe(path), entry.target }, host = true }
  end
  return steps[1] and { steps = steps }
end

---@param job tare.PepJob
---@param all tare.PepSpec[]
---@param info table
---@return table<string, table> tests what the reporter must know of each case
local function add_classes(job, all, info)
  local classes, order, tests = {}, {}, {}
  ---@param name any
  ---@param taken table<string, any>
  ---@param list string[]
  ---@return string
  local function unique(name, taken, list)
    local key, number = files.cleaned(name), 1
    while taken[key] do
      key, number = ("%s-%d"):format(files.cleaned(name), number + 1), number + 1
    end
    list[#list + 1] = key
    return key
  end
  for _, spec in ipairs(all) do
    local class, own, names = unique(spec.model.name, classes, order), {}, {}
    for _, test in ipairs(spec.tests) do
      local name = unique(test.identifier, own, names)
      own[name] = methods.of(job, spec, test, class .. "." .. name)
      tests[class .. "." .. name] = {
        net_name = spec.model.name,
        metric = test.metric,
        identifier = test.identifier,
        group = spec.model.group,
        statistics = test.statistics,
        keep = test.keep,
      }
    end
    classes[class] = {
      methods = json.object(own, names),
      files = job.platform ~= "host" and (info.shared_libs or {})[1] and info.shared_libs or nil,
    }
    classes[class].setup = job.given.framework == "oculus" and oculus_setup(job, spec, info.treatment.programs.program)
      or nil
  end
  job.recipe.benchmarks = json.object(classes, order)
  return tests
end

---@param given table<string, any>
---@param info table
---@param arguments string[]
---@return table<string, any>
local function reporting_of(given, info, arguments)
  local treatment, control, command = info.treatment, info.control or {}, {}
  for i, word in ipairs(arguments) do
    local is_token = given.remote_access_token
      and (word == given.remote_access_token or word:match("^%-%-[^=]*=(.*)") == given.remote_access_token)
    command[i] = is_token and "***" or word
  end
  if given.remote_access_token then system.set_variable("PEP_ACCESS_TOKEN", given.remote_access_token) end
  local address, category = (given.remote_reporter or ""):match("^([^|]+)|?(.*)$")
  ---@param flag string
  ---@return table?
  local function mapping(flag)
    local content, problem = fs.read_text(given[flag] or "/dev/null")
    return given[flag] and hardware.decoded(given[flag], content or options.refuse(tostring(problem)))
  end
  return {
    meta = {
      backend = given.platform,
      framework = given.framework,
      command = command,
      commit = treatment.commit,
      commit_time = tonumber(treatment.commit_time or "") and tonumber(treatment.commit_time) // 1,
      control_commit = control.commit,
      control_commit_time = control.commit_time,
      user = given.user_string or info.user,
      user_identifier = given.user_identifier,
    },
    versions = json.object {
      treatment_diff = treatment.diff,
      treatment_version = treatment.version,
      treatment_commit = treatment.commit,
      control_diff = control.diff,
      control_commit = control.commit,
    },
    platform = given.platform_sig,
    platforms = mapping "hash_platform_mapping",
    products = mapping "device_name_mapping",
    ["local"] = given.local_reporter,
    simple_local = given.simple_local_reporter,
    screen = given.screen_reporter,
    simple_screen = given.simple_screen_reporter,
    url = address and (address:find("^http") and "" or "https://") .. address,
    category = category,
    access_token_env = address and os.getenv("PEP_ACCESS_TOKEN") and "PEP_ACCESS_TOKEN" or nil,
  }
end

---@param exit_code integer tare's own
---@param result? tare.Result
---@return integer
local function status_of(exit_code, result)
  if exit_code > 128 then return 130 end
  local status = 0
  if exit_code == 1 then status = 1 end
  if exit_code == 2 or exit_code == 3 then status = 2 end
  for _, case in ipairs(result and result.cases or {}) do
    local is_empty = case.status == "ok" and not next(entries.of(case))
    if is_empty then system.message(("tare: error: %s reported no metric"):format(case.id)) end
    for _, trial in ipairs(case.status ~= "ok" and case.trials or {}) do
      if trial.status == "timeout" then return 124 end
    end
    status = status | ((is_empty or case.status == "failed") and 1 or 0)
  end
  return status
end

---@param given table<string, any>
---@param arguments string[]
---@return table recipe
local function recipe_of(given, arguments)
  local info = hardware.decoded("--info", given.info) or {}
  if type(info.treatment) ~= "table" then options.refuse "--info needs a `treatment`" end
  local word = given.platform:match("^android")
    or given.platform:match("^ios")
    or given.platform:match("^host")
    or given.platform:match("^linux")
    or given.platform:match("^mac")
  if not word then options.refuse "--platform must start with android, ios, host, linux or mac" end
  local platform = (word == "android" or word == "ios") and word or "host"
  if given.framework == "oculus" and platform ~= "android" then options.refuse "oculus runs only on android" end
  local tokens, extra = hardware.decoded("--string_map", given.string_map) or {}, given.command_args or ""
  for _, name in ipairs { "backend", "wipe_cache" } do
    extra = extra .. (given[name] and (" --%s %s"):format(name, given[name]) or "")
  end
  local all =
    specs.load(given.benchmark_file, tokens, specs.merge(info.meta or {}, { command_args = extra }), given.framework)
  local recipe = {
    name = "pep " .. fs.stem(given.benchmark_file),
    cooldown = given.cooldown or 1,
    env = { AIBENCH_TREATMENT_GROUP = 1 },
  }
  recipe.vars = { braces = "{{", scratch = fs.absolute(fs.join(given.workspace or system.workspace, "pep")) }
  local control = { vars = json.object(), env = { AIBENCH_TREATMENT_GROUP = 0 } }
  recipe.variants = info.control
    and json.object({ control = control, treatment = { vars = json.object() } }, { "control", "treatment" })
  local program = ((info.treatment.programs or {}).program or {}).location
  recipe.hardware = platform ~= "host" and { [platform] = json.object(hardware.entry(platform, all, given, program)) }
    or nil
  local is_app = platform ~= "host" and recipe.hardware[platform].app ~= nil
  if is_app and info.control then
    options.refuse "a control cannot be compared with an app, as a phone holds only one of them"
  end
  for i, library in ipairs(info.shared_libs or {}) do
    local others = recipe.env.LD_LIBRARY_PATH or os.getenv("LD_LIBRARY_PATH")
    info.shared_libs[i] = fs.absolute(library) -- so that on a phone only its name is kept
    recipe.env.LD_LIBRARY_PATH = platform == "host"
        and fs.parent(info.shared_libs[i]) .. (others and ":" .. others or "")
      or nil
  end
  local job = { given = given, recipe = recipe, platform = platform, is_app = is_app, programs = {}, tokens = tokens }
  add_programs(job, { treatment = info.treatment, control = info.control })
  local reporting = reporting_of(given, info, arguments)
  recipe.reporters, reporting.tests = { { pep = reporting } }, add_classes(job, all, info)
  table.insert(given.label, info.treatment.commit and "commit=" .. info.treatment.commit)
  for _, earlier in ipairs(not info.control and info.regression_commits or {}) do
    local reference = "commit=" .. tostring(earlier.commit)
    given.baseline = given.baseline
      or earlier.commit ~= info.treatment.commit and store.result(reference, given.workspace) and reference
      or nil
  end
  return recipe
end

---@param arguments string[]
---@return integer exit_code
return function(arguments)
  local given = flags.parse(arguments, FLAGS, USAGE, true)
  if not given then return 0 end
  if given.use_enkaku or given.quota_use_case then
    system.message "tare: warning: --use_enkaku and --quota_use_case lease Meta's own devices, and are not honoured"
  end
  local ok, recipe = pcall(recipe_of, given, arguments)
  if not ok then system.message("tare: error: " .. options.describe(recipe)) end
  local status = ok and status_of(dropin.run(recipe, given)) or 2
  if not given.print_recipe then system.message((" ======= %s ======="):format(WORDS[status])) end
  return status
end
