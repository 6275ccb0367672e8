--- tare's own result, as the `json` reporter writes it.
local formats = require "tare.formats"
local json = require "tare.json"
local options = require "tare.options"

---@type tare.Parser
local parser = {}

function parser.detect(head)
  local is_ours = formats.has_keys(head, "schema", "run")
    or formats.has_keys(head, "cases", "trials")
    or formats.has_keys(head, "cases", "class", "metrics")
  return is_ours and 2 -- its parameters may be named like any other format's keys
end

---@param trial tare.Trial
---@param case tare.Case
---@return tare.Record[]
local function records(trial, case)
  local all = {}
  for name, sample in pairs(trial.samples or {}) do
    local record = sample --[[@as table]]
    local metric = (case.metrics or {})[name] or {}
    record.name = name
    -- A sample has these only where they are not its metric's.
    record.unit = record.unit or metric.unit
    record.better = record.better or metric.better
    record.origin = record.origin or metric.origin
    if not (sample.value or sample.text or sample.summary) then record.value = 0 / 0 end
    all[#all + 1] = record
  end
  return all
end

---@param case tare.Case
---@return tare.Finding
local function about(case)
  return {
    class = case.class,
    case = case.method or case.id,
    params = case.params,
    parent = case.parent,
    device = case.device,
    variant = case.variant,
  }
end

function parser.parse(source, emit)
  local result = source:json() --[[@as tare.Result]]
  -- A part of it would be stored under the run's id, and keep the whole from being imported later.
  if source.is_cut_short then options.refuse "it is cut short" end
  if formats.need(result, "schema", "number") > 1 then
    options.refuse(("its schema, %s, is from a newer tare"):format(result.schema))
  end
  emit { run = formats.need(result, "run", "table") }
  source.is_optional = (result.run.environment or {}).shard ~= nil -- there may be more shards than cases
  local profiles = {}
  for _, profile in ipairs(result.profiles or {}) do
    profiles[json.encode { profile.case, profile.device or "", profile.variant or "" }] = profile
  end
  for i, case in ipairs(formats.need(result, "cases", "table")) do
    formats.need(case, "id", "string", "case " .. i)
    local finding = about(case)
    finding.gate, finding.extra, finding.compare, finding.pairing = case.gate, case.extra, case.compare, case.pairing
    finding.search, finding.try, finding.golden = case.search, case.try, case.golden
    finding.profile = profiles[json.encode { case.id, case.device or "", case.variant or "" }]
    finding.outcome = { status = case.status, message = case.message, log = case.log, warnings = case.warnings }
    emit(finding)
    for _, trial in ipairs(formats.need(case, "trials", "table", case.id)) do
      finding = about(case)
      for key, value in pairs(trial) do
        finding[key] = key ~= "samples" and value or nil
      end
      finding.metrics, finding.extra = records(trial, case), case.extra
      emit(finding)
    end
  end
end

return { parser = parser }
