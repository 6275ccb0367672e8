--- Line, bar and distribution charts, as SVG. A value that is nil, null or not finite leaves a gap.
local axis = require "tare.chart.axis"
local frame = require "tare.chart.frame"
local fs = require "tare.fs"
local plotted = require "tare.chart.series"
local process = require "tare.process"
local stats = require "tare.stats"
local system = require "tare.system"
local units = require "tare.units"

local M = {}

---@class tare.ChartSeries
---@field name? string
---@field values number[]|tare.Series
---@field x? number[]|tare.Series this and the rest are for a line; by default 1, 2, 3
---@field low? number[] the ends of each point's whisker
---@field high? number[]
---@field is_band? boolean `low` and `high` are drawn as one area
---@field failed? table<integer, boolean> the points that are drawn as crosses
---@field labels? string[] written beside the points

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
---@field x_unit? string this and the rest are for a line chart
---@field extent? number[] values that the scale must also cover
---@field x_ticks? number[] rising
---@field log? "x"|"y"|"xy" the logarithmic axes. One that has a value of zero or less stays linear
---@field notes? string[] written under it

local MOST_DOTS = 300

--- `line(chart)` draws a line chart, with whiskers or a band, and crosses for the points that failed.
M.line = require "tare.chart.line"

--- Bars lie on their sides, so that long names stay readable, and always start at zero.
---@param chart tare.ChartOptions
---@return string svg
function M.bar(chart)
  local low, high = plotted.extent(chart, { "values" })
  local across = axis.new(
    math.min(low, 0),
    high > math.min(low, 0) and math.max(high, 0) or low < 0 and 0 or 1,
    { count = 5, unit = chart.unit }
  )
  local thickness = 16
  local row_height = #chart.series * thickness + 12
  local drawing = frame.new(chart, {
    legend = plotted.names(chart),
    across = across,
    rows = chart.categories or {},
    row_height = row_height,
    spare = 60,
  })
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
  local low, high = plotted.extent(chart, { "values" })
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

--- Converts a chart to PNG. It needs the program rsvg-convert.
---@param svg string
---@return string? png
---@return string? message
function M.png(svg)
  local done = process.run({ "rsvg-convert", "--zoom", "1.5" }, { input = svg, timeout = 60 })
  return done.ok and done.stdout or nil, done.message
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
    local png, problem = M.png(svg)
    content, path = png or svg, png and path or path:sub(1, -4) .. "svg"
    if not png and not has_told_of_png then
      system.message("tare: note: charts stay SVG, since PNG takes rsvg-convert: " .. problem)
    end
    has_told_of_png = has_told_of_png or not png
  end
  local ok, problem = fs.write(path, content)
  return ok and path, problem
end

return M
