--- Chooses the points that stand for a long series.
local axis = require "tare.chart.axis"

--- The positions of at most `most` values, in order: the ends, and the least and greatest of each stretch between.
---@param values number[]
---@param most integer 4 or more
---@return integer[]
return function(values, most)
  local count, kept = #values, {}
  local stride = count <= most and 1 or math.ceil(count / (most // 2 - 1))
  ---@param position? integer
  local function keep(position)
    if axis.is_known(values[position]) and position ~= kept[#kept] then kept[#kept + 1] = position end
  end
  keep(1)
  for start = 1, count, stride do
    local least, greatest, low, high = math.huge, -math.huge, start, start
    for i = start, math.min(start + stride - 1, count) do
      local value = values[i]
      if axis.is_known(value) then
        if value < least then
          least, low = value, i
        end
        if value > greatest then
          greatest, high = value, i
        end
      end
    end
    keep(math.min(low, high))
    keep(math.max(low, high))
  end
  keep(count)
  return kept
end
