--- What a reviewer needs of a result's comparisons, as plain data and tables. The reporters only dress them.
local overview = require "tare.overview"
local stats = require "tare.stats"
local tables = require "tare.table"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local M = {}

---@type tare.Gate A result that an older tare wrote has none.
local NO_GATE = { status = "none", compared = 0, missing = {}, accepted = {}, new = {}, gaps = {} }
local RANKS = { worse = 1, suspect = 2, better = 3, inconclusive = 4, same = 5 }
local SHORT_COMMIT = 8

---@param result tare.Result
---@return tare.Gate
local function gate_of(result) return result.run.gate or NO_GATE end

--- The series that turned NaN or infinite in cases which passed all the same, each with its case's name.
---@param result tare.Result
---@return string[]
local function not_finite(result)
  local names = {}
  for _, case in ipairs(result.cases) do
    for name, metric in pairs(case.status == "ok" and case.metrics or {}) do
      if metric.not_finite then table.insert(names, name .. " of " .. overview.name(case, result.run)) end
    end
  end
  return names
end

--- Such as { "2 worse (1 accepted)", "3 not compared" }, and whether any of that is still to be answered for.
---@param result tare.Result
---@return string[], boolean
local function bad_news(result)
  local counts = { worse = 0, suspect = 0, inconclusive = 0, accepted = 0 }
  for _, found in ipairs(result.comparisons) do
    local is_bad = found.verdict == "worse" or found.verdict == "suspect" or found.fails_gate
    if is_bad then counts[found.verdict] = counts[found.verdict] + 1 end
    if found.accepted then counts.accepted = counts.accepted + 1 end
  end
  local parts, gate = {}, gate_of(result)
  local spoilt = not_finite(result)
  if spoilt[1] then table.insert(parts, (spoilt[2] and #spoilt .. " series" or spoilt[1]) .. " not finite") end
  if gate.status == "failed" and result.run.status == "ok" then table.insert(parts, "gate failed") end
  if counts.worse > 0 then
    local accepted = counts.accepted > 0 and (" (%d accepted)"):format(counts.accepted) or ""
    table.insert(parts, counts.worse .. " worse" .. accepted)
  end
  if counts.suspect > 0 then table.insert(parts, counts.suspect .. " suspect") end
  if counts.inconclusive > 0 then table.insert(parts, counts.inconclusive .. " inconclusive") end
  if gate.missing[1] then table.insert(parts, #gate.missing .. " not compared") end
  return parts, gate.status == "failed" or counts.worse > counts.accepted
end

--- Such as "2 inconclusive", which is not bad news, but is not the same as no change either.
---@param result tare.Result
---@return string?
local function doubts(result)
  local count = 0
  for _, found in ipairs(result.comparisons) do
    if found.verdict == "inconclusive" then count = count + 1 end
  end
  return count > 0 and count .. " inconclusive" or nil
end

--- The start of a report. It is "ok" only if nothing failed, came out worse, turned NaN or went without a verdict.
---@param result tare.Result
---@return string lead the run's status, or in place of "ok" what is amiss
---@return tare.Style? style
---@return string? more what there is to say beside a status
function M.headline(result)
  local status = result.run.status
  local parts, is_grave = bad_news(result)
  if not parts[1] then return status, overview.STATUS_STYLES[status], doubts(result) end
  local news = table.concat(parts, ", ")
  if status ~= "ok" then return status, overview.STATUS_STYLES[status], news end
  return news, is_grave and "red" or "yellow"
end

--- How far a ratio is from 1, alike for a doubling and a halving.
---@param ratio? number
---@return number
function M.distance(ratio) return ratio and ratio > 0 and math.abs(math.log(ratio)) or 0 end

--- The worst first.
---@param comparisons tare.Comparison[]
---@return tare.Comparison[]
function M.sorted(comparisons)
  local sorted, sizes, positions = {}, {}, {}
  for i, found in ipairs(comparisons) do
    sorted[i], sizes[found], positions[found] = found, M.distance(found.ratio), i
  end
  table.sort(sorted, function(left, right)
    if left.verdict ~= right.verdict then return RANKS[left.verdict] < RANKS[right.verdict] end
    if sizes[left] ~= sizes[right] then return sizes[left] > sizes[right] end
    return positions[left] < positions[right]
  end)
  return sorted
end

--- Adds a text to a list that is kept free of repeats.
---@param list string[]
---@param seen table<string, boolean>
---@param text string
local function add_once(list, seen, text)
  if not seen[text] then table.insert(list, text) end
  seen[text] = true
end

---@param name string
---@param commit? string
---@return string
local function with_commit(name, commit)
  if not commit or commit:sub(1, #name) == name then return name end
  return ("%s (%s)"):format(name, commit:sub(1, SHORT_COMMIT))
end

--- A side by its branch or commit, where it is a state of the code.
---@param name string
---@param run tare.Run
---@param is_run boolean the side is this run as a whole
---@return string
local function side_name(name, run, is_run)
  local git = run.environment.git or {}
  if not (git.commit and (is_run or name == "working tree")) then
    return with_commit(name, (run.environment.revisions or {})[name])
  end
  local state = git.commit:sub(1, SHORT_COMMIT) .. (git.dirty and " with changes" or "")
  return ("%s (%s%s)"):format(name, git.branch and git.branch .. ", " or "", state)
end

---@param fraction number
---@return string
local function percentage(fraction) return ("%g%%"):format(100 * fraction) end

--- Such as "2%, and 10% for peak_memory".
---@param comparisons tare.Comparison[]
---@return string?
local function thresholds(comparisons)
  local counts, usual = {}, nil
  for _, found in ipairs(comparisons) do
    if found.threshold and found.metric ~= verdicts.FAILED_ATTEMPTS then
      counts[found.threshold] = (counts[found.threshold] or 0) + 1
      if not usual or counts[found.threshold] > counts[usual] then usual = found.threshold end
    end
  end
  if not usual then return nil end
  local parts, seen = { percentage(usual) }, {}
  for _, found in ipairs(comparisons) do
    if counts[found.threshold] and found.threshold ~= usual and found.metric ~= verdicts.FAILED_ATTEMPTS then
      add_once(parts, seen, ("%s for %s"):format(percentage(found.threshold), found.metric))
    end
  end
  return table.concat(parts, ", and ")
end

---@param comparisons tare.Comparison[]
---@return boolean
local function has_contrary_medians(comparisons)
  for _, found in ipairs(comparisons) do
    local is_decided = found.kind == "paired" and (found.verdict == "worse" or found.verdict == "better")
    local rise = (found.treatment_median or 0) - (found.control_median or 0)
    if is_decided and found.ratio and (found.ratio - 1) * rise < 0 then return true end
  end
  return false
end

--- What was held against what, and by which rules. Nil if nothing was.
---@param result tare.Result
---@return string?
function M.terms(result)
  local run, controls, treatments, seen_controls, seen_treatments = result.run, {}, {}, {}, {}
  local drift = 0
  for _, found in ipairs(result.comparisons) do
    local is_paired = found.kind == "paired"
    local control = is_paired and side_name(found.control, run, false)
      or with_commit(found.control, found.control_commit)
    add_once(controls, seen_controls, control)
    add_once(treatments, seen_treatments, side_name(found.treatment, run, not is_paired))
    drift = math.max(drift, found.drift or 0)
  end
  if not controls[1] then return nil end
  local sentences = {
    ("Before: %s."):format(table.concat(controls, ", ")),
    ("After: %s."):format(table.concat(treatments, ", ")),
  }
  local threshold = thresholds(result.comparisons)
  if threshold then table.insert(sentences, ("Threshold: %s."):format(threshold)) end
  if has_contrary_medians(result.comparisons) then
    table.insert(
      sentences,
      "A change is estimated pair by pair, until it is decided. Under noise, two medians can point the other way."
    )
  end
  if drift > 0 then table.insert(sentences, ("Allowed for the machine's drift: %s."):format(percentage(drift))) end
  for name, state in pairs(run.environment.builds or {}) do
    if state == "kept" then
      table.insert(
        sentences,
        ("The build of %s was kept from a run with the same settings; --rebuild drops it."):format(name)
      )
    end
  end
  return table.concat(sentences, " ")
end

--- The case that a comparison or a gap is about. A variant is named only where the run has several treatments.
---@param about tare.Comparison|tare.Gap
---@param run tare.Run
---@return string
local function case_name(about, run)
  local variant = about.variant
  if about.kind == "paired" then variant = about.treatment end
  local is_only_treatment = #run.variants <= 2 and about.kind ~= "unpaired" and about.kind ~= "history"
  local case = { id = about.case, device = about.device, variant = not is_only_treatment and variant or nil }
  return overview.name(case --[[@as tare.Case]], run)
end

---@param value? number
---@param unit? string
---@return string
local function figure(value, unit) return value and units.format(value, unit) or "" end

---@param found tare.Comparison
---@return tare.Cell
local function verdict_cell(found)
  local note = found.accepted and ", accepted" or found.basis == "mean" and ", on average" or ""
  return { found.verdict .. note, style = verdicts.STYLES[found.verdict] }
end

--- A row for each metric that stored runs have in several cases.
---@param made tare.Table
---@param comparisons tare.Comparison[]
local function add_geometric_means(made, comparisons)
  local names, ratios = {}, {}
  for _, found in ipairs(comparisons) do
    if found.kind == "unpaired" and (found.ratio or 0) > 0 then
      if not ratios[found.metric] then table.insert(names, found.metric) end
      ratios[found.metric] = ratios[found.metric] or {}
      table.insert(ratios[found.metric], found.ratio)
    end
  end
  for _, name in ipairs(names) do
    if #ratios[name] > 1 then
      local mean = stats.reduce(ratios[name], "geomean")
      made:add { ("geometric mean of %d"):format(#ratios[name]), name, "", "", verdicts.percent(mean) }
    end
  end
end

--- A row for each comparison, the worst first. Nil if there is none.
---@param result tare.Result
---@return tare.Table?
function M.table(result)
  if not result.comparisons[1] then return nil end
  local has_p = false
  for _, found in ipairs(result.comparisons) do
    has_p = has_p or found.p ~= nil
  end
  local columns = {
    "case",
    "metric",
    { "before", align = "unit" },
    { "after", align = "unit" },
    { "change", align = "right" },
    "verdict",
    { "interval", align = "right", optional = 1 },
  }
  if has_p then table.insert(columns, { "p", align = "right", optional = 2 }) end
  local made = tables.new(columns)
  for _, found in ipairs(M.sorted(result.comparisons)) do
    made:add {
      case_name(found, result.run),
      found.metric,
      figure(found.control_median, found.unit),
      figure(found.treatment_median, found.unit),
      verdicts.percent(found.ratio),
      verdict_cell(found),
      verdicts.interval(found) or "",
      found.p and ("%.2g"):format(found.p),
    }
  end
  add_geometric_means(made, result.comparisons)
  return made
end

---@class tare.ReviewNote
---@field label "not compared"|"new"|"accepted"|"search"
---@field style tare.Style
---@field text string

--- A search's answer, and what stands in the way of a larger one.
---@param search tare.Search
---@param run tare.Run
---@return tare.ReviewNote
local function search_note(search, run)
  local case = { id = search.case, device = search.device, variant = search.variant }
  local name = overview.name(case --[[@as tare.Case]], run)
  if not search.best then return { label = "search", style = "red", text = name .. ": no answer" } end
  local text = ("%s: %s=%d passes"):format(name, search.param, search.best)
  local limit = search.limit and (", and %d does not: %s"):format(search.best + 1, search.limit)
  return { label = "search", style = "cyan", text = text .. (limit or ", and is the end of the range") }
end

--- The searches' answers, what was not compared, what is new, and what was accepted.
---@param result tare.Result
---@return tare.ReviewNote[]
function M.notes(result)
  local gaps, added = {}, {}
  for _, search in ipairs(result.searches or {}) do
    table.insert(gaps, search_note(search, result.run))
  end
  for _, gap in ipairs(gate_of(result).gaps) do
    local name = (gap.metric and gap.metric .. " of " or "") .. case_name(gap, result.run)
    if gap.new then
      table.insert(added, { label = "new", style = "cyan", text = name })
    else
      local text = ("%s: %s%s"):format(name, gap.reason, gap.accepted and " (accepted)" or "")
      table.insert(gaps, { label = "not compared", style = gap.fails_gate and "red" or "yellow", text = text })
    end
  end
  for _, accepted in ipairs(result.run.environment.accept or {}) do
    table.insert(
      gaps,
      { label = "accepted", style = "yellow", text = ("%s and no more, by %s"):format(accepted.text, accepted.source) }
    )
  end
  return table.move(added, 1, #added, #gaps + 1, gaps)
end

return M
