--- MLPerf LoadGen's summary, mlperf_log_summary.txt.
local formats = require "tare.formats"
local scan = require "tare.scan"

---@type tare.Parser
local parser = { signature = [[MLPerf Results Summary]] }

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
  return formats.metric(
    (words:gsub("[^%w.]+", "_")),
    value,
    unit and (unit:find("/") or unit == "ns") and unit or unit and unit .. "/s"
  )
end

function parser.parse(source, emit)
  local summary, is_in_results ---@type tare.Finding?, boolean
  local seen, unmet = {}, {}
  local function finish()
    if not summary then return end
    if summary.status then
      summary.message = "LoadGen calls the run INVALID"
        .. (unmet[1] and "; not met: " .. table.concat(unmet, ", ") or "")
    end
    emit { run = { is_one_trial = true } }
    if summary.status or summary.metrics[1] then emit(summary) end
  end
  source:scan {
    {
      parser.signature,
      function()
        finish()
        summary, is_in_results, seen, unmet = { metrics = {}, extra = { settings = {} } }, true, {}, {}
      end,
    },
    { "Test Parameters Used", function() is_in_results = false end },
    {
      [[^[\s*]*(\w[^:]*?)\s*:\s*(\S.*?)\s*$]],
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
  finish()
end

return { parser = parser }
