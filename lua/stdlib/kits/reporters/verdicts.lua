--- Comparisons in words.
local units = require "tare.units"

local M = {}

---@type table<string, tare.Style>
M.STYLES = { better = "green", worse = "red", same = "dim", inconclusive = "yellow", suspect = "yellow" }

local LEAST_FACTOR = 1.5 -- a smaller change reads better as a percentage

---@param ratio number
---@return string
local function percent(ratio) return ("%+.1f%%"):format(100 * (ratio - 1)) end

---@param found tare.Comparison
---@return string change, string? interval
local function change_of(found)
  local ratio, low, high = found.ratio, found.low, found.high
  if not ratio or ratio <= 0 or (low or 1) <= 0 then
    local values = { units.format(found.treatment_median, found.unit), units.format(found.control_median, found.unit) }
    return ("has %s against %s"):format(table.unpack(values))
  end
  local has_interval = low and high and low ~= high
  local interval = has_interval and percent(low --[[@as number]]) .. " to " .. percent(high --[[@as number]]) or nil
  if found.verdict == "same" then return ("is no different, at %s"):format(percent(ratio)), interval end
  if found.verdict == "inconclusive" then return ("may or may not differ, at %s"):format(percent(ratio)), interval end
  local is_time = units.convert(1, found.unit, "s") and (ratio > 1) == (found.verdict ~= "better")
  local word = is_time and (ratio > 1 and "slower" or "faster") or (ratio > 1 and "higher" or "lower")
  local factor = math.max(ratio, 1 / ratio)
  if factor < LEAST_FACTOR then return ("is %.1f%% %s"):format(100 * math.abs(ratio - 1), word), interval end
  if has_interval and ratio < 1 then
    low, high = 1 / high, 1 / low
  end
  local form = factor < 1.95 and "%.2f" or "%.1f"
  return ("is " .. form .. "× %s"):format(factor, word),
    has_interval and (form .. " to " .. form .. "×"):format(low, high) or nil
end

--- What a verdict rests on.
---@param found tare.Comparison
---@return string
local function evidence(found)
  if found.kind == "paired" then return ("%d pair%s"):format(found.pairs, found.pairs == 1 and "" or "s") end
  if found.kind == "history" then
    local note = found.verdict == "suspect" and "; the next run may confirm it"
      or found.treatment_runs == 2 and "; so was the run before"
      or found.verdict == "inconclusive" and found.control_runs < 10 and "; a verdict needs 10 at one level"
      or ""
    return ("unpaired, a history of %d run%s%s"):format(found.control_runs, found.control_runs == 1 and "" or "s", note)
  end
  local runs = found.treatment_runs
  local is_short = found.verdict == "inconclusive" and not found.low
  return ("unpaired, %d run%s against %d"):format(runs, runs == 1 and "" or "s", found.control_runs)
    .. (is_short and "; a verdict needs 5 a side" or "")
end

--- Such as "zstd is 3.1× faster (3.0 to 3.2×, 10 pairs)".
---@param found tare.Comparison
---@return string
function M.sentence(found)
  local change, interval = change_of(found)
  return ("%s %s (%s%s)%s"):format(
    found.treatment,
    change,
    interval and interval .. ", " or "",
    evidence(found),
    found.more_pairs and ("; about %d more would settle it"):format(found.more_pairs) or ""
  )
end

--- The sentence, after what it is about.
---@param found tare.Comparison
---@param run tare.Run
---@return string
function M.line(found, run)
  local has_devices = next(run.devices, (next(run.devices))) ~= nil
  local subject = found.case == "time." .. found.treatment and "" or " of " .. found.case
  local place = (found.variant and " (" .. found.variant .. ")" or "") .. (has_devices and " on " .. found.device or "")
  return ("%s%s%s, against %s: %s"):format(found.metric, subject, place, found.control, M.sentence(found))
end

return M
