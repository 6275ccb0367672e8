--- A sweep as a picture: SVG, or PNG if the output's name says so.
local chart = require "tare.chart"
local dimensions = require "tare.dimensions"
local options = require "tare.options"
local sweep = require "tare.sweep"

local MOST_PANELS = 40
local OTHER_PICTURES = { jpg = true, jpeg = true, gif = true, webp = true, pdf = true }
local BUILT_IN = { "wall_time", "user_time", "system_time", "peak_memory" }

---@param value any
---@param key string
local function check_log(value, key)
  if type(value) ~= "boolean" and value ~= "x" and value ~= "y" and value ~= "xy" then
    options.refuse("`log` must be x, y, xy, true or false", nil, key)
  end
end

---@type tare.Reporter
local M = {
  ignores_series = true,
  options = { x = "string", y = "string", by = "string|table", where = "table", log = check_log, title = "any" },
}

--- `y` waits for the result, since any command may report a metric that its recipe does not declare.
function M.check(given, _, known)
  local ending = tostring(given.output):lower():match "%.(%a+)$"
  if OTHER_PICTURES[ending] then options.refuse(("a chart is SVG or PNG, and cannot be .%s"):format(ending)) end
  if not known or known.has_more then return end
  local params = table.move(known.params, 1, #known.params, #dimensions.FIELDS + 1, { table.unpack(dimensions.FIELDS) })
  dimensions.require_known(options.names(given.by or {}), params, "parameter", "chart", "by")
  local all = table.move(known.metrics, 1, #known.metrics, #params + 1, params)
  table.move(BUILT_IN, 1, #BUILT_IN, #all + 1, all)
  dimensions.require_known({ given.x }, all, "parameter or metric", "chart", "x")
end

function M.report(result, ctx)
  local given, panels = ctx.options, {}
  local charts = sweep.charts(result, given)
  if #charts > MOST_PANELS then
    options.refuse(
      ("the chart would have %d panels, and %d is the most"):format(#charts, MOST_PANELS),
      "narrow it with `where`"
    )
  end
  for i, drawn in ipairs(charts) do
    drawn.log = given.log == true and "xy" or given.log or nil
    if given.title then drawn.title = tostring(given.title) .. (drawn.title:match(": .*") or "") end
    panels[i] = chart.line(drawn)
  end
  local svg = panels[2] and chart.stack(panels) or panels[1]
  if not (ctx.output or ""):lower():find("%.png$") then return ctx:write(svg) end
  local png, problem = chart.png(svg)
  ctx:write(png or options.refuse("PNG takes rsvg-convert: " .. problem, "install it, or name an SVG file"))
end

return M
