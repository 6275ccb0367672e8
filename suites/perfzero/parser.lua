--- PerfZero's perfzero_summary.json. A file is one trial of one method.
local formats = require "tare.formats"

---@type tare.Parser
local parser = {}

function parser.detect(head) return formats.has_keys(head, "benchmark_result") end

function parser.parse(source, emit)
  local file = source:json()
  local result = formats.need(file, "benchmark_result", "table")
  local info, machine, process = file.benchmark_info or {}, file.system_info or {}, file.process_info or {}
  local environment = {
    host = machine.hostname,
    cpu = machine.cpu_model,
    cpus = machine.logical_cpu_count,
    gpu = machine.accelerator_model,
  }
  environment.repos, environment.framework = info.site_package_info, file.ml_framework_info
  emit {
    run = {
      is_one_trial = true,
      started = file.execution_timestamp,
      labels = { execution = info.execution_label },
      environment = environment,
      settings = { cpu = environment.cpu, gpu = environment.gpu },
    },
  }

  -- PerfZero writes 0 for what it did not measure, and -1 for the time of a method that raised.
  ---@param value any
  ---@return number?
  local function measured(value) return type(value) == "number" and value > 0 and value or nil end
  local metrics, extras, is_in_bounds = { formats.metric("wall_time", measured(result.wall_time), "s") }, {}, true
  for i, metric in ipairs(result.metrics or {}) do
    local name = formats.need(metric, "name", "string", "metric " .. i)
    local record = {
      name = name,
      value = formats.need(metric, "value", "number", name),
      min = metric.min_value,
      max = metric.max_value,
    }
    metrics[#metrics + 1] = record
    is_in_bounds = is_in_bounds
      and record.value >= (record.min or -math.huge)
      and record.value <= (record.max or math.huge)
  end
  metrics[#metrics + 1] = formats.metric("peak_memory", measured(process.max_rss), "B")
  for _, extra in ipairs(result.extras or {}) do
    extras[tostring(extra.name)] = extra.value
  end
  -- A broken bound fails as a check does, and keeps its values.
  local has_failed = info.has_exception or (result.succeeded == false and is_in_bounds)
  local finding = { case = formats.need(result, "name", "string"), metrics = metrics, extra = extras }
  finding.status, finding.message =
    has_failed and "failed" or nil, has_failed and "PerfZero reports that it did not succeed" or nil
  emit(finding)
end

return parser
