--- The large charts of a run's page: curves against their golden runs, and sweeps.
local chart = require "tare.chart"
local options = require "tare.options"
local overview = require "tare.overview"
local sweep = require "tare.sweep"

local M = {}

local MOST_CHARTS, MOST_TRIALS, MOST_LINES = 24, 7, 16
local WIDTH, HEIGHT = 600, 240
local WIDE_RANGE = 30 -- A parameter that grows by this factor starts on logarithmic scales.

--- Each chart is drawn twice, and a box chooses between its scales without any script.
---@param page tare.HtmlPage
---@param charts tare.ChartOptions[]
local function add_charts(page, charts)
  page:add('<div class="drawn">')
  for i = 1, math.min(#charts, MOST_CHARTS) do
    local drawn, ticks = charts[i], charts[i].x_ticks
    local is_wide = ticks and ticks[1] > 0 and ticks[#ticks] >= WIDE_RANGE * ticks[1]
    page:add('<figure><label><input type="checkbox"' .. (is_wide and " checked" or "") .. "> log scale</label>")
    drawn.width, drawn.height = WIDTH, HEIGHT
    page:picture(chart.line(drawn))
    drawn.log = ticks and "xy" or "y"
    page:picture(chart.line(drawn))
    page:add("</figure>")
  end
  page:add("</div>")
  if #charts > MOST_CHARTS then page:add('<p class="dim">%s more are not drawn.</p>', #charts - MOST_CHARTS) end
end

--- The position of a trial's first value outside the band.
---@param sample tare.Sample
---@param golden tare.GoldenCurve
---@return integer?
local function first_outside(sample, golden)
  local position_of = {}
  for i = 1, #golden.steps do
    position_of[golden.steps[i]] = i
  end
  for i = 1, #sample.series do
    local value, at = sample.series[i], position_of[sample.steps[i]]
    if at and type(value) == "number" then
      if golden.low and value < golden.low[at] or golden.high and value > golden.high[at] then return i end
    end
  end
end

---@param case tare.Case
---@param name string
---@param run tare.Run
---@return tare.ChartOptions
local function golden_chart(case, name, run)
  local golden = case.golden[name]
  local band = {
    name = golden.against,
    x = golden.steps,
    values = golden.series,
    low = golden.low,
    high = golden.high,
    is_band = true,
  }
  local series, count, unit = { band }, 0, (case.metrics[name] or {}).unit
  for _, trial in ipairs(case.trials) do
    local sample = trial.samples[name]
    if sample and sample.steps then
      count, unit = count + 1, unit or sample.unit
      local bad = case.status ~= "ok" and first_outside(sample, golden)
      local line = { name = "trial " .. trial.number, x = sample.steps, values = sample.series }
      line.failed, line.labels = bad and { [bad] = true }, bad and { [bad] = ("step %g"):format(sample.steps[bad]) }
      table.insert(series, bad and 2 or #series + 1, line)
    end
  end
  local note = "The band is what the check allows."
  if count > MOST_TRIALS then note = note .. (" Of %d trials, %d are drawn."):format(count, MOST_TRIALS) end
  return {
    title = overview.name(case, run),
    x_label = "step",
    y_label = name,
    unit = unit,
    series = table.move(series, 1, MOST_TRIALS + 1, 1, {}),
    notes = { note, case.message },
  }
end

--- Those that failed come first.
---@param page tare.HtmlPage
---@param result tare.Result
function M.add_goldens(page, result)
  local failed, passed = {}, {}
  for _, case in ipairs(result.cases) do
    for _, name in ipairs(options.keys(case.golden or {})) do
      table.insert(case.status == "ok" and passed or failed, golden_chart(case, name, result.run))
    end
  end
  local charts = table.move(passed, 1, #passed, #failed + 1, failed)
  page:section("Golden curves", #charts, function() add_charts(page, charts) end)
end

--- Nobody asked for these, so one that cannot be drawn, or that has too many lines to read, is left to the tables.
---@param page tare.HtmlPage
---@param result tare.Result
function M.add_sweeps(page, result)
  local charts = {}
  for _, found in ipairs(sweep.found(result)) do
    local can_draw, panels = pcall(sweep.charts, found.result, found.sweep)
    if can_draw and #panels[1].series <= MOST_LINES then
      panels[1].title = (found.class ~= "" and found.class .. ": " or "") .. panels[1].title
      table.insert(charts, panels[1])
    end
  end
  page:section("Sweeps", #charts, function() add_charts(page, charts) end)
end

return M
