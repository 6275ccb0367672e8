--- The drop-in for PyTorch's benchmarks/dynamo/runner.py.
local dropin = require "tare.dropin"
local flags = require "tare.flags"
local fs = require "tare.fs"
local matrix = require "tare.suites.dynamo.matrix"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"
local text = require "tare.text"

local USAGE = "Runs and reports PyTorch's dynamo benchmarks as benchmarks/dynamo/runner.py did.\n\n"
  .. "Usage: tare compat dynamo --training|--inference [FLAG...]"
local FLAGS = dropin.flags {
  { "--training", help = "the mode" },
  { "--inference", help = "the other mode" },
  { "--run", help = "run the benchmarks and report them (the default)" },
  { "--print_run_commands", help = "only write ./run.sh" },
  { "--visualize_logs", help = "only report the CSVs of the output folder" },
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
  { "--extra-args", value = "TEXT", help = "pasted into each command" },
  { "--log-operator-inputs", help = "passed on; nothing is then reported" },
  { "--timeout", value = "DURATION", help = "end a command that takes longer" },
  { "--update-dashboard", help = "upload the charts, list the run in the archive, and comment" },
  { "--archive-name", value = "NAME", help = "the run's folder in the archive" },
  { "--dashboard-archive-path", value = "DIR", help = "the archive" },
  { "--dashboard-image-uploader", value = "PROGRAM", help = "takes a chart's path and prints its URL" },
  { "--dashboard-issue", value = "OWNER/REPO#N", help = "where to comment" },
  { "--dashboard-gh-cli-path", value = "PROGRAM", help = "asked for a token if GITHUB_TOKEN is not set" },
}

---@param list string[]
---@return string[]?
local function if_any(list) return list[1] and list or nil end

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
  local class = dropin.class("dynamo", with)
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

---@param with table<string, any>
---@param reporting table<string, any>
---@param given table<string, any>
---@return integer exit_code
local function visualize(with, reporting, given)
  local paths, names = {}, {}
  for _, cell in ipairs(matrix.cells(matrix.complete(with))) do
    for _, test in ipairs { "accuracy", "performance" } do
      names[#names + 1] = fs.join(with.output_dir, matrix.file(cell, test))
      paths[#paths + 1] = fs.kind(names[#names]) and names[#names] or nil
    end
  end
  if not paths[1] then
    options.refuse(
      ("there is no %s, nor any other file of these flags"):format(names[1]),
      "check --output-dir and --dtypes"
    )
  end
  reporting.expect = { mode = with.mode, suites = with.suites, devices = with.devices, dtypes = with.dtypes }
  reporting.expect.compilers = with.compilers
  return dropin.import(paths, { format = "dynamo" }, reporting, given)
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
  return (
    dropin.run({
      name = "dynamo",
      timeout = given.timeout,
      benchmarks = { Dynamo = { suite = "dynamo", with = with, gate = false } },
      reporters = { with.log_operator_inputs and "table" or { dynamo = reporting } },
    }, given)
  )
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
  local with = {
    mode = given.training and "training" or "inference",
    suites = if_any(given.suites),
    devices = if_any(given.devices),
    dtypes = if_any(given.dtypes),
    compilers = if_any(given.compilers),
    output_dir = given.output_dir or "benchmark_logs",
    extra_args = given.extra_args,
    quick = given.quick,
    log_operator_inputs = given.log_operator_inputs,
  }
  local reporting = {
    directory = with.output_dir,
    flag_compilers = if_any(given.flag_compilers),
    update = given.update_dashboard,
    archive = given.dashboard_archive_path,
    archive_name = given.archive_name,
    uploader = given.dashboard_image_uploader,
    issue = given.dashboard_issue,
    gh = given.dashboard_gh_cli_path,
  }
  if given.print_recipe and given.visualize_logs then
    options.refuse "--visualize_logs is an import, and has no recipe"
  end
  local exit_code = 0
  if given.print_recipe or not (given.print_run_commands or given.visualize_logs) then
    exit_code = run(with, reporting, given)
  else
    if given.print_run_commands then write_script(with) end
    if given.visualize_logs or given.update_dashboard then exit_code = visualize(with, reporting, given) end
  end
  return exit_code == 1 and 0 or exit_code -- some models always fail
end
