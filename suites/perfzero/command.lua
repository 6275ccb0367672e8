--- The drop-in for PerfZero's benchmark.py.
local dropin = require "tare.dropin"
local flags = require "tare.flags"
local fs = require "tare.fs"
local http = require "tare.http"
local json = require "tare.json"
local options = require "tare.options"
local sources = require "tare.suites.perfzero.sources"
local system = require "tare.system"

local USAGE = "Runs benchmark methods as PerfZero's benchmark.py did.\n\nUsage: tare compat perfzero [FLAG...]"
local OWN_FLAGS = {
  { "--benchmark_methods", value = "LIST", repeats = true, help = "module.Class.method or module.Class.filter:REGEX" },
  { "--benchmark_num_trials", value = "N", is_number = true, help = "passes over all methods (default: 1)" },
  { "--benchmark_class_type", value = "TYPE", help = "tf_benchmark: the constructor gets only the extra keywords" },
  { "--perfzero_constructor_args", value = "JSON", help = "extra keywords for the constructor" },
  { "--root_data_dir", value = "DIR", help = "where downloads go (default: /data)" },
  { "--data_downloads", value = "URL[;PATH],...", help = "what to download" },
  { "--gcs_downloads", value = "URL[;PATH],...", help = "the same" },
  { "--git_repos", value = "URL[;BRANCH[;HASH]],...", help = "what to check out" },
  { "--use_cached_site_packages", help = "use a checkout as it is, unless a hash is given" },
  { "--python_path", value = "LIST", help = "folders of WORKSPACE/site-packages for the module path" },
  { "--gcloud_key_file_url", value = "URL", help = "a service account's key (default: none)" },
  { "--tpu_parameters", value = "JSON", help = "name, project, zone, size, version, version_id, using_prestarted_tpu" },
  { "--execution_id", value = "ID", help = "names the output folder" },
  { "--execution_label", value = "TEXT", help = "for the summary" },
  { "--ml_framework_build_label", value = "TEXT", help = "likewise" },
  { "--platform_name", value = "TEXT", help = "likewise" },
  { "--system_name", value = "TEXT", help = "likewise" },
  { "--output_gcs_url", value = "URL", help = "gets a copy of each output folder" },
  { "--scratch_gcs_url", value = "URL", help = "the class's output_dir is below it" },
  { "--bigquery_project_name", value = "NAME", help = "with the next, gets a row for each trial" },
  { "--bigquery_dataset_table_name", value = "DATASET.TABLE", help = "the table" },
  { "--result_upload_methods", value = "LIST", help = "Python functions that get each summary" },
  { "--profiler_enabled_time", value = "BEGIN[:[END]],...", help = "when TensorFlow's profiler runs, in seconds" },
  { "--debug", help = "accepted; every log is kept whole anyway" },
  { "--timeout", value = "DURATION", help = "end a method that takes longer" },
  { "--python", value = "PROGRAM", help = "the interpreter (default: python3)" },
}

--- A comma inside a regex's brackets does not split the list.
---@param values string[]
---@return string[] classes, string[] patterns
local function read_methods(values)
  local classes, patterns = {}, {}
  for _, value in ipairs(values) do
    local guarded = value:gsub("%b{}", function(part) return (part:gsub(",", "\0")) end)
    for _, item in ipairs(options.names((guarded:gsub("%b[]", function(part) return (part:gsub(",", "\0")) end)))) do
      item = item:gsub("%z", ",")
      local class, method = item:match("^(.-).(filter:.*)$")
      if not class then
        class, method = item:match("^(.+)[.:]([^.:]+)$")
      end
      if not class then options.refuse(item .. " is no method", "name one as module.Class.method") end
      patterns[#patterns + 1] = class .. "." .. method
      classes[#classes + 1], classes[class] = not classes[class] and class or nil, true
    end
  end
  return { table.unpack(classes) }, patterns
end

---@param flag string
---@param given? string
---@return table?
local function read_json(flag, given)
  if not given then return nil end
  local value, problem = json.decode(given)
  return type(value) == "table" and not value[1] and value
    or options.refuse(("%s: %s"):format(flag, problem or "it is no object"))
end

---@param given? string
---@return integer[][]?
local function read_windows(given)
  local windows, last = {}, -1
  for i, item in ipairs(options.names(given or "")) do
    local begin, ending = item:match("^(%d+):?(%d*)$")
    windows[i] = { tonumber(begin or ""), tonumber(ending or "") }
    if not begin or windows[i][1] <= last or (windows[i][2] or math.huge) <= windows[i][1] then
      options.refuse(("--profiler_enabled_time: %s must be BEGIN[:END], in rising whole seconds"):format(item))
    end
    last = windows[i][2] or math.huge
  end
  return windows[1] and windows or nil
end

--- The summary is published, so no token may be in it.
---@param value string
---@return string
local function discreet(value)
  return (value:gsub("%a+://[^,;%s]+", function(url) return url:find("[@?]") and http.redacted(url) end))
end

---@param given table<string, any>
---@return table<string, any> flags, table<string, string>? variables
local function published(given)
  local shown, variables = {}, nil
  for _, flag in ipairs(OWN_FLAGS) do
    local value = given[flag[1]:sub(3)]
    shown[flag[1]:sub(3)] = type(value) == "string" and discreet(value) or value or flag.value and nil
  end
  shown.debug, shown.use_cached_site_packages = given.debug or false, given.use_cached_site_packages or false
  shown.workspace = given.workspace
  for name, value in (fs.read "/proc/self/environ" or ""):gmatch("([^=%z]+)=([^%z]*)") do
    local is_secret = name:find("TOKEN") or name:find("SECRET") or name:find("PASSWORD") or name:find("KEY")
    if name:find("^PERFZERO_") then
      variables = variables or {}
      variables[name] = is_secret and "***" or discreet(value)
    end
  end
  return shown, variables
end

---@param given table<string, any>
---@return table<string, any>
local function reporting_of(given)
  if (given.bigquery_project_name == nil) ~= (given.bigquery_dataset_table_name == nil) then
    options.refuse "give both --bigquery_project_name and --bigquery_dataset_table_name, or neither"
  end
  local reporting = {
    directory = given.workspace .. "/output",
    execution_label = given.execution_label,
    build_label = given.ml_framework_build_label,
    platform_name = given.platform_name,
    system_name = given.system_name,
    project = given.bigquery_project_name,
    table = given.bigquery_dataset_table_name,
    bucket = given.output_gcs_url,
    upload_methods = given.result_upload_methods,
    interpreter = given.python,
    has_tpu = given.tpu_parameters and true,
    path = {},
  }
  reporting.flags, reporting.env_vars = published(given)
  return reporting
end

---@param arguments string[]
---@return integer exit_code
return function(arguments)
  local given = flags.parse(arguments, dropin.flags { table.unpack(OWN_FLAGS) }, USAGE)
  if not given then return 0 end
  for key, value in pairs(given) do
    given[key] = value ~= "" and value or nil -- scripts pass "" for what they do not want
  end
  given.workspace, given.root_data_dir = given.workspace or "workspace", given.root_data_dir or "/data"
  given.benchmark_num_trials = given.benchmark_num_trials or 1
  local classes, patterns = read_methods(given.benchmark_methods)
  if not classes[1] then options.refuse "--benchmark_methods names no method" end
  local reporting, tpu = reporting_of(given), read_json("--tpu_parameters", given.tpu_parameters)
  local recipe = { name = "perfzero", trials = given.benchmark_num_trials, order = "rounds", timeout = given.timeout }
  recipe.select, recipe.reporters, recipe.vars =
    patterns, { { perfzero = reporting } }, { root_data_dir = given.root_data_dir }
  sources.add_downloads(recipe, given.gcs_downloads, given.root_data_dir)
  sources.add_downloads(recipe, given.data_downloads, given.root_data_dir)
  local with = {
    path = sources.add_repositories(recipe, given, given.workspace .. "/site-packages", reporting),
    -- As text, which keeps 1.0 and null. Two braces can only be in a string, where they must not open a placeholder.
    arguments = read_json("--perfzero_constructor_args", given.perfzero_constructor_args)
      and given.perfzero_constructor_args:gsub("{{", "{\\u007b"),
    bare = given.benchmark_class_type == "tf_benchmark" or nil,
    profile = read_windows(given.profiler_enabled_time),
    output = reporting.directory,
    execution_id = given.execution_id,
    scratch_url = given.scratch_gcs_url,
    interpreter = given.python,
  }
  local benchmarks = {}
  for _, class in ipairs(classes) do
    benchmarks[class] = { suite = "perfzero", with = { class = class } }
    for key, value in pairs(with) do
      benchmarks[class].with[key] = value
    end
  end
  recipe.benchmarks = json.object(benchmarks, classes)
  if tpu then
    local entry =
      { name = tpu.name, project = tpu.project, zone = tpu.zone, accelerator = tpu.size, runtime = tpu.version }
    entry.version_id, entry.existing, entry.run_on = tpu.version_id, tpu.using_prestarted_tpu == "true" or nil, "host"
    recipe.hardware = { tpu = entry }
  end
  local key = given.gcloud_key_file_url
    and fs.absolute(fs.join(given.workspace, given.gcloud_key_file_url:match("([^/?]*)%??[^/]*$")))
  recipe.env = key and { GOOGLE_APPLICATION_CREDENTIALS = key }
  if key and not given.print_recipe then
    local start = system.clock()
    local ok, problem = pcall(sources.activate_key, given.gcloud_key_file_url, key)
    if not ok then
      system.message("tare: error: " .. options.describe(problem))
      return 3
    end
    reporting.key_seconds = system.clock() - start
  end
  return (dropin.run(recipe, given))
end
