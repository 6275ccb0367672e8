--- Comparisons in words.
local units = require "tare.units"

local M = {}

--- The colour of each verdict.
---@type table<string, tare.Style>
M.STYLES = { better = "green", worse = "red", same = "dim", inconclusive = "yellow", suspect = "yellow" }
--- The name of the metric that compares how often attempts fail.
M.FAILED_ATTEMPTS = "failed_attempts"

local LEAST_FACTOR = 1.5 -- a smaller change reads better as a percentage

--- Such as "+12.0%"; empty without a ratio.
---@param ratio? number
---@return string
function M.percent(ratio) return ratio and ("%+.1f%%"):format(100 * (ratio - 1)) or "" end

--- Such as "+11.2% to +12.9%".
---@param found tare.Comparison
---@return string?
function M.interval(found)
  if not (found.low and found.high) or found.low == found.high then return nil end
  return M.percent(found.low) .. " to " .. M.percent(found.high)
end

--- Such as "is 3.1× faster", and its interval in the same terms.
---@param found tare.Comparison
---@param ratio number
---@return string change, string? interval
local function plain_change(found, ratio)
  local time_unit = found.unit and found.unit:match("^[^/]*") -- A time for each operation is a time too.
  local is_time = units.convert(1, time_unit, "s") and found.better ~= "higher"
  local words = is_time and { "slower", "faster" } or { "higher", "lower" }
  local word = ratio > 1 and words[1] or words[2]
  local factor = math.max(ratio, 1 / ratio)
  if factor < LEAST_FACTOR then return ("is %.1f%% %s"):format(100 * math.abs(ratio - 1), word), M.interval(found) end

  local form = factor < 1.95 and "%.2f" or "%.1f"
  local change = ("is " .. form .. "× %s"):format(factor, word)
  if not M.interval(found) then return change end
  local low, high = found.low, found.high
  if ratio < 1 then
    low, high = 1 / high, 1 / low
  end
  return change, (form .. " to " .. form .. "×"):format(low, high)
end

---@param found tare.Comparison
---@return string change, string? interval
local function change_of(found)
  local ratio = found.ratio
  if not ratio or ratio <= 0 or (found.low or 1) <= 0 or found.metric == M.FAILED_ATTEMPTS then
    local values = { units.format(found.treatment_median, found.unit), units.format(found.control_median, found.unit) }
    return ("has %s against %s"):format(table.unpack(values))
  end
  if found.verdict == "same" then return ("is no different, at %s"):format(M.percent(ratio)), M.interval(found) end
  local change, interval = plain_change(found, ratio)
  if found.basis == "mean" then return change .. " on average, through a few of its trials" end
  if found.verdict ~= "inconclusive" then return change, interval end
  local excludes_no_change = (found.low or 1) > 1 or (found.high or 1) < 1
  if not excludes_no_change then return ("may or may not differ, at %s"):format(M.percent(ratio)), M.interval(found) end
  return change .. (found.kind == "paired" and " in these pairs" or " in these runs"), interval
end

---@param count integer
---@param noun string
---@return string
local function counted(count, noun) return ("%d %s%s"):format(count, noun, count == 1 and "" or "s") end

--- What a verdict rests on.
---@param found tare.Comparison
---@return string
local function evidence(found)
  if found.kind == "paired" then return counted(found.pairs, "pair") end
  if found.kind == "unpaired" then
    return ("unpaired, %s against %d"):format(counted(found.treatment_runs, "run"), found.control_runs)
  end
  local note = ""
  if found.verdict == "suspect" then
    note = "; the next run may confirm it"
  elseif found.treatment_runs == 2 then
    note = "; so was the run before"
  elseif found.verdict == "inconclusive" and found.control_runs < 10 then
    note = "; a verdict inside the drift needs 10 at one level"
  end
  return ("unpaired, a history of %s%s"):format(counted(found.control_runs, "run"), note)
end

--- What to run to settle an inconclusive comparison, where that can be told.
---@param found tare.Comparison
---@return string?
function M.advice(found)
  if found.verdict ~= "inconclusive" then return nil end
  -- The forecast is of the pairs that give an even chance of a verdict, and a new run starts from none.
  if found.more_pairs then
    return ("a run with `--trials %d` should settle it"):format(2 * (found.pairs + found.more_pairs))
  end
  if found.control_commit then
    return ("`tare run --against %s` compares in pairs, which is surer"):format(found.control_commit:sub(1, 12))
  end
end

--- Such as "zstd is 3.1× faster (3.0 to 3.2×, 10 pairs)".
---@param found tare.Comparison
---@return string
function M.sentence(found)
  local change, interval = change_of(found)
  local sentence = ("%s %s (%s%s)"):format(
    found.treatment,
    change,
    interval and interval .. ", " or "",
    evidence(found)
  )
  local remark = found.accepted and "this is accepted" or M.advice(found)
  return remark and sentence .. "; " .. remark or sentence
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
