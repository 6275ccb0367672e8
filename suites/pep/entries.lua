--- A case's figures as FAI-PEP's entries, with its own statistics.
local json = require "tare.json"
local observer = require "tare.suites.observer"
local specs = require "tare.suites.pep.spec"
local stats = require "tare.stats"

local M = {}

local DEFAULT_STATISTICS = { "mean", "p0", "p10", "p50", "p90", "p100", "stdev", "MAD", "cv" }
local TARES_OWN = {
  wall_time = true,
  user_time = true,
  system_time = true,
  peak_memory = true,
  memory = true,
  ["profiled latency"] = true,
  battery_start = true,
  battery_energy = true,
}

---@param values number[]
---@param names? string[]
---@return table<string, number>
local function summarise(values, names)
  local all, summary = stats.summary(values), json.object()
  local spread = (all.stddev or 0) * math.sqrt((all.n - 1) / all.n) -- of the population
  local known =
    { mean = all.mean, stdev = spread, MAD = all.mad or 0, cv = all.mean ~= 0 and spread / all.mean or json.null }
  for _, name in ipairs { "p50", table.unpack(names or DEFAULT_STATISTICS) } do
    summary[name] = known[name] or stats.reduce(values, name)
  end
  return summary
end

--- Of several trials' summaries, what can be known of them together.
---@param given table<string, number>[]
---@return table<string, number> summary, integer? count
local function pooled(given)
  local summary, count, sum, squares = {}, 0, 0, 0
  for key, statistic in pairs(observer.STATISTICS) do
    summary[key] = given[1][statistic]
  end
  if not (given[2] and summary.mean) then return summary, given[1].n end
  summary = { p0 = summary.p0, p100 = summary.p100, stdev = summary.stdev }
  for _, own in ipairs(given) do
    count, sum = count + (own.n or 1), sum + (own.n or 1) * (own.mean or 0)
    summary.p0, summary.p100 =
      summary.p0 and math.min(summary.p0, own.min or math.huge),
      summary.p100 and math.max(summary.p100, own.max or -math.huge)
  end
  summary.mean = sum / count
  for _, own in ipairs(given) do
    squares = squares + (own.n or 1) * ((own.stddev or 0) ^ 2 + ((own.mean or 0) - summary.mean) ^ 2)
  end
  summary.stdev = summary.stdev and math.sqrt(squares / count)
  return summary, given[1].n and count
end

---@param name string
---@param sample tare.Sample
---@return table<string, any>
local function new_entry(name, sample)
  local kind = sample.basis or name:match("^(.+) %S+$") or "NET"
  return {
    type = kind,
    metric = name:sub(1, #kind) == kind and name:sub(#kind + 2) or name,
    values = {},
    summaries = {},
  }
end

---@param case tare.Case
---@param test? { statistics: string[]?, keep: integer? } `keep` counts over a trial's output and logcat together
---@return table<string, table>
function M.of(case, test)
  local statistics, keep, data, custom = (test or {}).statistics, (test or {}).keep, {}, nil
  for _, trial in ipairs(case.trials) do
    for name, sample in pairs(trial.status == "ok" and trial.samples or {}) do
      if name == "custom_output" then
        custom = specs.merge(custom or {}, json.decode(sample.text or "{}"))
      elseif name == "battery_used" then
        local start = trial.samples.battery_start.value
        data.software_power = {
          type = "NET",
          metric = "batteryLevel",
          unit = "uAh",
          summaries = {},
          values = (data.software_power or {}).values or {},
        }
        table.move(
          { 1000 * start, 1000 * (start - sample.value) },
          1,
          2,
          #data.software_power.values + 1,
          data.software_power.values
        )
      elseif not TARES_OWN[name] then
        local entry = data[name] or new_entry(name, sample)
        data[name], entry.unit, entry.info_string =
          entry, (case.metrics[name] or {}).unit, entry.info_string or sample.text
        local values = sample.series or { not sample.summary and sample.value or nil }
        table.move(values, math.max(#values - (keep or #values), 0) + 1, #values, #entry.values + 1, entry.values)
        table.insert(entry.summaries, sample.summary)
      end
    end
  end
  for _, entry in pairs(data) do
    if entry.summaries[1] then
      entry.summary, entry.num_runs = pooled(entry.summaries)
    end
    if entry.values[1] then
      entry.summary, entry.num_runs = summarise(entry.values, statistics), #entry.values
    end
    entry.summaries, entry.values = nil, entry.values[1] and entry.values
  end
  data.custom_output = custom
  return data
end

--- A percentile is held against the control's opposite one, so that the difference spans what both could be.
---@param data table<string, table> the treatment's
---@param control table<string, table>
function M.add_control(data, control)
  for key, other in pairs(control) do
    local entry = data[key] or { type = other.type, metric = other.metric, unit = other.unit }
    if other.summary then
      data[key], entry.control_values, entry.control_summary, entry.diff_summary =
        entry, other.values, other.summary, entry.summary and json.object()
    end
    for name, value in pairs(other.summary and entry.summary or {}) do
      local percent = tonumber(name:match("^p([%d.]+)$") or "")
      local opposite = other.summary[percent and ("p%.10g"):format(100 - percent) or name]
      entry.diff_summary[name] = type(value) == "number"
          and type(opposite) == "number"
          and tonumber(("%.15f"):format(value - opposite))
        or nil
    end
  end
end

return M
