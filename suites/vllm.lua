--- vLLM's benchmarks: the JSON of `serve`, `latency` and `throughput`, and the table that `serve` prints.
local formats = require "tare.formats"
local json = require "tare.json"
local options = require "tare.options"
local scan = require "tare.scan"

---@type tare.Parser
local parser = {
  may_crash = true,
  signature = [[= Serving Benchmark Result =]],
  has_documents = true,
  words = { "TTFT", "TPOT", "vllm" },
}

local UNITS = {
  request_throughput = "requests/s",
  request_goodput = "requests/s",
  input_throughput = "tokens/s",
  output_throughput = "tokens/s",
  total_token_throughput = "tokens/s",
  requests_per_second = "requests/s",
  tokens_per_second = "tokens/s",
  duration = "s",
  elapsed_time = "s",
}
local COUNTS = { completed = true, total_input_tokens = true, total_output_tokens = true, total_num_tokens = true }
local SETTINGS = { "backend", "num_prompts", "num_requests", "request_rate", "max_concurrency", "burstiness", "label" }
-- The table's labels, and their keys in the JSON. Those of latencies follow a rule.
local LABELS = {
  ["successful requests"] = "completed",
  ["failed requests"] = "failed",
  ["maximum request concurrency"] = "max_concurrency",
  ["max request concurrency"] = "max_concurrency",
  ["request rate configured (rps)"] = "request_rate",
  ["traffic request rate"] = "request_rate",
  ["benchmark duration (s)"] = "duration",
  ["total input tokens"] = "total_input_tokens",
  ["total generated tokens"] = "total_output_tokens",
  ["request throughput (req/s)"] = "request_throughput",
  ["request goodput (req/s)"] = "request_goodput",
  ["input token throughput (tok/s)"] = "input_throughput",
  ["output token throughput (tok/s)"] = "output_throughput",
  ["total token throughput (tok/s)"] = "total_token_throughput",
}

function parser.detect(head)
  return formats.has_keys(head, "completed", "total_input_tokens")
    or formats.has_keys(head, "avg_latency", "latencies")
    or formats.has_keys(head, "elapsed_time", "num_requests", "requests_per_second")
end

---@param key string
---@param value any
---@return tare.Record?
local function record_of(key, value)
  if type(value) ~= "number" then return nil end
  if UNITS[key] or COUNTS[key] then return formats.metric(key, value, UNITS[key]) end
  if key:find "_ms$" then
    return { name = key, value = value, unit = "ms", better = not key:find "^std_" and "lower" }
  end
end

--- Requests that failed make the others look fast.
---@param result table
---@return tare.Finding
local function finding_of(result)
  local finding = { title = result.model_id, metrics = {}, extra = { settings = {} } }
  for _, key in ipairs(options.keys(result)) do
    local record = record_of(key, result[key])
    if record then table.insert(finding.metrics, record) end
  end
  for _, key in ipairs(SETTINGS) do
    finding.extra.settings[key] = result[key]
  end
  -- The lengths that a sweep asked for are not recorded, and the real ones vary, so the nearest power of two stands in.
  for _, side in ipairs { "input", "output" } do
    local mean = (tonumber(result["total_" .. side .. "_tokens"]) or 0) / (tonumber(result.completed) or 0)
    if mean >= 1 and mean < 2 ^ 40 then
      finding.extra.settings[side .. "_about"] = 1 << math.floor(math.log(mean, 2) + 0.5)
    end
  end
  local failed = tonumber(result.failed)
    or result.completed and result.num_prompts and result.num_prompts - result.completed
  if (failed or 0) > 0 or result.completed == 0 then
    finding.status, finding.message = "failed", (failed or "all") .. " of its requests failed"
  end
  return finding
end

---@param source tare.Source
---@return table[]
local function printed_results(source)
  local results, open = {}, nil
  local function begin()
    open = {}
    table.insert(results, open)
  end
  local function add_figure(label, number)
    local statistic, latency = label:lower():match "^(%S+) (.+) %(ms%)$"
    local key = LABELS[label:lower()] or statistic and ("%s_%s_ms"):format(statistic, latency:gsub(" ", "_"))
    if open and key then open[key] = formats.number(number) end
  end
  source:scan {
    { parser.signature, begin },
    { formats.line [[\s*(\w[^:]*):\s+(\d[\d.]*)\s*$]], add_figure },
    { "={50}", function() open = nil end },
  }
  source.is_cut_short = open ~= nil and not open.request_throughput
  return results
end

--- With --append-result, or once files are joined, documents follow one another.
---@param source tare.Source
---@return table[]
local function written_results(source)
  local content, results = source:text(), {}
  if not content:find "}%s*\n{" then return { source:json() } end
  for document in content:gsub("}%s*\n{", "}\0{"):gmatch "[^\0]+" do
    local result = json.decode(document)
    if type(result) == "table" then table.insert(results, result) end
    if type(result) ~= "table" then source.is_cut_short = true end
  end
  return results
end

function parser.parse(source, emit)
  local is_json = parser.detect(formats.without_stamps(scan.head(source, 64 * 1024)))
    or scan.head(source, 64):find "^%s*{"
  local results, findings = is_json and written_results(source) or printed_results(source), {}
  local date =
    tostring((results[1] or {}).date):gsub("^(%d%d%d%d)(%d%d)(%d%d)%-(%d%d)(%d%d)(%d%d)$", "%1-%2-%3T%4:%5:%6")
  emit { run = { started = date } }
  for i, result in ipairs(results) do
    for _, seconds in ipairs(result.latencies or {}) do
      emit { case = results[2] and "latency " .. i, metrics = { formats.metric("latency", seconds, "s") } }
    end
    local finding = finding_of(result)
    if finding.metrics[1] then table.insert(findings, finding) end
  end
  -- In a trial the results of a sweep are child cases, since the trial's own would be averaged.
  for _, finding in ipairs(findings[2] and not source.is_import and findings or {}) do
    finding.case = finding.title or "serve"
  end
  formats.emit_apart(findings, emit)
end

return { parser = parser }
