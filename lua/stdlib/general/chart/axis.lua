--- An axis: round ticks in a fitting unit, and the place of a value along it.
local units = require "tare.units"

local M = {}

---@class tare.Axis
---@field low number
---@field high number
---@field ticks { value: number, label: string }[]
---@field unit? string that of the labels
---@field is_log? boolean

--- Whether a value is a finite number.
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

--- A linear axis that covers a range.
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

--- A logarithmic axis over positive values, with ticks at powers of ten, and at 2 and 5 where those are few.
---@param low number
---@param high number
---@param given { unit: string?, count: integer, whole: boolean? }
---@return tare.Axis
function M.log(low, high, given)
  if high < 4 * low then
    local narrow = M.new(low, high, given)
    narrow.is_log = narrow.low > 0
    if narrow.is_log or low > high then return narrow end
  end
  local unit, factor = M.fitting_unit(math.sqrt(low) * math.sqrt(high), given.unit)
  local first, last = math.floor(math.log(low * factor, 10)), math.ceil(math.log(high * factor, 10))
  local stride, ticks = (last - first) // 8 + 1, {}
  for power = first, last + stride - 1, stride do
    for _, digit in ipairs(last - first > 3 and { 1 } or { 1, 2, 5 }) do
      local value = digit * 10 ^ power
      if value / factor <= low then ticks = {} end
      if not ticks[1] or ticks[#ticks].value < high then
        table.insert(ticks, { value = value / factor, label = label(value, value, value) })
      end
    end
  end
  return { low = ticks[1].value, high = ticks[#ticks].value, ticks = ticks, unit = unit, is_log = true }
end

--- An axis with a tick at each of these values. One that would touch the last label goes without its own.
---@param values number[] rising
---@param given { is_log: boolean?, letters: number } how many letters fit along it
---@return tare.Axis
function M.of_values(values, given)
  local low, high = values[1], values[#values]
  local margin = given.is_log and math.max(high / low, 2) ^ 0.04 or (high > low and high - low or 1) * 0.04
  local made = { low = low - margin, high = high + margin, ticks = {}, is_log = given.is_log }
  if given.is_log then
    made.low, made.high = low / margin, high * margin
  end
  local taken = -math.huge
  for i, value in ipairs(values) do
    local written, middle = units.exact(value), M.share(made, value) * given.letters
    local fits = middle - #written / 2 >= taken
    if fits then taken = middle + #written / 2 + 1 end
    made.ticks[i] = { value = value, label = fits and written or "" }
  end
  return made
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
function M.share(axis, value)
  if axis.is_log then return math.log(value / axis.low) / math.log(axis.high / axis.low) end
  return (value - axis.low) / (axis.high - axis.low)
end

return M
