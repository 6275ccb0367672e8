--- Comparisons as a table with a forest plot, the worst first.
local review = require "tare.review"
local tables = require "tare.table"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local M = {}

local REACHES = { 1.02, 1.05, 1.1, 1.25, 1.5, 2, 4, 8 } -- past the last, one outlier would flatten the rest

local distance = review.distance
M.sorted = review.sorted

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
      { verdicts.percent(found.ratio), style = style },
      { "", style = style, value = found.ratio, plot = plot(found, reach) },
      { verdicts.interval(found) or "", style = "dim" },
      found.control,
      units.format(found.control_median, found.unit),
      units.format(found.treatment_median, found.unit),
      { found.pairs and found.pairs .. (found.pairs == 1 and " pair" or " pairs") or found.kind, style = "dim" },
      detail = detail,
      focus = found.metric,
    }
  end
  return forest
end

return M
