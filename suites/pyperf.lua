--- pyperf's JSON, which pyperformance writes too. A worker process is a trial, with the mean of its values.
local formats = require "tare.formats"
local stats = require "tare.stats"

---@type tare.Parser
local parser = { words = { "perf_version", "Mean +- std dev", "warmups" } }

local METRICS = { second = { "time", "s" }, byte = { "memory", "B" }, integer = { "value" } }

function parser.detect(head)
  if not formats.has_keys(head, "benchmarks", "runs") then return false end
  return formats.has_keys(head, "warmups") or formats.has_keys(head, "values", "metadata")
end

function parser.parse(source, emit)
  local file = source:json()
  local benchmarks, common = formats.need(file, "benchmarks", "table"), file.metadata or {}
  --- What all share stands with the file, what a benchmark's runs share with that, and the rest with each run.
  ---@param benchmark table
  ---@param key string
  ---@return any
  local function fact(benchmark, key)
    local first_run = (benchmark.runs or {})[1] or {}
    return (first_run.metadata or {})[key] or (benchmark.metadata or {})[key] or common[key]
  end

  local commit, cpu = common.commit_id, common.cpu_model_name
  local environment =
    { host = common.hostname, cpu = cpu, cpus = common.cpu_count, git = commit and { commit = commit } }
  local settings = { commit = commit, cpu = cpu, python = common.python_version }
  emit { run = { started = fact(benchmarks[1] or {}, "date"), environment = environment, settings = settings } }
  for i, benchmark in ipairs(benchmarks) do
    local name, unit = fact(benchmark, "name"), fact(benchmark, "unit") or "second"
    local metric = METRICS[unit] or { "value", unit }
    for _, run in ipairs(formats.need(benchmark, "runs", "table", "benchmark " .. i)) do
      local values = run.values or run.samples -- A run that only calibrates has none.
      if values and values[1] then
        emit { case = name, metrics = { formats.metric(metric[1], stats.reduce(values, "mean"), metric[2]) } }
      end
    end
  end
end

return { parser = parser }
