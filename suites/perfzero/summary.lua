--- PerfZero's summary of one trial of one method.
local fs = require "tare.fs"
local gpu = require "tare.hardware.gpu"
local json = require "tare.json"
local options = require "tare.options"
local system = require "tare.system"
local units = require "tare.units"

local M = {}

M.PARTS = { "ml_framework_info", "benchmark_result", "benchmark_info", "setup_info", "system_info", "process_info" }

---@param has_tpu boolean
---@return table<string, any>
function M.machine(has_tpu)
  local machine, sockets, cores = system.machine(), {}, {}
  for block in ((fs.read "/proc/cpuinfo" or "") .. "\n\n"):gmatch("(.-)\n\n") do
    local socket = block:match("physical id%s*: (%d+)")
    if socket then
      sockets[socket], cores[socket .. " " .. (block:match("core id%s*: (%d+)") or "")] = true, true
    end
  end
  local info = { hostname = machine.host, cpu_model = machine.cpu, logical_cpu_count = machine.cpus }
  info.cpu_socket_count, info.physical_cpu_count =
    #options.keys(sockets), next(cores) and #options.keys(cores) or machine.cpus
  if (os.getenv("TPUVM_MODE") or "") ~= "" then
    info.accelerator_model = "tpuvm"
  elseif not has_tpu then
    local cards = gpu.cards()
    local card = cards[2] and (cards[1].model or ""):find("Quadro") and cards[2] or cards[1] or {} --[[@as table]]
    info.accelerator_model, info.accelerator_driver_version = card.sku or card.model, card.driver
    info.accelerator_count = cards[1] and #cards
  end
  return info
end

--- What the method's process left for the summary. One that never started left nothing.
---@param trial tare.Trial
---@return table<string, any>
function M.notes(trial)
  for _, path in ipairs(trial.files or {}) do
    local notes = path:find("/perfzero%.json$") and json.decode(fs.read(path) or "")
    if type(notes) == "table" then return notes end
  end
  return {}
end

---@param report? table
---@param has_exception boolean
---@return table
local function result_of(report, has_exception)
  local result = { wall_time = -1, succeeded = not has_exception, extras = {}, metrics = {} }
  if has_exception or not report then return result end
  result.wall_time = report.wall_time or 0
  for name, value in pairs(report.extras) do
    table.insert(result.extras, { name = name, value = value })
  end
  for i, metric in ipairs(report.metrics) do
    local value, least, most = tonumber(metric.value) or (0 / 0), tonumber(metric.min_value), tonumber(metric.max_value)
    result.metrics[i] = { name = metric.name, value = value, min_value = least, max_value = most }
    result.succeeded = result.succeeded and (not least or value >= least) and (not most or value <= most)
  end
  return result
end

---@param run tare.Run
---@param given table<string, any>
---@return table<string, table>
local function packages(run, given)
  local all = json.object()
  for name, repo in pairs(run.environment.repos or {}) do
    all[name] = { url = repo.url, branch = (given.branches or {})[name] or repo.ref or "HEAD", hash = repo.commit }
  end
  for name, repo in pairs(given.packages or {}) do
    all[name] = repo
  end
  for _, facts in pairs(run.devices) do
    all.tpu_version = facts.kind == "tpu"
        and { url = "", hash = facts.build or "", branch = facts.runtime, piper_id = facts.piper_id or "" }
      or all.tpu_version
  end
  return all
end

---@param trial tare.Trial
---@param case tare.Case
---@param run tare.Run
---@param machine table<string, any>
---@param given table<string, any> the reporter's options
---@return table summary, table notes with its `folder`
function M.of(trial, case, run, machine, given)
  local notes, samples = M.notes(trial), trial.samples
  local started = units.time(trial.started) or 0
  notes.execution_id = notes.execution_id or os.date("%Y-%m-%d-%H-%M-%S-", started) .. ("%06d"):format(trial.number)
  notes.folder = notes.folder
    or fs.absolute(("%s/%s-%s"):format(given.directory, notes.execution_id, case.id:gsub("/", "_")))
  local has_exception = not samples.method_time
  local result = result_of(notes.report, has_exception)
  result.name, result.trial_id, result.succeeded = case.id, trial.number, result.succeeded and trial.status == "ok"
  local versions = notes.versions or {}
  machine.platform_name, machine.system_name = given.platform_name, given.system_name
  return {
    execution_id = notes.execution_id,
    execution_timestamp = notes.timestamp or started,
    benchmark_result = result,
    benchmark_info = {
      harness_name = "perfzero",
      harness_info = { url = "", branch = "tare", hash = system.version },
      has_exception = has_exception,
      execution_label = given.execution_label,
      output_url = given.bucket and ("%s/%s/"):format(given.bucket:gsub("/$", ""), notes.folder:match("[^/]*$")),
      env_vars = given.env_vars,
      flags = json.object(given.flags),
      site_package_info = packages(run, given),
    },
    setup_info = json.object(),
    ml_framework_info = {
      name = "tensorflow",
      version = versions[1] or "",
      build_version = versions[2] or "",
      build_label = given.build_label,
    },
    system_info = machine,
    process_info = {
      max_rss = (samples.peak_memory or {}).value or 0,
      max_vms = notes.max_vms or 0,
      max_cpu_percent = notes.max_cpu or 0,
    },
  },
    notes
end

return M
