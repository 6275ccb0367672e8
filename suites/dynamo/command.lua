--- The drop-in for PyTorch's benchmarks/dynamo/runner.py.
local compilers = require "tare.suites.dynamo.compilers"
local dropin = require "tare.dropin"
local flags = require "tare.flags"
local fs = require "tare.fs"
local matrix = require "tare.suites.dynamo.matrix"
local options = require "tare.options"
local process = require "tare.process"
local status = require "tare.suites.dynamo.status"
local system = require "tare.system"
local text = require "tare.text"

local USAGE = "Runs and reports PyTorch's dynamo benchmarks as benchmarks/dynamo/runner.py did.\n\n"
  .. "Usage: tare compat dynamo --training|--inference [FLAG...]"
local FLAGS = dropin.flags {
  { "--training", help = "the mode" },
  { "--inference", help = "the other mode" },
  { "--run", help = "run the benchmarks and report them (the default)" },
  { "--print_run_commands", alias = "--print-run-commands", help = "only write ./run.sh" },
  { "--visualize_logs", alias = "--visualize-logs", help = "only report the CSVs of the output folder" },
  { "--suites", value = "NAME", repeats = true, help = "default: torchbench, huggingface and timm_models" },
  { "--devices", value = "NAME", repeats = true, help = "cuda (the default) or cpu" },
  {
    "--dtypes",
    value = "NAME",
    repeats = true,
    choices = matrix.DTYPES,
    help = "float32 (the default), float16 or amp",
  },
  { "--compilers", value = "NAME", repeats = true, help = "in the order of their columns" },
  { "--flag-compilers", value = "NAME", repeats = true, help = "those checked for warnings and regressions" },
  { "--quick", help = "only a few models of each suite" },
  { "--output-dir", value = "DIR", help = "default: benchmark_logs" },
  { "--keep-output-dir", help = "accepted; only a command's own CSV is ever deleted" },
  { "--extra-args", value = "TEXT", help = "pasted into each command" },
  { "--batch-size", alias = "--batch_size", value = "N", is_number = true, help = "passed on" },
  { "--threads", letter = "-t", value = "N", is_number = true, help = "passed on" },
  { "--total-partitions", value = "N", is_number = true, help = "split each suite into so many parts" },
  { "--partition-id", value = "N", is_number = true, help = "the part to run, counted from 0" },
  { "--no-cold-start-latency", help = "let inductor use the caches of earlier commands" },
  { "--log-operator-inputs", help = "passed on; nothing is then reported" },
  { "--timeout", value = "DURATION", help = "end a command that takes longer" },
  { "--base-sha", value = "COMMIT", help = "the commit under test, for the build summary" },
  { "--no-graphs", help = "draw and upload no charts" },
  { "--update-dashboard", help = "upload the charts, list the run in the archive, and comment" },
  { "--no-gh-comment", help = "update the dashboard without the comment" },
  { "--archive-name", value = "NAME", help = "the run's folder in the archive" },
  { "--dashboard-archive-path", value = "DIR", help = "the archive" },
  { "--dashboard-image-uploader", value = "PROGRAM", help = "takes a chart's path and prints its URL" },
  { "--dashboard-issue", value = "OWNER/REPO#N", help = "where to comment" },
  { "--dashboard-gh-cli-path", value = "PROGRAM", help = "asked for a token if GITHUB_TOKEN is not set" },
}

--- The flags that go on to the scripts, each with its least value. All scripts know the spelling `--batch_size`.
local PASSED_ON = {
  { key = "batch_size", flag = "--batch_size", least = 1 },
  { key = "threads", flag = "--threads", least = 1 },
  { key = "total_partitions", flag = "--total-partitions", least = 1 },
  { key = "partition_id", flag = "--partition-id", least = 0 },
}
local COMMAND_FLAGS = "--quick --extra-args --batch-size --threads --total-partitions --partition-id"
  .. " --no-cold-start-latency --log-operator-inputs"
local RUN_FLAGS = "--timeout --resume"

---@param list string[]
---@return string[]?
local function if_any(list) return list[1] and list or nil end

--- The text of `--extra-args`, and after it the flags that go on to the scripts.
---@param given table<string, any>
---@return string?
local function extra_args(given)
  local words = { given.extra_args }
  for _, passed in ipairs(PASSED_ON) do
    if given[passed.key] then
      local value = math.tointeger(given[passed.key])
      if not value or value < passed.least then
        options.refuse(("%s needs a whole number of at least %d"):format(passed.flag, passed.least))
      end
      table.insert(words, ("%s %d"):format(passed.flag, value))
    end
  end
  -- The scripts accept an id that equals the total, and then run no model or a few of the last part.
  if given.partition_id and given.partition_id >= (given.total_partitions or 1) then
    options.refuse("--partition-id must be less than --total-partitions", "the parts are counted from 0")
  end
  if not words[1] then return nil end
  return table.concat(words, " ")
end

--- With `--only` or `--retain-output`, the runner's `--keep-output-dir` let a CSV grow over several runs. Here the CSV
--- would be deleted, because an earlier run's rows must not pass for this one's.
---@param given table<string, any>
local function refuse_appending(given)
  if not given.keep_output_dir or given.visualize_logs then return end
  for word in (given.extra_args or ""):gmatch("[^%s=]+") do
    if word == "--only" or word == "--retain-output" then
      options.refuse(
        ("--keep-output-dir with %s would add to a CSV, and tare writes each one anew"):format(word),
        "choose several models with -k in --extra-args, or leave out --keep-output-dir; other files are kept anyway"
      )
    end
  end
end

---@param given table<string, any>
---@param names string flags, with spaces between them
---@param action string the flag under which they do nothing
local function warn_of_unused(given, names, action)
  for name in names:gmatch("%S+") do
    if given[name:sub(3):gsub("%-", "_")] then
      system.message(("tare: warning: %s has no effect with %s"):format(name, action))
    end
  end
end

--- The paths of the CSVs that the commands of a matrix write.
---@param with table<string, any>
---@return string[] existing, string[] all
local function csv_paths(with)
  local existing, all = {}, {}
  for _, cell in ipairs(matrix.cells(matrix.complete(with))) do
    for _, test in ipairs { "accuracy", "performance" } do
      local path = fs.join(with.output_dir, matrix.file(cell, test))
      table.insert(all, path)
      if fs.kind(path) then table.insert(existing, path) end
    end
  end
  return existing, all
end

--- The command that a run would start for one cell of the matrix, as a line of shell.
---@param class table
---@param test string
---@param cell table<string, string>
---@return string
local function command_line(class, test, cell)
  local values = {}
  for name, value in pairs(class.vars) do
    values[name] = value
  end
  for name, value in pairs(cell) do
    values[name] = value
  end
  return text.expand_command(class.methods[test].run, values)
end

--- Writes the commands of the run to run.sh.
---@param with table<string, any>
local function write_script(with)
  local class, common = dropin.class("dynamo", with), matrix.script(with, "common")
  if not fs.kind(common) then
    system.message(("tare: warning: there is no %s, so the commands may not suit your PyTorch"):format(common))
  end
  local lines = { "#!/bin/bash", "mkdir -p -- " .. process.quote { with.output_dir } }
  for _, test in ipairs { "performance", "accuracy" } do
    local last_heading
    for _, cell in ipairs(matrix.cells(matrix.complete(with))) do
      local heading = ("\n# The %s of %s on %s with %s"):format(test, cell.suite, cell.dev, cell.dtype)
      if heading ~= last_heading then table.insert(lines, heading) end
      last_heading = heading
      table.insert(lines, "rm -f -- " .. process.quote { fs.join(with.output_dir, matrix.file(cell, test)) })
      table.insert(lines, command_line(class, test, cell))
    end
  end
  assert(fs.write("run.sh", table.concat(lines, "\n") .. "\n"))
  system.message "tare: wrote run.sh"
end

--- The compilers to report if none is named. The logs may be of another time than the checkout, so they decide.
---@param with table<string, any>
---@return string[]
local function logged_defaults(with)
  ---@param names string[]
  ---@return boolean
  local function has_logs(names) return csv_paths(setmetatable({ compilers = names }, { __index = with }))[1] ~= nil end
  if not has_logs(compilers.RETIRED) then return compilers.DEFAULTS end
  local names = { table.unpack(compilers.LEGACY_DEFAULTS[with.mode]) }
  for _, name in ipairs(compilers.DEFAULTS) do
    if has_logs { name } then table.insert(names, name) end -- The matrix drops a name that comes twice.
  end
  return names
end

---@param with table<string, any>
---@param reporting table<string, any>
---@param given table<string, any>
---@return integer exit_code
local function visualize(with, reporting, given)
  with.compilers = with.compilers or logged_defaults(with)
  local paths, expected = csv_paths(with)
  if not paths[1] then
    options.refuse(
      ("there is no %s, nor any other file of these flags"):format(expected[1]),
      "check --output-dir and --dtypes"
    )
  end
  reporting.expect = { mode = with.mode, suites = with.suites, devices = with.devices, dtypes = with.dtypes }
  reporting.expect.compilers = with.compilers
  return status.of_logs(dropin.import(paths, { format = "dynamo" }, reporting, given), paths)
end

---@param with table<string, any>
---@param reporting table<string, any>
---@param given table<string, any>
---@return integer exit_code
local function run(with, reporting, given)
  for _, suite in ipairs(given.print_recipe and {} or matrix.complete(with).suites) do
    local script = matrix.script(with, suite)
    if not fs.kind(script) then
      options.refuse("there is no " .. script, "run it from the top of PyTorch's checkout")
    end
  end
  reporting.copy = reporting.archive and true
  local exit_code, result = dropin.run({
    name = "dynamo",
    timeout = given.timeout,
    benchmarks = { Dynamo = { suite = "dynamo", with = with, gate = false } },
    reporters = { with.log_operator_inputs and "table" or { dynamo = reporting } },
  }, given)
  if with.log_operator_inputs then return status.of_logging(exit_code, result) end
  return status.of_run(exit_code, result)
end

---@param arguments string[]
---@return integer exit_code
return function(arguments)
  local given = flags.parse(arguments, FLAGS, USAGE)
  if not given then return 0 end
  if given.training == given.inference then options.refuse "give one of --training and --inference" end
  if (given.run and 1 or 0) + (given.print_run_commands and 1 or 0) + (given.visualize_logs and 1 or 0) > 1 then
    options.refuse "give only one of --run, --print_run_commands and --visualize_logs"
  end
  if given.update_dashboard and not (given.dashboard_archive_path or given.dashboard_issue) then
    system.message "tare: warning: --update-dashboard has no --dashboard-archive-path or --dashboard-issue to update"
  end
  refuse_appending(given)
  local with = {
    mode = given.training and "training" or "inference",
    suites = if_any(given.suites),
    devices = if_any(given.devices),
    dtypes = if_any(given.dtypes),
    compilers = if_any(given.compilers),
    output_dir = given.output_dir or "benchmark_logs",
    extra_args = extra_args(given),
    quick = given.quick,
    log_operator_inputs = given.log_operator_inputs,
  }
  local reporting = {
    directory = with.output_dir,
    flag_compilers = if_any(given.flag_compilers),
    base_sha = given.base_sha,
    update = given.update_dashboard,
    archive = given.dashboard_archive_path,
    archive_name = given.archive_name,
    uploader = given.dashboard_image_uploader,
    issue = given.dashboard_issue,
    gh = given.dashboard_gh_cli_path,
  }
  if given.no_cold_start_latency then with.cold_flag = "" end
  if given.no_graphs then reporting.charts = false end
  if given.no_gh_comment then reporting.issue = nil end
  if given.print_recipe and given.visualize_logs then
    options.refuse "--visualize_logs is an import, and has no recipe"
  end
  if given.visualize_logs then
    warn_of_unused(given, COMMAND_FLAGS .. " " .. RUN_FLAGS, "--visualize_logs")
    return visualize(with, reporting, given)
  end
  if given.print_recipe or not given.print_run_commands then return run(with, reporting, given) end
  warn_of_unused(given, RUN_FLAGS, "--print_run_commands")
  write_script(with)
  if given.update_dashboard then return visualize(with, reporting, given) end
  return 0
end
