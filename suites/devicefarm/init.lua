--- ExecuTorch's runs on AWS Device Farm, and the drop-in for its extract_benchmark_results.py.
local dropin = require "tare.dropin"
local flags = require "tare.flags"
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local pytorch = require "tare.pytorch"
local system = require "tare.system"

local USAGE = "Turns the artifacts of a Device Farm run into v3 records, as ExecuTorch's extractor did.\n\n"
  .. "Usage: tare compat devicefarm FLAG..."
local FLAGS = {
  { "--artifacts", value = "FILE.json", is_required = true, help = "the list of artifacts" },
  { "--output-dir", value = "DIR", is_required = true, help = "the records go to DIR/v3/FILE.json" },
  { "--benchmark-configs", value = "DIR", is_required = true, help = "the folder of benchmark configs" },
  { "--app", value = "android|ios", choices = { "android", "ios" }, is_required = true, help = "for failure records" },
}

---@type tare.Suite
local M = {
  parser = {
    options = { configs = "string", app = "string" },
    parse = function(source, emit) require("tare.suites.devicefarm.parser").parse(source, emit) end,
  },
  reporter = { ignores_series = true, options = {} },
}

function M.reporter.report(result, ctx)
  local records = {}
  for _, case in ipairs(result.cases) do
    local extra = case.extra.runner and case.extra or options.refuse(case.id .. " was not imported from Device Farm")
    local benchmark = { name = "ExecuTorch", mode = "inference", extra_info = extra.info }
    local parts = { benchmark = benchmark, model = extra.model, runner = extra.runner }
    if case.status ~= "ok" then
      records[#records + 1] = pytorch.failure(parts)
      system.message(("tare: warning: %s on %s: %s"):format(case.id, case.device, case.message))
    end
    for _, trial in ipairs(case.trials) do
      for name, sample in pairs(trial.samples) do
        local about = extra.metrics[name]
        parts.metric = { name = about.name, benchmark_values = { sample.value }, target_value = about.target }
        parts.metric.extra_info = { method = about.method }
        records[#records + 1] = pytorch.record(parts)
      end
    end
  end
  for _, warning in ipairs(result.run.warnings) do
    system.message("tare: warning: " .. warning)
  end
  ctx:write(json.encode(records), "\n")
end

--- Whether a device ran the benchmark, and yet no figure of any device could be read.
---@param result tare.Result
---@return boolean
local function has_lost_all_results(result)
  local has_lost_some = false
  for _, case in ipairs(result.cases) do
    if case.status == "ok" then return false end
    local conclusion = case.extra.info.job_conclusion
    if conclusion == "PASSED" or conclusion == "WARNED" then has_lost_some = true end
  end
  return has_lost_some
end

function M.command(arguments)
  local given = flags.parse(arguments, FLAGS, USAGE)
  if not given then return 0 end
  if not (given.artifacts:lower():find("%.json$") and fs.kind(given.artifacts) == "file") then
    options.refuse(("--artifacts: %s is no file whose name ends in .json"):format(given.artifacts))
  end
  for _, folder in ipairs { given.output_dir, given.benchmark_configs } do
    if fs.kind(folder) ~= "directory" then options.refuse(folder .. " is no folder") end
  end
  local settings =
    { format = "devicefarm", result = true, with = { configs = given.benchmark_configs, app = given.app } }
  local output = fs.join(given.output_dir, "v3/" .. given.artifacts:match("[^/]*$"))
  local exit_code, result = dropin.import({ given.artifacts }, settings, { output = output }, given)
  if exit_code ~= 1 or not result then return exit_code end
  if has_lost_all_results(result) then
    system.message "tare: error: no result could be read, though Device Farm says that the benchmark ran"
    return 1
  end
  return 0 -- A job that failed is a record, which the workflow must go on to upload.
end

return M
