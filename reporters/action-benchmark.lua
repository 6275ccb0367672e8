--- github-action-benchmark's custom JSON. The action gives a whole file one direction, so a file has only one.
local exports = require "tare.exports"
local formats = require "tare.formats"
local json = require "tare.json"
local options = require "tare.options"
local system = require "tare.system"
local units = require "tare.units"

---@type tare.Reporter
local M = { ignores_series = true, options = { metrics = "string|table", better = "string" } }

function M.report(result, ctx)
  local better = ctx.options.better or "lower"
  if better ~= "lower" and better ~= "higher" then options.refuse 'the option "better" must be lower or higher' end
  local rows, unique, left_out = {}, exports.namer(), {}
  for _, exported in ipairs(exports.cases(result, ctx.options.metrics)) do
    for _, figure in ipairs(exported.figures) do
      local metric = figure.metric
      local direction = metric.better or formats.direction(metric.unit) or ctx.options.metrics and better
      local unit = exports.steady_unit(metric.unit)
      if direction == better then
        rows[#rows + 1] = json.object({
          name = unique(exported.name .. ": " .. figure.name),
          unit = unit or "",
          value = units.convert(figure.value, metric.unit, unit),
          range = metric.stddev and ("± %.4g"):format(units.convert(metric.stddev, metric.unit, unit)),
        }, { "name", "unit", "value" })
      elseif not (direction and ctx.options.better) then -- who names a direction knows of the other
        left_out[figure.name] = true
      end
    end
  end
  if next(left_out) then
    local warning =
      "tare: warning: action-benchmark leaves out what may not be better when %s: %s; see `better` and `metrics`"
    system.message(warning:format(better, table.concat(options.keys(left_out), ", ")))
  end
  ctx:write(json.encode(rows, 2), "\n")
end

return M
