--- The line chart, with whiskers or a band, and crosses for the points that failed.
local axis = require "tare.chart.axis"
local frame = require "tare.chart.frame"
local plotted = require "tare.chart.series"

--- Gives the pixel of a point.
---@alias tare.ChartPlacer fun(x: number, y: number): number, number

local MOST_MARKERS = 120
local PIXELS_A_LETTER = 8.5
local FAILED_COLOUR = "#C22F2F"

--- The points in unbroken stretches. Of those that share a column of pixels, only the ends and extremes are kept.
---@param series tare.ChartSeries
---@param place tare.ChartPlacer
---@return number[][][]
local function stretches(series, place)
  local all, column = {}, {}
  local points ---@type number[][]?
  local function close_column()
    if not points then return end
    for _, point in ipairs { column.first, column.low, column.high, column.last } do
      if point ~= points[#points] then table.insert(points, point) end
    end
    column = {}
  end
  for i = 1, plotted.length(series.values) do
    local x, value = plotted.at(series, "x", i), plotted.at(series, "values", i)
    local point = x and value and { place(x, value) }
    if column.first and not (point and point[1] // 1 == column.first[1] // 1) then close_column() end
    if point and not points then all[#all + 1] = {} end
    points = point and all[#all] or nil
    if point then
      column.first, column.last = column.first or point, point
      column.low = column.low and column.low[2] <= point[2] and column.low or point
      column.high = column.high and column.high[2] >= point[2] and column.high or point
    end
  end
  if column.first then close_column() end
  return all
end

---@param points number[][]
---@return string
local function path_through(points)
  local parts = {}
  for i, point in ipairs(points) do
    parts[i] = ("%.1f %.1f"):format(point[1], point[2])
  end
  return table.concat(parts, "L")
end

---@param drawing tare.ChartFrame
---@param series tare.ChartSeries
---@param index integer
---@param place tare.ChartPlacer
local function draw_line(drawing, series, index, place)
  local colour = frame.colour(index)
  for _, points in ipairs(stretches(series, place)) do
    for _, point in ipairs((#points == 1 or #series.values <= MOST_MARKERS) and points or {}) do
      drawing:add('<circle cx="%.1f" cy="%.1f" r="3" fill="%s"/>', point[1], point[2], colour)
    end
    local style = 'fill="none" stroke="%s" stroke-width="1.8" stroke-linejoin="round" stroke-dasharray="%s"'
    drawing:add('<path d="M%s" ' .. style .. "/>", path_through(points), colour, frame.dashes(index))
  end
end

--- A band that lacks one end reaches to the chart's edge on that side.
---@param drawing tare.ChartFrame
---@param series tare.ChartSeries
---@param colour string
---@param place tare.ChartPlacer
local function draw_band(drawing, series, colour, place)
  local upper = stretches({ x = series.x, values = series.high or series.values }, place)[1] or {}
  local lower = stretches({ x = series.x, values = series.low or series.values }, place)[1] or {}
  local outline = {}
  for _, point in ipairs(upper) do
    table.insert(outline, { point[1], series.high and point[2] or drawing.top })
  end
  for i = #lower, 1, -1 do
    table.insert(outline, { lower[i][1], series.low and lower[i][2] or drawing.bottom })
  end
  if outline[1] then drawing:add('<path d="M%sZ" fill="%s" fill-opacity="0.2"/>', path_through(outline), colour) end
end

--- The whisker, cross and label of one point, as far as it has them.
---@param drawing tare.ChartFrame
---@param series tare.ChartSeries
---@param i integer
---@param colour string
---@param place tare.ChartPlacer
local function draw_marks(drawing, series, i, colour, place)
  local across, value = plotted.at(series, "x", i), plotted.at(series, "values", i)
  if not (across and value) then return end
  local x, y = place(across, value)
  local low, high = plotted.at(series, "low", i), plotted.at(series, "high", i)
  if low and high and high > low and not series.is_band then
    local bottom, top = select(2, place(across, low)), select(2, place(across, high))
    drawing:add('<path d="M%.1f %.1fh8m-4 0V%.1fm-4 0h8" fill="none" stroke="%s"/>', x - 4, bottom, top, colour)
  end
  if series.failed and series.failed[i] then
    drawing:add('<path d="M%.1f %.1fl12 12m0-12l-12 12" stroke="%s" stroke-width="2.5"/>', x - 6, y - 6, FAILED_COLOUR)
  end
  if series.labels and series.labels[i] then drawing:text(x + 7, y - 10, "start", frame.short(series.labels[i])) end
end

---@param chart tare.ChartOptions
---@return tare.Axis
local function axis_across(chart)
  if chart.categories then return axis.of_names(chart.categories) end
  local first, last = plotted.extent(chart, { "x" })
  local is_log = (chart.log or ""):find("x") ~= nil and (chart.x_ticks and chart.x_ticks[1] or first) > 0
  if chart.x_ticks then
    return axis.of_values(chart.x_ticks, { is_log = is_log, letters = (chart.width or 720) / PIXELS_A_LETTER })
  end
  if is_log then return axis.log(first, last, { count = 7, unit = chart.x_unit }) end
  local is_whole = first % 1 == 0 and last % 1 == 0 and (last - first > 1 or not (chart.series[1] or {}).x)
  return axis.new(first, last, { count = 7, whole = is_whole and not chart.x_unit, unit = chart.x_unit })
end

---@param chart tare.ChartOptions
---@return tare.Axis
local function axis_up(chart)
  local low, high = plotted.extent(chart, { "values", "low", "high" })
  for _, value in ipairs(chart.extent or {}) do
    low, high = math.min(low, value), math.max(high, value)
  end
  if (chart.log or ""):find("y") and low > 0 then return axis.log(low, high, { count = 5, unit = chart.unit }) end
  return axis.new(math.min(low, chart.from or low), high, { count = 5, unit = chart.unit })
end

---@param chart tare.ChartOptions
---@return string svg
return function(chart)
  local across, side = axis_across(chart), axis_up(chart)
  local drawing = frame.new(chart, { legend = plotted.names(chart), across = across, side = side })
  ---@type tare.ChartPlacer
  local function place(x, y) return drawing:x(across, x), drawing:y(side, y) end
  for index, series in ipairs(chart.series) do
    if series.is_band then draw_band(drawing, series, frame.colour(index), place) end
    draw_line(drawing, series, index, place)
    for i = 1, (series.low or series.failed or series.labels) and plotted.length(series.values) or 0 do
      draw_marks(drawing, series, i, frame.colour(index), place)
    end
  end
  drawing:notes(chart.notes)
  for name, scale in pairs { x = across, y = side } do
    if (chart.log or ""):find(name) and not scale.is_log and not (name == "x" and chart.categories) then
      drawing:notes { ("The %s axis stays linear, since it has a value of zero or less."):format(name) }
    end
  end
  return drawing:svg(chart.title)
end
