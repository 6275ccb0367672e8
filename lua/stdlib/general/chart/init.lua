--- Line, bar and distribution charts, as SVG. A value that is nil, null or not finite leaves a gap.
local axis = require "tare.chart.axis"
local frame = require "tare.chart.frame"
local fs = require "tare.fs"
local process = require "tare.process"
local stats = require "tare.stats"
local system = require "tare.system"
local units = require "tare.units"

local M = {}

---@class tare.ChartSeries
---@field name? string
---@field values number[]|tare.Series
---@field x? number[]|tare.Series for a line; by default 1, 2, 3

---@class tare.ChartOptions
---@field series tare.ChartSeries[]
---@field categories? string[] what each series' first, second... value is of
---@field from? number where a line chart's scale starts, unless a value is lower
---@field unit? string of the values
---@field title? string
---@field x_label? string
---@field y_label? string
---@field width? integer pixels
---@field height? integer of a line chart's plot

local MOST_MARKERS, MOST_DOTS = 120, 300

--- The last place that holds anything, past any nil.
---@param values number[]|tare.Series
---@return integer
local function length(values)
  if type(values) ~= "table" then return #values end
  local last = 0
  for index in pairs(values) do
    last = math.max(last, index)
  end
  return last
end

---@param chart tare.ChartOptions
---@param field "values"|"x"
---@return number low, number high
local function extent(chart, field)
  local low, high = math.huge, -math.huge
  for _, series in ipairs(chart.series) do
    for i = 1, length(series.values) do
      local value = series[field] and series[field][i] or field == "x" and not series.x and i or (0 / 0)
      if axis.is_known(value) then
        low, high = math.min(low, value), math.max(high, value)
      end
    end
  end
  return low, high
end

---@param chart tare.ChartOptions
---@return string[]
local function names(chart)
  local all = {}
  for i, series in ipairs(chart.series) do
    all[i] = series.name or #chart.series > 1 and "series " .. i or nil
  end
  return all
end

--- The points in unbroken stretches. Of those that share a column of pixels, only the ends and extremes are kept.
---@param series tare.ChartSeries
---@param place fun(x: number, y: number): number, number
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
  for i = 1, length(series.values) do
    local x, value = series.x and series.x[i] or not series.x and i, series.values[i]
    local point = axis.is_known(x) and axis.is_known(value) and {
      place(x --[[@as number]], value),
    }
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

---@param chart tare.ChartOptions
---@return string svg
function M.line(chart)
  local first, last = extent(chart, "x")
  local low, high = extent(chart, "values")
  local across = axis.new(
    first,
    last,
    { count = 7, whole = first % 1 == 0 and last % 1 == 0 and (last - first > 1 or not (chart.series[1] or {}).x) }
  )
  if chart.categories then across = axis.of_names(chart.categories) end
  local side = axis.new(math.min(low, chart.from or low), high, { count = 5, unit = chart.unit })
  local drawing = frame.new(chart, { legend = names(chart), across = across, side = side })
  for index, series in ipairs(chart.series) do
    local colour = frame.colour(index)
    for _, points in ipairs(stretches(series, function(x, y) return drawing:x(across, x), drawing:y(side, y) end)) do
      local path = {}
      for i, point in ipairs(points) do
        path[i] = ("%.1f %.1f"):format(point[1], point[2])
        if #points == 1 or #series.values <= MOST_MARKERS then
          drawing:add('<circle cx="%.1f" cy="%.1f" r="3" fill="%s"/>', point[1], point[2], colour)
        end
      end
      local style = 'fill="none" stroke="%s" stroke-width="1.8" stroke-linejoin="round" stroke-dasharray="%s"'
      drawing:add('<path d="M%s" ' .. style .. "/>", table.concat(path, "L"), colour, frame.dashes(index))
    end
  end
  return drawing:svg(chart.title)
end

--- Bars lie on their sides, so that long names stay readable, and always start at zero.
---@param chart tare.ChartOptions
---@return string svg
function M.bar(chart)
  local low, high = extent(chart, "values")
  local across = axis.new(
    math.min(low, 0),
    high > math.min(low, 0) and math.max(high, 0) or low < 0 and 0 or 1,
    { count = 5, unit = chart.unit }
  )
  local thickness = 16
  local row_height = #chart.series * thickness + 12
  local drawing = frame.new(
    chart,
    { legend = names(chart), across = across, rows = chart.categories or {}, row_height = row_height, spare = 60 }
  )
  local zero = drawing:x(across, 0)
  for index, series in ipairs(chart.series) do
    for row = 1, #(chart.categories or {}) do
      local value, y = series.values[row], drawing.top + (row - 1) * row_height + 6 + (index - 1) * thickness
      local x = axis.is_known(value) and drawing:x(across, value) or zero
      if x ~= zero then
        drawing:add(
          '<rect x="%.1f" y="%.1f" width="%.1f" height="%d" fill="%s"/>',
          math.min(x, zero),
          y,
          math.abs(x - zero),
          thickness - 2,
          frame.colour(index)
        )
      end
      drawing:text(
        math.max(x, zero) + 5,
        y + thickness / 2 - 1,
        "start",
        axis.is_known(value) and units.format(value, chart.unit) or "no value"
      )
    end
  end
  return drawing:svg(chart.title)
end

--- For each series: its quartiles as a box, its median, its range, and the values themselves.
---@param chart tare.ChartOptions
---@return string svg
function M.distribution(chart)
  local low, high = extent(chart, "values")
  local across, rows, row_height = axis.new(low, high, { count = 6, unit = chart.unit }), {}, 44
  for i, series in ipairs(chart.series) do
    rows[i] = series.name or ""
  end
  local drawing = frame.new(chart, { legend = {}, across = across, rows = rows, row_height = row_height })
  for index, series in ipairs(chart.series) do
    local summary, y, colour =
      stats.summary(series.values), drawing.top + (index - 0.5) * row_height, frame.colour(index)
    if summary.n == 0 then
      drawing:text(drawing.left + 5, y, "start", "no value")
    else
      local from, to, median =
        drawing:x(across, summary.p25), drawing:x(across, summary.p75), drawing:x(across, summary.median)
      drawing:line(drawing:x(across, summary.min), y, drawing:x(across, summary.max), y, colour)
      drawing:add(
        '<rect x="%.1f" y="%.1f" width="%.1f" height="28" fill="%s" fill-opacity="0.15" stroke="%s"/>',
        from,
        y - 14,
        to - from,
        colour,
        colour
      )
      for i = 1, summary.n, summary.n // MOST_DOTS + 1 do
        local scatter = (i * 0.618034 % 1 - 0.5) * 20 -- by the golden ratio, so that neighbours lie apart
        drawing:add(
          '<circle cx="%.1f" cy="%.1f" r="2.2" fill="%s" fill-opacity="0.6"/>',
          drawing:x(across, summary.values[i]),
          y + scatter,
          colour
        )
      end
      drawing:add('<path d="M%.1f %.1fv32" stroke="#222222" stroke-width="2"/>', median, y - 16)
    end
  end
  return drawing:svg(chart.title)
end

--- Several charts as one, from top to bottom.
---@param panels string[] SVG, as the functions above make it
---@return string svg
function M.stack(panels)
  local parts, width, height = {}, 0, 0
  for i, panel in ipairs(panels) do
    local own_width, own_height = panel:match('width="(%d+)" height="(%d+)"')
    parts[i] = ('<g transform="translate(0 %d)">\n%s</g>\n'):format(height, panel)
    width, height = math.max(width, tonumber(own_width)), height + tonumber(own_height)
  end
  local head = '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d">\n'
  return head:format(width, height, width, height) .. table.concat(parts) .. "</svg>\n"
end

local has_told_of_png = false

--- Writes a chart. For a path that ends in .png that takes rsvg-convert; without it, the SVG is written beside.
---@param path string
---@param svg string
---@return string? path of what was written
---@return string? message
function M.save(path, svg)
  local content = svg
  if path:find("%.png$") then
    local done = process.run({ "rsvg-convert", "--zoom", "1.5" }, { input = svg, timeout = 60 })
    content, path = done.ok and done.stdout or svg, done.ok and path or path:sub(1, -4) .. "svg"
    if not done.ok and not has_told_of_png then
      system.message("tare: note: charts stay SVG, since PNG takes rsvg-convert: " .. done.message)
    end
    has_told_of_png = has_told_of_png or not done.ok
  end
  local ok, problem = fs.write(path, content)
  return ok and path, problem
end

return M
