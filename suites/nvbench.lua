--- NVBench's JSON. Each state of a benchmark is a case, with its axes as parameters.
local formats = require "tare.formats"

---@type tare.Parser
local parser = { words = { "GPU Time", "Batch GPU", "Noise", "NVBench" } }

-- By a summary's tag or, in files of 2021, by its name: the metric and its unit.
local METRICS = {
  ["nv/cold/time/gpu/mean"] = { "gpu_time", "s" },
  ["nv/cold/time/cpu/mean"] = { "cpu_time", "s" },
  ["nv/batch/time/gpu/mean"] = { "batch_gpu_time", "s" },
  ["nv/cpu_only/time/cpu/mean"] = { "cpu_time", "s" },
  ["nv/cold/bw/item_rate"] = { "item_rate", "items/s" },
  ["nv/cold/bw/global/bytes_per_second"] = { "bandwidth", "B/s" },
  ["Average GPU Time (Cold)"] = { "gpu_time", "s" },
  ["Average CPU Time (Cold)"] = { "cpu_time", "s" },
  ["Average GPU Time (Batch)"] = { "batch_gpu_time", "s" },
  ["Element Throughput"] = { "item_rate", "items/s" },
  ["Average Global Memory Throughput"] = { "bandwidth", "B/s" },
}

function parser.detect(head)
  return formats.has_keys(head, "devices", "sm_version") or formats.has_keys(head, "meta", "nvbench")
end

--- Newer files have lists of things with names or tags, and older ones maps.
---@param things? table
---@return table<string, table>
local function by_name(things)
  local named = {}
  for key, thing in pairs(things or {}) do
    named[type(key) == "string" and key or thing.tag or thing.name] = thing
  end
  return named
end

---@param state table
---@return tare.Record[]
local function records_of(state)
  local records = {}
  for key, summary in pairs(state.summaries or {}) do
    local metric, figure = METRICS[summary.tag or key], summary.data and by_name(summary.data).value or summary.value
    if metric and figure then table.insert(records, formats.metric(metric[1], tonumber(figure.value), metric[2])) end
  end
  return records
end

function parser.parse(source, emit)
  local file, gpus = source:json(), {}
  for _, device in ipairs(file.devices or {}) do
    gpus[device.id] = device.name
  end
  emit { run = { environment = { gpu = ((file.devices or {})[1] or {}).name } } }
  local findings = {}
  for i, benchmark in ipairs(formats.need(file, "benchmarks", "table")) do
    local name = formats.need(benchmark, "name", "string", "benchmark " .. i)
    for _, state in pairs(benchmark.states or {}) do
      local extra = { settings = { device = state.device, gpu = gpus[state.device] } }
      local finding = { case = name, params = {}, extra = extra, metrics = records_of(state) }
      for axis, given in pairs(by_name(state.axis_values)) do
        finding.params[axis] = given.value
      end
      -- NVBench also skips a state that throws.
      if state.is_skipped or not finding.metrics[1] then
        finding.message = state.skip_reason or "NVBench has no figures for it"
        finding.status = state.is_skipped and not finding.message:find "^Unexpected error" and "skipped" or "failed"
      end
      table.insert(findings, finding)
    end
  end
  formats.emit_namesakes_apart(findings, emit)
end

return { parser = parser }
