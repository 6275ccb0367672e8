--- PerfZero's output folders, its three closing blocks, and its uploads.
local bigquery = require "tare.bigquery"
local bucket = require "tare.reporters.bucket"
local devices = require "tare.devices"
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local summaries = require "tare.suites.perfzero.summary"
local system = require "tare.system"
local upload = require "tare.upload"

local M = {}

local HEADINGS = { "execution time in seconds by operation", "success results", "local output directories" }
local CALL_UPLOADER = [[
import importlib, json, sys, types
sys.modules["tare_benchmark"] = types.ModuleType("tare_benchmark")
exec(open(sys.argv[2]).read(), vars(sys.modules["tare_benchmark"]))
sys.path += sys.argv[3:]
module, _, name = sys.argv[1].rpartition(".")
getattr(importlib.import_module(module), name)(json.load(sys.stdin))
]]

local live_run ---@type tare.Run
local machine ---@type table<string, any>?

---@param trial tare.Trial
---@param case tare.Case
---@param run tare.Run
---@param ctx tare.ReportContext
---@return table summary, table notes
local function write(trial, case, run, ctx)
  local given = setmetatable(
    { directory = fs.join(ctx.directory, ctx.options.directory or "output") },
    { __index = ctx.options }
  )
  machine = machine or summaries.machine((run.devices[case.device] or {}).kind == "tpu")
  local summary, notes = summaries.of(trial, case, run, machine, given)
  local content, log = system.blank_secrets(json.encode(summary, 2)), notes.folder .. "/perfzero.log"
  assert(fs.write(notes.folder .. "/perfzero_summary.json", content .. "\n"))
  local time = os.date("%Y-%m-%d %H:%M:%S,000", summary.execution_timestamp // 1)
  assert(fs.write(log, ("%s INFO: Starting benchmark execution: %s\n"):format(time, case.id)))
  if trial.log then process.run { "sh", "-c", 'cat "$0" >> "$1"', trial.log, log } end
  local ending = trial.status ~= "ok" and ("%s ERROR: %s\n"):format(time, trial.message) or ""
  assert(
    fs.append(
      log,
      ("%s%s INFO: Benchmark execution for %s completed with summary:\n%s\n"):format(ending, time, case.id, content)
    )
  )
  return summary, notes
end

---@param run tare.Run
function M.on_start(run) live_run = run end

--- So that a run which is killed has left the summaries so far.
---@param trial tare.Trial
---@param case tare.Case
---@param ctx tare.ReportContext
function M.on_trial(trial, case, ctx)
  if not case.parent and trial.status ~= "interrupted" then write(trial, case, live_run, ctx) end
end

---@param summary table
---@param folder string
---@param run tare.Run
---@param ctx tare.ReportContext
local function queue_uploads(summary, folder, run, ctx)
  local given, paths = ctx.options, {}
  if given.table then ctx:upload { json.encode { row = summary } } end
  for i, path in ipairs(given.path or {}) do
    paths[i] = fs.absolute(fs.join(ctx.directory, path))
  end
  for _, method in ipairs(options.names(given.upload_methods or {})) do
    ctx:upload { json.encode { method = method, path = paths, summary = summary, run = run.id } }
  end
  if given.bucket then ctx:upload { json.encode { folder = folder } } end
end

---@param result tare.Result
---@param ctx tare.ReportContext
function M.report(result, ctx)
  local phases = result.run.phases
  local times = { activate_gcloud_service = ctx.options.key_seconds or 0, download_data = phases.download or 0 }
  times.checkout_repository, times.start_tpu = phases.build or 0, ctx.options.has_tpu and phases.hardware or nil
  local blocks = { json.object(times), json.object(), json.object() }
  for _, case in ipairs(result.cases) do
    for _, trial in ipairs(case.parent and {} or case.trials) do
      if trial.status ~= "interrupted" then
        local start, summary, notes = system.clock(), write(trial, case, result.run, ctx)
        queue_uploads(summary, notes.folder, result.run, ctx)
        local own = { class_initialization = notes.initialization or 0, method_execution = notes.execution or 0 }
        own.log_upload = system.clock() - start
        for i, value in ipairs { own, summary.benchmark_result.succeeded, notes.folder } do
          local key = "trial_" .. trial.number
          blocks[i][key] = blocks[i][key] or {}
          blocks[i][key][case.id] = value
        end
      end
    end
  end
  for i, heading in ipairs(HEADINGS) do
    ctx:write("Benchmark ", heading, ":\n", json.encode(blocks[i], 2), "\n")
  end
end

---@param summary table
---@param ctx tare.ReportContext
local function insert(summary, ctx)
  local row = { execution_id = summary.execution_id, execution_timestamp = summary.execution_timestamp }
  local fields = {
    { name = "execution_timestamp", type = "TIMESTAMP", mode = "REQUIRED" },
    { name = "execution_id", type = "STRING", mode = "REQUIRED" },
  }
  for i, part in ipairs(summaries.PARTS) do
    row[part], fields[i + 2] = json.encode(summary[part]), { name = part, type = "STRING", mode = "NULLABLE" }
  end
  bigquery.open(ctx):insert({ row }, nil, { schema = { fields = fields } })
end

---@param payload string
---@param ctx tare.ReportContext
function M.send(payload, ctx)
  local job = assert(json.decode(payload))
  if job.row then
    insert(job.row, ctx)
  elseif job.method then
    local words = {
      ctx.options.interpreter or "python3",
      "-c",
      CALL_UPLOADER,
      job.method,
      system.placeholder "tare.suites.python.tare_benchmark.py",
      table.unpack(job.path),
    }
    local done = process.run(words, { input = json.encode(job.summary), cwd = ctx.directory })
    if not done.ok then options.refuse(("%s: %s"):format(job.method, devices.complaint(done))) end
  else
    local put = bucket.open(ctx.options.bucket, ctx)
    for _, path in ipairs(fs.files(job.folder)) do
      put(path:sub(#fs.parent(job.folder) + 2), path)
    end
  end
end

M.options = upload.options { bucket = "string", endpoint = "string", project = "string", table = "string" }
for key in ("directory interpreter execution_label build_label platform_name system_name"):gmatch("%S+") do
  M.options[key] = "string"
end
for key in ("upload_methods path flags env_vars packages branches has_tpu key_seconds"):gmatch("%S+") do
  M.options[key] = "any"
end
M.ignores_series = true

return M
