--- The tables of a run's cases.
local json = require "tare.json"
local overview = require "tare.overview"
local stats = require "tare.stats"
local tables = require "tare.table"

local M = {}

local MOST_TABLES = 20

M.UNSOUND_LEGEND = "Figures with * are of trials that failed, and count nowhere else."

--- What the benchmark itself reported in a case's failed trials, such as the speed of a model that is not accurate.
---@param case tare.Case
---@return table<string, tare.Metric>
local function unsound_metrics(case)
  local metrics = json.object()
  for _, trial in ipairs(case.trials) do
    for name, sample in pairs(trial.samples) do
      if sample.origin == "benchmark" and sample.value then
        local metric = metrics[name] or { unit = sample.unit, origin = sample.origin, values = {} }
        if metric.unit == sample.unit then table.insert(metric.values, sample.value) end
        metrics[name] = metric
      end
    end
  end
  for _, metric in pairs(metrics) do
    for key, figure in pairs(stats.summary(metric.values)) do
      metric[key] = figure
    end
  end
  return metrics
end

--- A result in which the cases that have no figures show those of their failed trials. The given one is not changed.
---@param result tare.Result
---@return tare.Result, table<integer, boolean> is_unsound by the case's position
function M.with_unsound_figures(result)
  local cases, is_unsound = {}, {}
  for i, case in ipairs(result.cases) do
    local metrics = case.status == "failed" and not next(case.metrics) and unsound_metrics(case) or {}
    is_unsound[i] = next(metrics) and true
    cases[i] = is_unsound[i] and setmetatable({ metrics = metrics }, { __index = case }) or case
  end
  return setmetatable({ cases = cases }, { __index = result }), is_unsound
end

---@param row table
---@param columns tare.Column[]
local function mark_unsound(row, columns)
  for i, column in ipairs(columns) do
    local cell = row[i]
    if column.align == "unit" and type(cell) == "string" and cell ~= "" then
      row[i] = { cell .. " *", style = "unsound" }
    end
  end
end

--- One table with a row for each metric, where the cases have too few in common to share columns.
---@param result tare.Result
---@return tare.Table
local function long_table(result)
  local long = tables.new { "case", "status", "metric", { "figure", align = "unit" }, "trials" }
  for _, case in ipairs(result.cases) do
    local name, status = overview.name(case, result.run), { case.status, style = overview.STATUS_STYLES[case.status] }
    if not next(case.metrics) then long:add { name, status } end
    for metric_name, metric in pairs(case.metrics) do
      long:add { name, status, metric_name, overview.figure(metric), { overview.histogram(metric), style = "cyan" } }
    end
  end
  return long
end

--- The cases' figures, each row with the `detail` of its case.
---@param result tare.Result
---@param positions table<string, integer> of the cases, by name
---@param is_unsound table<integer, boolean>
---@param metrics? string|string[]
---@return tare.Table[]
function M.tables(result, positions, is_unsound, metrics)
  local made = overview.tables(result, metrics)
  if #made > MOST_TABLES then made = { long_table(result) } end
  for _, figures in ipairs(made) do
    -- A lone case with many metrics has a row for each, and its name, perhaps with its status, as the heading.
    local heading = figures.columns[1][1]
    local lone = heading ~= "case" and (positions[heading] or positions[heading:match("^(.*) %(")])
    for _, row in ipairs(figures.rows) do
      local detail = lone or positions[row[1]]
      rawset(row, "detail", detail)
      if is_unsound[detail] then mark_unsound(row, figures.columns) end
    end
  end
  return made
end

return M
