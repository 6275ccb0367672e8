--- The Bencher Metric Format. It has no units: a measure's name implies one.
local exports = require "tare.exports"
local json = require "tare.json"
local units = require "tare.units"

---@type tare.Reporter
local M = { ignores_series = true, options = { metrics = "string|table" } }

local LONGEST_NAME = 1024

--- A name that is too long keeps its start and gains a hash, which tells it from others in every run.
---@param name string
---@return string
local function shortened(name)
  if #name <= LONGEST_NAME then return name end
  local hash = 0
  for i = 1, #name do
    hash = (hash ~ name:byte(i)) * 0x100000001b3
  end
  return ("%s~%016x"):format(name:sub(1, utf8.offset(name, 0, LONGEST_NAME - 16) - 1), hash)
end

function M.report(result, ctx)
  local benchmarks = json.object()
  for _, exported in ipairs(exports.cases(result, ctx.options.metrics)) do
    local measures = {}
    for _, figure in ipairs(exported.figures) do
      local metric = figure.metric
      local unit = figure.name == "build-time" and "s" or exports.steady_unit(metric.unit)
      local function converted(value) return value and units.convert(value, metric.unit, unit) or value end
      local is_latency = figure.name == "wall_time" and unit == "ns" and not exported.case.metrics.latency
      local has_range = metric.min and metric.max and metric.min < metric.max
      measures[is_latency and "latency" or figure.name] = {
        value = converted(figure.value),
        lower_value = has_range and converted(metric.min) or nil,
        upper_value = has_range and converted(metric.max) or nil,
      }
    end
    if next(measures) then benchmarks[shortened(exported.name)] = measures end
  end
  ctx:write(json.encode(benchmarks, 2), "\n")
end

return M
