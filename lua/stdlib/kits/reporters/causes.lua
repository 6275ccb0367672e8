--- Profiles and the causes of a change, in words and tables.
local overview = require "tare.overview"
local stats = require "tare.stats"
local tables = require "tare.table"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

local MOST_SHOWN, LONGEST_NAME = 5, 100

--- A name of C++ or of a kernel can run to thousands of characters.
---@param name string
---@return string
function M.short_name(name)
  local start, rest = text.fit(text.printable(name), LONGEST_NAME)
  return start .. (rest == "" and "" or "…")
end

---@param change number
---@param unit string
---@return string
local function signed(change, unit) return (change < 0 and "-" or "+") .. units.format(math.abs(change), unit) end

--- Such as "pack: 31.00 ms -> 42.40 ms, +11.40 ms (+10.10 ms to +12.60 ms), 94% of the change".
---@param cause tare.Cause
---@return string
function M.sentence(cause)
  local unit = cause.unit == "instructions" and "" or cause.unit
  local sentence = ("%s: %s -> %s%s, %s"):format(
    M.short_name(cause.name),
    units.format(cause.control, unit),
    units.format(cause.treatment, unit),
    unit == "" and " instructions" or "",
    signed(cause.change, unit)
  )
  local low, high = cause.low and signed(cause.low, unit), cause.high and signed(cause.high, unit)
  if low ~= high then sentence = ("%s (%s to %s)"):format(sentence, low, high) end
  if (cause.share or 0) > 0 then sentence = ("%s, %.0f%% of the change"):format(sentence, 100 * cause.share) end
  return sentence
end

--- What stands under a verdict. Pairs name a function only when it is sure. Separate runs have no test, so they
--- show the
--- largest changes, and say so.
---@param found tare.Comparison
---@return string[]
function M.lines(found)
  if not found.causes then return {} end
  local lines = {}
  for _, cause in ipairs(found.causes) do
    if cause.sure and #lines < MOST_SHOWN then table.insert(lines, M.sentence(cause)) end
  end
  if lines[1] then return lines end
  if found.kind == "paired" or not found.causes[1] then
    return { "the profiles show no function that surely changed" }
  end
  for i = 1, math.min(#found.causes, MOST_SHOWN) do
    lines[i] = M.sentence(found.causes[i]) .. " (not sure: the profiles are not paired)"
  end
  return lines
end

--- The same for each comparison. A case has one profile, so only the first of its comparisons gets the lines.
---@param comparisons tare.Comparison[]
---@return table<tare.Comparison, string[]>
function M.by_comparison(comparisons)
  local all, is_told = {}, {}
  for _, wants_worse in ipairs { true, false } do
    for _, found in ipairs(comparisons) do
      if (found.verdict == "worse") == wants_worse then
        local lines = M.lines(found)
        local key = table.concat(lines, "\n") .. found.treatment .. (found.device or "") .. found.case:match "^[^/]*"
        all[found] = is_told[key] and {} or lines
        is_told[key] = true
      end
    end
  end
  return all
end

--- The name of the case that a profile is of.
---@param profile tare.Profile
---@param run tare.Run
---@return string
function M.name(profile, run)
  local case = { id = profile.case, device = profile.device, variant = profile.variant }
  return overview.name(case --[[@as tare.Case]], run)
end

--- The costliest functions of a profile, in the mean trial.
---@param profile tare.Profile
---@param count integer
---@return tare.Table
function M.table(profile, count)
  local made =
    tables.new { "function", { "self", align = "unit" }, { "share", align = "right" }, { "total", align = "unit" } }
  local whole = stats.reduce(profile.values, "mean") or 0
  for _, cost in ipairs(profile.functions) do
    if not cost.values then whole = whole + cost.self end
  end
  for i = 1, math.min(#profile.functions, count) do
    local cost = profile.functions[i]
    local share = whole > 0 and ("%.1f%%"):format(100 * cost.self / whole) or ""
    made:add {
      M.short_name(cost.name),
      units.format(cost.self, profile.unit),
      share,
      units.format(cost.total, profile.unit),
    }
  end
  return made
end

--- A table, with a caption, for each profile of a case that is not compared.
---@param result tare.Result
---@return tare.Table[]
function M.tables(result)
  local all, is_explained = {}, {}
  for _, found in ipairs(result.comparisons) do
    if found.causes then is_explained[found.case] = true end
  end
  for _, profile in ipairs(result.profiles or {}) do
    if not profile.side and not is_explained[profile.case] then
      local made = M.table(profile, MOST_SHOWN)
      made.caption = ("Profile of %s, by %s"):format(M.name(profile, result.run), profile.profiler)
      table.insert(all, made)
    end
  end
  return all
end

return M
