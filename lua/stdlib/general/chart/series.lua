--- What all kinds of chart need to know of their series.
local axis = require "tare.chart.axis"

local M = {}

--- The last place that holds anything, past any nil.
---@param values number[]|tare.Series
---@return integer
function M.length(values)
  if type(values) ~= "table" then return #values end
  local last = 0
  for index in pairs(values) do
    last = math.max(last, index)
  end
  return last
end

--- A point's figure in one field. Without `x`, points count from 1.
---@param series tare.ChartSeries
---@param field string
---@param index integer
---@return number? figure nil unless it is finite
function M.at(series, field, index)
  if not series[field] then return field == "x" and index or nil end
  local value = series[field][index]
  return axis.is_known(value) and value or nil
end

---@param chart tare.ChartOptions
---@param fields string[]
---@return number low, number high
function M.extent(chart, fields)
  local low, high = math.huge, -math.huge
  for _, series in ipairs(chart.series) do
    for _, field in ipairs(fields) do
      for i = 1, (series[field] or field == "x") and M.length(series.values) or 0 do
        local value = M.at(series, field, i)
        if value then
          low, high = math.min(low, value), math.max(high, value)
        end
      end
    end
  end
  return low, high
end

---@param chart tare.ChartOptions
---@return string[]
function M.names(chart)
  local all = {}
  for i, series in ipairs(chart.series) do
    all[i] = series.name or #chart.series > 1 and "series " .. i or nil
  end
  return all
end

return M
