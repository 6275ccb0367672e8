--- MLPerf's :::MLLOG lines, from training and from LoadGen's detailed log. A file is one trial.
local formats = require "tare.formats"
local json = require "tare.json"
local options = require "tare.options"

---@type tare.Parser
local parser = { signature = [[:::MLLOG \{]], words = { ":::MLL", "time_ms", "run_start", "MLPerf" } }

local CURVES =
  { eval_accuracy = false, eval_error = "lower", throughput = "higher", eval_loss = "lower", train_loss = "lower" }
local SETTINGS = { "global_batch_size", "submission_org", "submission_platform", "submission_division", "sut_name" }

---@param key string
---@param value number
---@return tare.Record
local function result(key, value)
  local counted = key:match "(%a+)_per_sec"
  local unit = key:find("_ns$") and "ns" or key:find("_qps") and "queries/s" or counted and counted .. "/s" or nil
  return formats.metric(key, value, unit)
end

--- Why the log does not count, if it does not.
---@param last table<string, table> the last event of each key
---@return string?
local function flaw(last)
  if last.result_validity then
    return last.result_validity.value ~= "VALID" and "LoadGen calls the run " .. tostring(last.result_validity.value)
      or nil
  end
  -- An accuracy run has no validity. LoadGen logs these counts as any run ends.
  local is_accuracy_run = (last.effective_test_mode or {}).value == "AccuracyOnly"
  if is_accuracy_run and (last.logger_tls_total_log_cas_fail_count or last.power_end) then return nil end
  if not last.run_stop then return "the log has no run_stop or result_validity, so the run did not finish" end
  local status = (last.run_stop.metadata or {}).status or "success"
  return tostring(status):lower() ~= "success" and "run_stop has the status " .. tostring(status) or nil
end

function parser.parse(source, emit)
  local metrics, curves, first, last, warnings = {}, {}, {}, {}, {}
  local logged_error = nil
  source:scan {
    {
      [[:::MLLOG (\{.*)]],
      function(text)
        local event = json.decode(text:match("^.*}") or text)
        local key = type(event) == "table" and event.key
        if type(key) ~= "string" then
          warnings.unreadable = "some :::MLLOG lines are not JSON, and are left out"
          return
        end
        local metadata = type(event.metadata) == "table" and event.metadata or {}
        -- Every rank may log the start, but only a restart does so after results or much later.
        if
          key == "run_start"
          and first[key]
          and (metrics[1] or last.run_stop or event.time_ms > first[key].time_ms + 60e3)
        then
          metrics, curves, first, last.run_stop = {}, {}, {}, nil
          warnings.restarted = "the log holds several runs; the figures are the last one's"
        end
        first[key], last[key] = first[key] or event, event
        if metadata.is_error == true then logged_error = "LoadGen logged an error: " .. tostring(event.value) end
        if type(event.value) ~= "number" or not (CURVES[key] ~= nil or key:find("^result_")) then return end
        if not curves[key] then
          curves[key] = CURVES[key] == nil and result(key, event.value)
            or { name = key, better = CURVES[key] or nil, series = {}, steps = {}, reduce = "last" }
          metrics[#metrics + 1] = curves[key]
        end
        local curve = curves[key]
        curve.value = not curve.series and event.value or nil
        if curve.series then
          table.insert(curve.series, event.value)
          table.insert(
            curve.steps,
            tonumber(metadata.epoch_num or metadata.samples_count or metadata.step) or #curve.series
          )
        end
      end,
    },
  }
  if not next(last) then return end
  if first.run_start and last.run_stop then
    table.insert(metrics, 1, formats.metric("time_to_train", last.run_stop.time_ms - first.run_start.time_ms, "ms"))
  end
  local settings = {}
  for _, key in ipairs(SETTINGS) do
    settings[key] = last[key] and last[key].value
  end
  local started = first.run_start and first.run_start.time_ms / 1000 or (first.test_datetime or {}).value
  -- LoadGen's log does not name its model.
  local of_file = { folder = not last.submission_benchmark and formats.folder(source) or nil }
  emit { run = { is_one_trial = true, started = started, settings = of_file } }
  local title, message = last.submission_benchmark or last.effective_scenario or {}, flaw(last) or logged_error
  local finding = {
    title = title.value,
    metrics = metrics,
    extra = { settings = settings },
    status = message and "failed" or nil,
    message = message,
  }
  finding.warnings = {}
  for i, kind in ipairs(options.keys(warnings)) do
    finding.warnings[i] = warnings[kind]
  end
  emit(finding)
end

return { parser = parser }
