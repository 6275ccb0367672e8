--- The log of TensorRT's trtexec. Each invocation in it is a trial.
local formats = require "tare.formats"
local fs = require "tare.fs"

---@type tare.Parser
local parser = {
  may_crash = true,
  signature = [[&&&& \w+ TensorRT\.trtexec|\[I\] === Performance summary]],
  words = { "TensorRT", "trtexec", "[I]" },
}

local TIMES = {
  ["Latency"] = "latency",
  ["Host Latency"] = "latency",
  ["End-to-End Host Latency"] = "end_to_end_latency",
  ["Enqueue Time"] = "enqueue_time",
  ["H2D Latency"] = "h2d_latency",
  ["GPU Compute"] = "gpu_compute_time",
  ["GPU Compute Time"] = "gpu_compute_time",
  ["D2H Latency"] = "d2h_latency",
}
local SETTING = [[\[I\] (Precision|Batch|Streams|Inference Streams|Selected Device|Input inference shape): (\S.*?)\s*$]]

---@param command string
---@return string?
local function model_of(command)
  for _, flag in ipairs { "onnx", "loadEngine", "deploy", "uff" } do
    local path = command:match("%-%-" .. flag .. "=(%S+)")
    if path then return (path:gsub("\\", "/")) end
  end
end

function parser.parse(source, emit)
  local findings, summary, is_running = {}, nil, false
  ---@param command string
  local function begin(command)
    if is_running then
      findings[#findings].status, findings[#findings].message = "failed", "trtexec did not end"
    end
    local model = model_of(command)
    local settings = { folder = model and model:match "([^/]+)/[^/]*$" }
    table.insert(findings, { title = model and fs.stem(model), metrics = {}, extra = { settings = settings } })
    summary, is_running = nil, command ~= ""
  end
  ---@return tare.Finding
  local function current()
    if not findings[1] then begin "" end
    return findings[#findings]
  end
  local function finish(outcome)
    if outcome == "FAILED" then
      current().status, current().message = "failed", "trtexec reports that it failed"
    end
    is_running = false
  end
  local function add_setting(key, value)
    local settings, name = current().extra.settings, key:lower():gsub(" ", "_")
    settings[name] = settings[name] and settings[name] .. " " .. value or value
  end
  -- Since version 8 a time's figures are on the line of its label, and before that on the lines below.
  local function begin_time(label, figures)
    summary = TIMES[label] and {}
    if not summary then return end
    table.insert(current().metrics, formats.summary(TIMES[label], summary, "ms"))
    for statistic, number in (figures or ""):gmatch "([%w().%%]+) = (%S+) ms" do
      summary[statistic:gsub("percentile%((.*)%%%)", "p%1")] = formats.number(number)
    end
  end
  local function add_statistic(statistic, number, rank)
    if summary then summary[rank and "p" .. rank or statistic] = formats.number(number) end
  end
  local function add_throughput(number)
    if not is_running and #current().metrics > 4 then begin "" end
    table.insert(current().metrics, formats.metric("throughput", formats.number(number), "queries/s"))
  end
  source:scan {
    { [[&&&& RUNNING (TensorRT\.trtexec.*)]], begin },
    { [[&&&& (PASSED|FAILED) TensorRT]], finish },
    { SETTING, add_setting },
    { [[\[I\] ([A-Z][\w -]*(?:Latency|Time|Compute)|Latency)(?:: (min = .*))?\s*$]], begin_time },
    { [[\[I\] (min|max|mean|median|percentile): (\S+) ms(?: at ([\d.]+)%)?]], add_statistic },
    { [[\[I\] [Tt]hroughput: (\S+) qps]], add_throughput },
  }
  if is_running and not current().metrics[1] then
    current().status, current().message = "failed", "trtexec did not end"
  end
  local results = {}
  for _, finding in ipairs(findings) do
    if finding.metrics[1] or finding.status then table.insert(results, finding) end -- One may only build an engine.
  end
  -- In a trial several invocations are child cases, since the trial's own would be averaged.
  for _, finding in ipairs(results[2] and not source.is_import and results or {}) do
    finding.case = finding.title or "trtexec"
  end
  formats.emit_apart(results, emit)
end

return { parser = parser }
