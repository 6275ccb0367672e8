--- Comparisons as a table with a forest plot, the worst first.
local tables = require "tare.table"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local M = {}

local RANKS = { worse = 1, suspect = 2, better = 3, inconclusive = 4, same = 5 }
local REACHES = { 1.02, 1.05, 1.1, 1.25, 1.5, 2, 4, 8 } -- past the last, one outlier would flatten the rest

--- How far a ratio is from 1, alike for a doubling and a halving.
---@param ratio? number
---@return number
local function distance(ratio) return ratio and ratio > 0 and math.abs(math.log(ratio)) or 0 end

---@param comparisons tare.Comparison[]
---@return tare.Comparison[]
function M.sorted(comparisons)
  local sorted, sizes, positions = {}, {}, {}
  for i, found in ipairs(comparisons) do
    sorted[i], sizes[found], positions[found] = found, distance(found.ratio), i
  end
  table.sort(sorted, function(left, right)
    if left.verdict ~= right.verdict then return RANKS[left.verdict] < RANKS[right.verdict] end
    if sizes[left] ~= sizes[right] then return sizes[left] > sizes[right] end
    return positions[left] < positions[right]
  end)
  return sorted
end

--- The ratio at the right end of the scale.
---@param comparisons tare.Comparison[]
---@return number
local function reach_of(comparisons)
  local farthest = 0
  for _, found in ipairs(comparisons) do
    farthest = math.max(farthest, distance(found.ratio), distance(found.low), distance(found.high))
  end
  for _, reach in ipairs(REACHES) do
    if distance(reach) >= farthest then return reach end
  end
  return REACHES[#REACHES]
end

---@param found tare.Comparison
---@param reach number
---@return string[] paths
local function plot(found, reach)
  ---@param ratio number
  ---@return number
  local function place(ratio) return 50 + 50 * math.max(-1, math.min(1, math.log(math.max(ratio, 0), reach))) end
  return {
    "M50 -12v44",
    found.low and found.high and ("M%.1f 10H%.1f"):format(place(found.low), place(found.high)) or "",
    found.ratio and ("M%.1f 10h0"):format(place(found.ratio)) or "",
  }
end

---@param ratio? number
---@return string
local function change(ratio) return ratio and ("%+.1f%%"):format(100 * (ratio - 1)) or "" end

---@param comparisons tare.Comparison[]
---@param subject fun(found: tare.Comparison): string, integer? the name of its case, and that case's detail
---@return tare.Table
function M.table(comparisons, subject)
  local reach = reach_of(comparisons)
  local forest = tables.new {
    "case",
    "metric",
    "verdict",
    { "change", align = "right" },
    { "ratio", ticks = { ("÷%g"):format(reach), "1", ("×%g"):format(reach) } },
    { "interval", align = "right" },
    "against",
    { "from", align = "unit" },
    { "to", align = "unit" },
    { "evidence", align = "right" },
  }
  for _, found in ipairs(comparisons) do
    local style, name, detail = verdicts.STYLES[found.verdict], subject(found)
    forest:add {
      name,
      found.metric,
      { found.verdict, style = style },
      { change(found.ratio), style = style },
      { "", style = style, value = found.ratio, plot = plot(found, reach) },
      { found.low and change(found.low) .. " to " .. change(found.high) or "", style = "dim" },
      found.control,
      units.format(found.control_median, found.unit),
      units.format(found.treatment_median, found.unit),
      { found.pairs and found.pairs .. (found.pairs == 1 and " pair" or " pairs") or found.kind, style = "dim" },
      detail = detail,
    }
  end
  return forest
end

return M
