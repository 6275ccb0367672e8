--- What each case shows when its row is opened: its notes, its log, and the figures for its charts.
local axis = require "tare.chart.axis"
local exports = require "tare.exports"
local json = require "tare.json"
local options = require "tare.options"
local overview = require "tare.overview"
local text = require "tare.text"
local thin = require "tare.chart.thin"
local units = require "tare.units"

local M = {}

local MOST_SERIES, FEWEST_POINTS, MOST_POINTS, PAGE_POINTS = 8, 600, 5000, 100000

--- A case with what the page calls it.
---@class tare.HtmlSubject
---@field case tare.Case
---@field name string
---@field side? string
---@field family string the same for all the sides of a comparison
---@field last_attempts table<integer, integer> by trial number

---@param values number[]
---@param steps? number[]
---@param most integer
---@return { x: number[]?, y: number[] }
local function points(values, steps, most)
  if #values <= most and not steps then return { y = values } end
  local x, y, kept = {}, {}, #values > most and thin(values, most)
  for i = 1, #(kept or values) do
    local position = kept and kept[i] or i
    local step = steps and steps[position] or position
    if axis.is_known(step) then
      x[#x + 1], y[#y + 1] = step, axis.is_known(values[position]) and values[position]
    end
  end
  return { x = x, y = y }
end

--- A trial that failed keeps its place, without a value.
---@param subject tare.HtmlSubject
---@param name string
---@param most integer
---@return { x: number[]?, y: number[] }
local function trial_points(subject, name, most)
  local numbers, values, is_dense = {}, {}, true
  for _, trial in ipairs(subject.case.trials) do
    if trial.attempt >= (subject.last_attempts[trial.number] or 0) then
      local sample = trial.status == "ok" and trial.samples[name] or {}
      table.insert(numbers, trial.number)
      table.insert(values, not sample.unit and sample.value or 0 / 0)
      is_dense = is_dense and trial.number == #numbers and axis.is_known(values[#values])
    end
  end
  return points(values, not is_dense and numbers or nil, most)
end

---@param subject tare.HtmlSubject
---@param name string
---@param metric tare.Metric
---@param most integer
---@return table metric a Metric, as details.js describes it
local function describe_metric(subject, name, metric, most)
  local series, series_count = {}, 0
  for _, trial in ipairs(subject.case.trials) do
    local sample = trial.samples[name]
    if sample and sample.series and #sample.series > 1 then
      series_count = series_count + 1
      if series_count <= MOST_SERIES then
        series[series_count] = points(sample.series, sample.steps, most)
        series[series_count].name = "trial " .. trial.number .. (trial.status == "ok" and "" or ", " .. trial.status)
      end
    end
  end
  local unit, factor = axis.fitting_unit(math.abs(metric.median or metric.mean or 1), metric.unit)
  local base = exports.steady_unit(metric.unit)
  return {
    name = text.printable(name),
    figure = text.printable(overview.figure(metric)),
    unit = unit and text.printable(unit),
    factor = factor,
    base = base and text.printable(base),
    toBase = units.convert(1, metric.unit, base) or 1,
    median = metric.median,
    trials = trial_points(subject, name, FEWEST_POINTS),
    series = series[1] and series,
    seriesCount = series[1] and series_count,
  }
end

--- Sides differ in their variant, their method or one parameter, so those are left out. So is the order of parameters.
---@param case tare.Case
---@param parent tare.Case
---@return string
local function family_key(case, parent)
  local by, params = (case.compare or {}).by, {}
  for _, name in ipairs(options.keys(case.params)) do
    if name ~= by then table.insert(params, { name, case.params[name] }) end
  end
  local method = by == "method" and case.method:sub(#parent.method + 1) or case.method
  return json.encode { case.class or "", method, params, case.device or "" }
end

---@param result tare.Result
---@param side? string of a stored run in a comparison
---@param subjects tare.HtmlSubject[] gains the result's cases
local function add_subjects(result, side, subjects)
  local parent, last_attempts = result.cases[1], {}
  for _, case in ipairs(result.cases) do
    if not case.parent then
      parent, last_attempts = case, {}
      for _, trial in ipairs(case.trials) do
        last_attempts[trial.number] = trial.attempt
      end
    end
    local own_side, name = case.pairing and case.pairing.side or case.variant, overview.name(case, result.run)
    table.insert(subjects, {
      case = case,
      name = side and ("%s (%s)"):format(name, side) or name,
      side = side and own_side and side .. ", " .. own_side or side or own_side,
      family = (side or own_side) and family_key(case, parent) or name,
      last_attempts = last_attempts,
    })
  end
end

--- The control's cases come after the run's own, where the control is another run.
---@param result tare.Result
---@param ctx tare.ReportContext
---@return tare.HtmlSubject[]
local function list_subjects(result, ctx)
  local subjects = {}
  for _, found in ipairs(result.comparisons) do
    if found.control_run then
      local control = ctx:run(found.control_run)
      add_subjects(result, found.treatment, subjects)
      if control then add_subjects(control, found.control, subjects) end
      return subjects
    end
  end
  add_subjects(result, nil, subjects)
  return subjects
end

--- A zoom needs more points than a glance, and a page with few series has room for them.
---@param subjects tare.HtmlSubject[]
---@return integer
local function points_per_series(subjects)
  local count = 1
  for _, subject in ipairs(subjects) do
    for i = 1, math.min(#subject.case.trials, MOST_SERIES) do
      for _, sample in pairs(subject.case.trials[i].samples) do
        if sample.series and #sample.series > FEWEST_POINTS then count = count + 1 end
      end
    end
  end
  return math.max(FEWEST_POINTS, math.min(MOST_POINTS, PAGE_POINTS // count))
end

---@param case tare.Case
---@return table<string, string>
local function facets_of(case)
  local facets = { class = case.class, variant = case.variant, device = case.device, status = case.status }
  for name, value in pairs(case.params) do
    facets[facets[name] and name .. " (parameter)" or name] = value
  end
  return facets
end

--- Gives the page a detail for each case, in their order.
---@param page tare.HtmlPage
---@param result tare.Result
---@param ctx tare.ReportContext
function M.add(page, result, ctx)
  local subjects, families, has_log = list_subjects(result, ctx), {}, {}
  for i, subject in ipairs(subjects) do
    local family = families[subject.family] or {}
    table.insert(family, i > #result.cases and 1 or #family + 1, i)
    families[subject.family] = family
  end
  for _, case in ipairs(overview.failures(result)) do
    has_log[case] = case.log ~= nil
  end
  local most = points_per_series(subjects)
  for _, subject in ipairs(subjects) do
    local case, family = subject.case, families[subject.family]
    local metrics, notes = {}, { case.message and text.printable(case.message) }
    for name, metric in pairs(case.metrics) do
      table.insert(metrics, describe_metric(subject, name, metric, most))
    end
    for _, warning in ipairs(case.warnings) do
      table.insert(notes, text.printable("warning: " .. warning))
    end
    page:detail({
      name = text.printable(subject.name),
      side = subject.side and text.printable(subject.side),
      family = family[2] and family,
      metrics = metrics,
      notes = notes[1] and notes,
      log = has_log[case] and overview.log_end(case.log, ctx.options.log_lines or 10) or nil,
    }, facets_of(case))
  end
end

return M
