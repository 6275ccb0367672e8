--- Charts of a metric along a parameter, or against another metric. Every point is one case, and nothing is averaged.
local dimensions = require "tare.dimensions"
local options = require "tare.options"
local units = require "tare.units"

local M = {}

---@class tare.Sweep
---@field x? string a parameter or a metric; by default the numeric parameter with the most values
---@field y? string a metric; by default the benchmark's first, or else the time
---@field by? string|string[] a line for each of their values; by default, for all else that varies
---@field where? table<string, any>

--- What is settled for all the panels of one sweep.
---@class tare.SweepLayout
---@field along string the dimension along which a line's points are joined
---@field x_metric? string
---@field y string
---@field unit? string of y
---@field by string[]

local FEWEST_VALUES, MOST_VALUES = 3, 200
local MOST_NAMED = 6

---@param text? string
---@return number?
local function as_number(text)
  local number = tonumber(text or "")
  return number and math.abs(number) < math.huge and number or nil
end

--- The values that a dimension takes. They rise if they are all numbers, and otherwise keep the run's order.
---@param placed tare.PlacedCase[]
---@param name string
---@return string[] values, boolean is_numeric
local function values_of(placed, name)
  local values, is_seen, is_numeric = {}, {}, true
  for _, item in ipairs(placed) do
    local value = item.place[name]
    if value and not is_seen[value] then
      table.insert(values, value)
      is_seen[value], is_numeric = true, is_numeric and as_number(value) ~= nil
    end
  end
  if is_numeric then table.sort(values, function(left, right) return as_number(left) < as_number(right) end) end
  return values, is_numeric
end

--- The numeric parameter with the most values, and how many it has.
---@param placed tare.PlacedCase[]
---@param names string[]
---@return string?, integer
local function widest_parameter(placed, names)
  local widest, most = nil, 0
  for _, name in ipairs(names) do
    local values, is_numeric = values_of(placed, name)
    if is_numeric and #values > most and not dimensions.has(dimensions.FIELDS, name) then
      widest, most = name, #values
    end
  end
  return widest, most
end

--- The benchmark's own numeric metrics, those with a direction first. Without any, its time.
---@param cases tare.Case[]
---@return string[]
local function leading_metrics(cases)
  local directed, others, is_seen = {}, {}, {}
  for _, case in ipairs(cases) do
    for name, metric in pairs(case.metrics) do
      if metric.origin == "benchmark" and not (metric.texts or is_seen[name]) then
        table.insert(metric.better and directed or others, name)
      end
      is_seen[name] = true
    end
  end
  table.move(others, 1, #others, #directed + 1, directed)
  return directed[1] and directed or { is_seen.method_time and "method_time" or "wall_time" }
end

--- Splits cases by their values in some dimensions, in the run's order.
---@param placed tare.PlacedCase[]
---@param names string[]
---@return tare.PlacedCase[][]
local function split(placed, names)
  local groups, group_of = {}, {}
  for _, item in ipairs(placed) do
    local key = table.concat(dimensions.values(item.place, names), "\0")
    if not group_of[key] then
      group_of[key] = {}
      table.insert(groups, group_of[key])
    end
    table.insert(group_of[key], item)
  end
  return groups
end

--- A case's median and the ends of its trials, in a chart's unit. Nothing if it failed by more than its checks.
---@param item tare.PlacedCase
---@param name string
---@param unit? string
---@return number? centre, number? low, number? high
local function figures_of(item, name, unit)
  local metric = item.case.metrics[name]
  local centre = metric and not metric.not_finite and (metric.median or metric.mean)
  if not (centre and (item.case.status == "ok" or item.has_failed_check)) then return nil end
  local factor = units.convert(1, metric.unit, unit)
    or options.refuse(("the chart's %s is in %s and also in %s"):format(name, unit or "no unit", metric.unit or "none"))
  return centre * factor, (metric.min or centre) * factor, (metric.max or centre) * factor
end

---@param placed tare.PlacedCase[]
---@param name? string
---@return string?
local function unit_of(placed, name)
  for _, item in ipairs(name and placed or {}) do
    if item.case.metrics[name] then return item.case.metrics[name].unit end
  end
end

---@param line tare.PlacedCase[] in the order of their points
---@param layout tare.SweepLayout
---@param chart tare.ChartOptions
---@param positions table<string, number> of the values along the line
---@param left_out string[] gains the cases that have no point
---@return tare.ChartSeries
local function series_of(line, layout, chart, positions, left_out)
  local series = { x = {}, values = {}, low = {}, high = {}, failed = {}, labels = layout.x_metric and {} }
  series.name = layout.by[1] and dimensions.label(line[1].place, layout.by)
  for i, item in ipairs(line) do
    local value = item.place[layout.along]
    series.values[i], series.low[i], series.high[i] = figures_of(item, layout.y, chart.unit)
    series.failed[i] = item.has_failed_check
    series.x[i] = positions[value]
    if layout.x_metric then
      series.x[i], series.labels[i] = figures_of(item, layout.x_metric, chart.x_unit), value
    end
    if not (series.x[i] and series.values[i]) then
      local why = item.case.status == "ok" and "no value" or item.case.status
      table.insert(
        left_out,
        ("%s (%s)"):format(dimensions.label(item.place, { layout.along, table.unpack(layout.by) }), why)
      )
    end
  end
  return series
end

---@param chart tare.ChartOptions
---@param layout tare.SweepLayout
---@param left_out string[]
---@return string[]
local function notes_of(chart, layout, left_out)
  local has_spread, has_failure = false, false
  for _, series in ipairs(chart.series) do
    for i in pairs(series.values) do
      has_spread, has_failure = has_spread or series.high[i] > series.low[i], has_failure or series.failed[i]
    end
  end
  local sentences = { has_spread and "Points are medians, and whiskers span the trials." or nil }
  if layout.x_metric then table.insert(sentences, ("Labels give %s."):format(layout.along)) end
  if has_failure then table.insert(sentences, "A cross failed a check.") end
  if left_out[1] then
    local more = #left_out > MOST_NAMED and ("; and %d more"):format(#left_out - MOST_NAMED) or ""
    table.insert(
      sentences,
      ("Not drawn: %s%s."):format(table.concat(left_out, "; ", 1, math.min(#left_out, MOST_NAMED)), more)
    )
  end
  return { sentences[1] and table.concat(sentences, " ") }
end

---@param placed tare.PlacedCase[]
---@param layout tare.SweepLayout
---@return tare.ChartOptions
local function panel_of(placed, layout)
  local values, is_numeric = values_of(placed, layout.along)
  local chart = { series = {}, x_label = layout.x_metric or layout.along, y_label = layout.y }
  chart.unit, chart.x_unit = layout.unit, unit_of(placed, layout.x_metric)
  local positions, ticks, left_out = {}, {}, {}
  for i, value in ipairs(values) do
    positions[value] = is_numeric and as_number(value) or i
    ticks[i] = positions[value]
  end
  if not layout.x_metric then
    chart.x_ticks, chart.categories = is_numeric and ticks or nil, not is_numeric and values or nil
  end
  for i, line in ipairs(split(placed, layout.by)) do
    table.sort(
      line,
      function(left, right) return positions[left.place[layout.along]] < positions[right.place[layout.along]] end
    )
    chart.series[i] = series_of(line, layout, chart, positions, left_out)
  end
  chart.notes = notes_of(chart, layout, left_out)
  return chart
end

---@param placed tare.PlacedCase[]
---@param names string[] their dimensions
---@param sweep tare.Sweep
---@param metrics string[] those of the run
---@return tare.SweepLayout
local function lay_out(placed, names, sweep, metrics)
  local by = sweep.by and options.names(sweep.by) or {}
  dimensions.require_known(by, names, "parameter", "chart")
  local layout = { along = sweep.x, y = sweep.y, by = by }
  if sweep.x and not dimensions.has(names, sweep.x) then
    dimensions.require_known(
      { sweep.x },
      table.move(names, 1, #names, #metrics + 1, { table.unpack(metrics) }),
      "parameter or metric",
      "chart"
    )
    layout.along, layout.x_metric = nil, sweep.x
  end
  if not layout.along then
    local _, varying = dimensions.beside(names, by, placed)
    layout.along = widest_parameter(placed, varying) or varying[#varying] or "method"
  end
  if dimensions.has(by, layout.along) then
    options.refuse(('the chart has "%s" as both x and by'):format(layout.along))
  end
  return layout
end

--- All panels share one scale, or a change between them could not be seen.
---@param extent number[] the least and the greatest value so far
---@param chart tare.ChartOptions
---@return number[] extent the same table
local function widen(extent, chart)
  for _, series in ipairs(chart.series) do
    for i in pairs(series.values) do
      extent[1], extent[2] =
        math.min(extent[1] or math.huge, series.low[i]), math.max(extent[2] or -math.huge, series.high[i])
    end
  end
  return extent
end

--- The panels of a sweep, for `chart.line`: one for each value of whatever varies and is neither `x` nor `by`.
---@param result tare.Result
---@param sweep tare.Sweep
---@return tare.ChartOptions[]
function M.charts(result, sweep)
  local measured, metrics = {}, dimensions.metrics(result.cases)
  for _, case in ipairs(result.cases) do
    if not case.search then table.insert(measured, case) end
  end
  local y = sweep.y or leading_metrics(measured)[1]
  dimensions.require_known({ y }, metrics, "metric", "chart")
  local located, names = dimensions.locate(result.cases, y, sweep.where)
  if not located[1] then options.refuse "no case is as the chart's `where` says" end
  local layout = lay_out(located, names, { x = sweep.x, y = y, by = sweep.by }, metrics)

  local placed = {}
  for _, item in ipairs(located) do
    if item.place[layout.along] then table.insert(placed, item) end
  end
  if not placed[1] then dimensions.require_known({ layout.along }, {}, "parameter", "chart") end
  local _, apart = dimensions.beside(names, { layout.along, table.unpack(layout.by) }, placed)
  if not sweep.by then
    layout.by, apart = apart, {}
  end
  local charts, extent = {}, {}
  layout.unit = unit_of(placed, y)
  for i, panel in ipairs(split(placed, apart)) do
    charts[i] = panel_of(panel, layout)
    charts[i].extent = widen(extent, charts[i])
    local subject = apart[1] and ": " .. dimensions.label(panel[1].place, apart) or ""
    charts[i].title = ("%s by %s%s"):format(y, charts[i].x_label, subject)
  end
  return charts
end

--- The sweeps that a run shows without being asked: each class's own metrics, along a numeric parameter that has 3 to
--- 200 values. One with more is only a numbering of the cases, and its chart would weigh megabytes.
---@param result tare.Result
---@return { class: string?, result: tare.Result, sweep: tare.Sweep }[]
function M.found(result)
  local classes, cases_of, found = {}, {}, {}
  for _, case in ipairs(result.cases) do
    local class = case.class or ""
    if not cases_of[class] then table.insert(classes, class) end
    cases_of[class] = cases_of[class] or {}
    table.insert(cases_of[class], case)
  end
  for _, class in ipairs(classes) do
    local part = { run = result.run, cases = cases_of[class] }
    for _, y in ipairs(leading_metrics(part.cases)) do
      local x, count = widest_parameter(dimensions.locate(part.cases, y))
      if count >= FEWEST_VALUES and count <= MOST_VALUES then
        table.insert(found, { class = class, result = part, sweep = { x = x, y = y } })
      end
    end
  end
  return found
end

return M
