--- MLPerf LoadGen's summary, mlperf_log_summary.txt.
local formats = require "tare.formats"
local scan = require "tare.scan"

---@type tare.Parser
local parser = {
  signature = [[MLPerf Results Summary|No errors encountered during test|ERRORS? encountered\. See detailed]],
  words = { "MLPerf", "Scenario", "SUT name", "loadgen" },
}

--- "99.00 percentile latency (ns)" is p99_latency, in ns; "QPS w/o loadgen overhead" is qps_without_loadgen_overhead.
---@param label string
---@param value number
---@return tare.Record
local function figure(label, value)
  local words = label:gsub("%s*%(ns%)", ""):lower():gsub("w/o", "without"):gsub("w/", "with")
  words = words:gsub(
    "([%d.]+)%a* (.-)percentile",
    function(rank, between) return ("%sp%g"):format(between, tonumber(rank)) end
  )
  local unit = label:find("%(ns%)") and "ns" or words:find("^qps") and "queries/s" or words:match("(%a+) per second")
  if unit and unit ~= "ns" and not unit:find "/" then unit = unit .. "/s" end
  local record = formats.metric((words:gsub("[^%w.]+", "_")), value, unit)
  if words:find "^tps" then record.better = "higher" end
  return record
end

function parser.parse(source, emit)
  local summary, is_in_results ---@type tare.Finding?, boolean
  local seen, unmet, errors, has_ended = {}, {}, nil, false
  local function finish()
    if not summary then return end
    if summary.status then
      summary.message = "LoadGen calls the run INVALID"
        .. (unmet[1] and "; not met: " .. table.concat(unmet, ", ") or "")
    elseif errors then
      summary.status, summary.message = "failed", ("LoadGen reports %s; its detailed log has them"):format(errors)
    end
    emit { run = { is_one_trial = true, settings = { folder = formats.folder(source) } } }
    if summary.status or summary.metrics[1] then emit(summary) end
    errors = nil
  end
  source:scan {
    {
      "MLPerf Results Summary",
      function()
        finish()
        summary, is_in_results, seen, unmet = { metrics = {}, extra = { settings = {} } }, true, {}, {}
      end,
    },
    { [[(\d+ ERRORS?) encountered]], function(count) errors = count:lower() end },
    { "No errors encountered", function() has_ended = true end },
    { "Test Parameters Used", function() is_in_results = false end },
    {
      formats.line [[[\s*]*(\w[^:]*?)\s*:\s*(\S.*?)\s*$]],
      function(label, text)
        if not (summary and is_in_results) then return end
        local value, rest = scan.number(text)
        if label == "Scenario" then
          summary.title = text
        elseif label == "SUT name" or label == "Mode" then
          summary.extra.settings[label] = text
        elseif label == "Result is" then
          summary.status = text ~= "VALID" and "failed" or nil
        elseif text == "NO" then
          unmet[#unmet + 1] = label:gsub(" satisfied", "")
        elseif value and not rest or rest == "ambiguous" then
          local record = figure(label .. (label:find("estimate$") and " (ns)" or ""), formats.number(text))
          summary.metrics[#summary.metrics + 1], seen[record.name] = not seen[record.name] and record or nil, true
        end
      end,
    },
  }
  if not summary and errors then summary = { metrics = {} } end
  if not summary and has_ended then
    emit { status = "ok", warnings = { "it is the summary of an accuracy run, which has no figures" } }
  end
  finish()
end

return { parser = parser }
