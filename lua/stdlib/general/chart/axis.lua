--- An axis: round ticks in a fitting unit, and the place of a value along it.
local units = require "tare.units"

local M = {}

---@class tare.Axis
---@field low number
---@field high number
---@field ticks { value: number, label: string }[]
---@field unit? string that of the labels

---@param value any
---@return boolean
function M.is_known(value) return type(value) == "number" and math.abs(value) < math.huge end

--- The unit in which the largest value reads well, and what to multiply by to get there.
---@param size number
---@param unit? string
---@return string?, number
function M.fitting_unit(size, unit)
  local shown = unit and units.format(size, unit):match("^%S+ (.+)$")
  local factor = shown and units.convert(1, unit, shown)
  if factor then return shown, factor end
  return unit, 1
end

---@param value number
---@param step number
---@param size number the largest on the axis
---@return string
local function label(value, step, size)
  if value == 0 then return "0" end
  if size >= 1e15 or size < 1e-4 then return ("%.6g"):format(value) end
  local thousands = step >= 1000 and size >= 1e4 and math.floor(math.log(size, 10) / 3) or 0
  local decimals = math.max(0, math.min(15, -math.floor(math.log(step / 1000 ^ thousands, 10) + 1e-9)))
  return ("%." .. decimals .. "f%s"):format(value / 1000 ^ thousands, ({ [0] = "", "k", "M", "G", "T" })[thousands])
end

---@param low number
---@param high number
---@param given { unit: string?, count: integer, whole: boolean? } about `count` ticks; `whole` keeps them integers
---@return tare.Axis
function M.new(low, high, given)
  if low > high then
    low, high = 0, 1
  end
  local unit, factor = M.fitting_unit(math.max(math.abs(low), math.abs(high)), given.unit)
  low, high = low * factor, high * factor
  if high - low <= 1e-9 * math.abs(high) then
    local margin = (given.whole or high == 0) and 1 or math.abs(high) / 20
    low, high = low - margin, high + margin
  end
  local rough = (high / given.count - low / given.count)
  local step = 10 ^ math.floor(math.log(rough, 10))
  step = step * (rough / step > 7 and 10 or rough / step > 3.2 and 5 or rough / step > 1.4 and 2 or 1)
  step = given.whole and math.max(step, 1) or step
  local first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
  local ticks, size = {}, math.max(math.abs(first), math.abs(last)) * step
  for count = first, last do
    ticks[#ticks + 1] = { value = count * step / factor, label = label(count * step, step, size) }
  end
  return { low = ticks[1].value, high = ticks[#ticks].value, ticks = ticks, unit = unit }
end

--- An axis on which 1, 2, 3 have names.
---@param names string[]
---@return tare.Axis
function M.of_names(names)
  local ticks = {}
  for value = 1, #names, #names // 13 + 1 do
    ticks[#ticks + 1] = { value = value, label = names[value] }
  end
  return { low = 0.5, high = #names + 0.5, ticks = ticks }
end

--- Where a value lies, from 0 to 1.
---@param axis tare.Axis
---@param value number
---@return number
function M.share(axis, value) return (value - axis.low) / (axis.high - axis.low) end

return M
