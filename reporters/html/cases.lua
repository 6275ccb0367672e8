--- The tables of a run's cases, and what each case shows when it is opened.
local axis = require "tare.chart.axis"
local overview = require "tare.overview"
local tables = require "tare.table"
local text = require "tare.text"
local thin = require "tare.chart.thin"

local M = {}

local MOST_TABLES, MOST_SERIES, MOST_POINTS = 20, 8, 600

---@param values number[]
---@param steps? number[]
---@return { x: number[]?, y: number[] }
local function points(values, steps)
  if #values <= MOST_POINTS and not steps then return { y = values } end
  local x, y = {}, {}
  for i, position in ipairs(thin(values, MOST_POINTS)) do
    x[i], y[i] = steps and steps[position] or position, values[position]
  end
  return { x = x, y = y }
end

---@param case tare.Case
---@param name string
---@param metric tare.Metric
---@return table metric a Metric, as details.js describes it
local function describe_metric(case, name, metric)
  local series, series_count = {}, 0
  for _, trial in ipairs(case.trials) do
    local sample = trial.samples[name]
    if sample and sample.series and #sample.series > 1 then
      series_count = series_count + 1
      if series_count <= MOST_SERIES then
        series[series_count] = points(sample.series, sample.steps)
        series[series_count].name = "trial " .. trial.number .. (trial.status == "ok" and "" or ", " .. trial.status)
      end
    end
  end
  local unit, factor = axis.fitting_unit(math.abs(metric.median or metric.mean or 1), metric.unit)
  return {
    name = text.printable(name),
    figure = text.printable(overview.figure(metric)),
    unit = unit and text.printable(unit),
    factor = factor,
    median = metric.median,
    trials = points(metric.values),
    series = series[1] and series,
    seriesCount = series[1] and series_count,
  }
end

--- Gives the page a detail for each case, in their order.
---@param page tare.HtmlPage
---@param result tare.Result
---@param log_lines integer
function M.describe(page, result, log_lines)
  local families, has_log = {}, {}
  for i, case in ipairs(result.cases) do
    local key = case.id .. "\0" .. (case.device or "")
    families[key] = families[key] or {}
    table.insert(families[key], i)
  end
  for _, case in ipairs(overview.failures(result)) do
    has_log[case] = case.log ~= nil
  end
  for _, case in ipairs(result.cases) do
    local metrics, notes = {}, { case.message and text.printable(case.message) }
    for name, metric in pairs(case.metrics) do
      metrics[#metrics + 1] = describe_metric(case, name, metric)
    end
    for _, warning in ipairs(case.warnings) do
      notes[#notes + 1] = text.printable("warning: " .. warning)
    end
    page:detail {
      variant = case.variant and text.printable(case.variant),
      family = case.variant and families[case.id .. "\0" .. (case.device or "")],
      metrics = metrics,
      notes = notes[1] and notes,
      log = has_log[case] and overview.log_end(case.log, log_lines) or nil,
    }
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
---@param metrics? string|string[]
---@return tare.Table[]
function M.tables(result, positions, metrics)
  local made = overview.tables(result, metrics)
  if #made > MOST_TABLES then made = { long_table(result) } end
  for _, figures in ipairs(made) do
    -- A lone case with many metrics has a row for each, and its name, perhaps with its status, as the heading.
    local heading = figures.columns[1][1]
    local lone = heading ~= "case" and (positions[heading] or positions[heading:match("^(.*) %(")])
    for _, row in ipairs(figures.rows) do
      rawset(row, "detail", lone or positions[row[1]])
    end
  end
  return made
end

return M
