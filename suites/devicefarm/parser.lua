--- The artifacts file of a Device Farm run, as a case for each model on each device. `extra` keeps what a record needs.
local formats = require "tare.formats"
local fs = require "tare.fs"
local jobs = require "tare.suites.devicefarm.jobs"
local json = require "tare.json"
local options = require "tare.options"
local results = require "tare.suites.devicefarm.results"

local M = {}

local SYSTEMS = { ANDROID_APP = "Android", IOS_APP = "iOS" }

--- As Python's json.dumps writes it, since the database holds and compares these as text.
---@param value table
---@return string
local function embedded(value)
  local spaced = json.encode(value, 1):gsub(",\n *", ", "):gsub("\n *", "")
  return (
    spaced:gsub("[\xC2-\xF4][\x80-\xBF]*", function(character)
      local code = utf8.codepoint(character)
      if code < 0x10000 then return ("\\u%04x"):format(code) end
      return ("\\u%04x\\u%04x"):format(0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF))
    end)
  )
end

--- The model, the config and the device pool in the CI job's name. Where GitHub cut that short, the config helps.
---@param name? string
---@param configs? string
---@return string? model, string? backend, string? pool
local function job_items(name, configs)
  local items = options.names(
    ((name or ""):match("benchmark%-on%-device %((.*)") or ""):gsub("%.%.%..*", ""):gsub("%) / .*", "") or ""
  )
  local config = items[2] and not items[4] and jobs.config(configs, items[1] .. "_" .. items[2]) or {}
  return items[1], items[2], name and name:find("...", 1, true) and config.device_name or items[3]
end

---@param job tare.FarmJob
---@param configs? string
---@param scratch string
---@return tare.FarmResult[] found, table? config, string? problem
local function read_job(job, configs, scratch)
  local found, config, first_problem = {}, nil, nil
  for i, artifact in ipairs(job.artifacts) do
    local ok, problem = pcall(function()
      if artifact.problem then error(artifact.problem, 0) end
      local is_log = artifact.type == "TESTSPEC_OUTPUT"
      config = config or is_log and jobs.named_config(artifact.path, configs) or nil
      local more, flaw = is_log and job.app_type == "IOS_APP" and results.ios(artifact.path) or {}, nil
      if not is_log then
        more, flaw = results.android(artifact.path, scratch .. "-" .. i)
      end
      table.move(more, 1, #more, #found + 1, found)
      if flaw then error(flaw, 0) end
    end)
    first_problem = first_problem or not ok and ("%s: %s"):format(artifact.name or artifact.type, problem) or nil
  end
  return found, config, first_problem or not found[1] and "its artifacts hold no result" or nil
end

--- A metric that comes again starts another trial.
---@param found tare.FarmResult[]
---@param config? table
---@param describe fun(model: string, backend: string, info: table, runner: table): tare.Finding
---@param info table<string, string>
---@return tare.Finding[]
local function findings_of(found, config, describe, info)
  local findings, last = {}, {}
  for _, result in ipairs(found) do
    local model, backend = (config or {}).model or result.model, (config or {}).config or result.backend
    local key, name, unit = model .. "\0" .. backend, result.metric:match("^(.+)%((.+)%)$")
    local finding = last[key]
    if not finding or finding.seen[result.metric] then
      finding = describe(model, backend, info, { type = result.os, avail_mem_in_gb = result.memory })
      finding.metrics, finding.seen, finding.extra.metrics = {}, {}, last[key] and last[key].extra.metrics or {}
      findings[#findings + 1], last[key] = finding, finding
    end
    local is_taken = (finding.extra.metrics[name or result.metric] or { name = result.metric }).name ~= result.metric
    local record = formats.metric(is_taken and result.metric .. "_2" or name or result.metric, result.value, unit)
    record.better = record.better or unit == "mb" and "lower" or result.metric:find("per_sec$") and "higher" or nil
    finding.metrics[#finding.metrics + 1], finding.seen[result.metric] = record, true
    finding.extra.metrics[record.name] = { name = result.metric, method = result.method, target = result.target }
  end
  return findings
end

---@param model? string
---@param backend? string
---@param device string
---@param extra table
---@return tare.Finding
local function case_of(model, backend, device, extra)
  extra.model = { name = model or "unknown", type = "OSS model", backend = backend or "" }
  local params = { backend = backend ~= "" and backend or nil }
  return {
    class = "ExecuTorch",
    case = model ~= "" and model or "unknown",
    params = params,
    device = device,
    extra = extra,
  }
end

---@param source tare.Source
---@param emit fun(finding: tare.Finding)
function M.parse(source, emit)
  local document, with, warnings = source:json(), source.with, {}
  local all, model, backend, pool = jobs.list(document, warnings), job_items(document.git_job_name, with.configs)
  local _ <close>, scratch = fs.temporary()
  jobs.fetch(all, fs.parent(source.path), scratch)
  emit { run = { warnings = warnings } }

  if not (document.artifacts or document)[1] or not all[1] then
    if not model then
      options.refuse 'it has no artifacts, and no "git_job_name" such as "benchmark-on-device (MODEL, CONFIG, POOL"'
    end
    local app_type = with.app and with.app:upper() .. "_APP"
      or document.git_job_name:find("ios%)") and "IOS_APP"
      or "ANDROID_APP"
    local info =
      { app_type = app_type, job_conclusion = "FAILURE", job_arn = "", failure_type = "GIT_JOB", job_report = "{}" }
    local finding = case_of(
      model,
      backend,
      pool or "unknown",
      { info = info, runner = { name = pool or "unknown", type = SYSTEMS[app_type] } }
    )
    finding.status, finding.message = "failed", "the CI job left no artifacts"
    emit(finding)
  end

  local uses = {}
  for i, job in ipairs(all) do
    local report, system = job.report, SYSTEMS[job.app_type] or ""
    local os_name = tostring(report.os or ""):find(system, 1, true) and report.os
      or (system .. " " .. (report.os or "")):match("^(.-) ?$")
    local name = job.name .. (report.is_private_instance and " (private)" or "")
    local device = ("%s (%s)"):format(name, os_name)
    uses[device] = (uses[device] or 0) + 1
    device = device .. (uses[device] > 1 and " #" .. uses[device] or "")
    ---@param own_model? string
    ---@param own_backend? string
    ---@param info table<string, string>
    ---@param runner table<string, any>
    ---@return tare.Finding
    local function describe(own_model, own_backend, info, runner)
      info.app_type, info.job_arn, runner.name, runner.type = job.app_type, report.arn, name, runner.type or os_name
      return case_of(own_model, own_backend, device, { info = info, runner = runner })
    end

    local found, config = {}, nil
    local problem = ("Device Farm's result is %s"):format(report.result) ---@type string?
    if jobs.has_run(job) then
      found, config, problem = read_job(job, with.configs, ("%s/job-%d"):format(scratch, i))
    end
    local info = { job_conclusion = "SUCCESS", instance_arn = report.instance_arn or "" }
    info.benchmark_config = config and embedded(config) or "{}"
    for _, finding in ipairs(findings_of(found, config, describe, info)) do
      finding.warnings = { report.result == "WARNED" and "Device Farm's result is WARNED" or nil }
      emit(finding)
    end
    if problem then
      info = { job_conclusion = report.result, failure_type = "DEVICE_JOB", job_report = embedded(report) }
      local finding = describe(model or (config or {}).model, backend or (config or {}).config, info, {})
      finding.status, finding.message, finding.params.part = "failed", problem, found[1] and "unread" or nil
      emit(finding)
    end
  end
end

return M
