--- The parts of a report on the history, as plain data and tables.
--- docs/reference/history.md says what each field means.
local tables = require "tare.table"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local M = {}

---@class tare.HistoryRun
---@field id string
---@field started? string
---@field commit? string
---@field dirty boolean
---@field subject? string of its commit
---@field web? string the address of its repository's site
---@field name string
---@field note? string
---@field labels table<string, string>

---@class tare.HistoryChange
---@field before number
---@field after number
---@field size? number a share of `before`, unless that is 0
---@field verdict? "better"|"worse"
---@field from tare.HistoryRun the last run at the old level
---@field to tare.HistoryRun the first at the new
---@field also { what: string, from: string?, to: string? }[] all else that differs between those two
---@field commits? { commit: string, subject: string }[] the newest of those between them, where git has them

--- A case on one machine.
---@class tare.HistoryCase
---@field name string
---@field case string
---@field params table<string, string>
---@field device? string
---@field variant? string
---@field identity? string
---@field host? string
---@field cpu? string
---@field failing? { status: tare.Status, count: integer, first: integer, last: integer } its last runs, by position

---@class tare.HistoryLine: tare.HistoryCase
---@field metric string
---@field unit? string
---@field basis? string how it was measured, where figures that were measured in another way have a line of their own
---@field better? "lower"|"higher"
---@field values number[]
---@field runs integer[] for each value, the position of its run in the history's, from 0
---@field changes tare.HistoryChange[]

---@class tare.History
---@field runs tare.HistoryRun[]
---@field lines tare.HistoryLine[]
---@field failures tare.HistoryCase[] the failing cases that have no line

local SPARKLINE_RUNS, MOST_DIFFERENCES = 30, 3
local LOWEST_BAR, BAR_COUNT = utf8.codepoint "▁", 8

---@param values number[]
---@return string
local function sparkline(values)
  local shown = { table.unpack(values, math.max(1, #values - SPARKLINE_RUNS + 1)) }
  -- Halved, the range cannot overflow.
  local least, most = math.min(table.unpack(shown)) / 2, math.max(table.unpack(shown)) / 2
  for i, value in ipairs(shown) do
    local height = most > least and (value / 2 - least) / (most - least) or 0
    shown[i] = LOWEST_BAR + math.min(math.floor(height * BAR_COUNT), BAR_COUNT - 1)
  end
  return utf8.char(table.unpack(shown))
end

--- A run's short commit, with "+" for uncommitted changes, or else its id.
---@param run tare.HistoryRun
---@return string
function M.revision(run)
  return run.commit and run.commit:sub(1, 8) .. (run.dirty and "+" or "") or "run " .. run.id:sub(1, 8)
end

--- The run name and the machine.
---@param line tare.HistoryCase
---@return string
function M.heading(line)
  local parts = { line.name }
  if line.device ~= "local" then table.insert(parts, line.device) end
  parts[#parts + 1] = line.identity
  parts[#parts + 1] = line.host
  parts[#parts + 1] = line.cpu
  return table.concat(parts, ", ")
end

--- The label of a line's case.
---@param line tare.HistoryCase
---@return string
function M.name(line) return line.case .. (line.variant and " (" .. line.variant .. ")" or "") end

--- The label of a line's metric.
---@param line tare.HistoryLine
---@return string
function M.metric(line) return line.metric .. (line.basis and " (" .. line.basis .. ")" or "") end

--- The line's last value, unless its case has failed since.
---@param line tare.HistoryLine
---@return number?
function M.latest(line)
  local is_outdated = line.failing and line.failing.last > line.runs[#line.runs]
  return not is_outdated and line.values[#line.values] or nil
end

---@param case tare.HistoryCase one that is failing
---@return string
local function failure(case)
  local failing = assert(case.failing)
  local runs = failing.count == 1 and "run" or failing.count .. " runs"
  return ("%s in the last %s"):format(failing.status == "error" and "an error" or "failed", runs)
end

--- Words for a case that has stopped passing.
---@param line tare.HistoryLine
---@return string?
function M.failing(line)
  if not line.failing then return nil end
  local words = failure(line)
  if M.latest(line) then return words end
  return ("%s; was %s"):format(words, units.format(line.values[#line.values], line.unit))
end

--- What else differs across a change, and the note of its first run.
---@param change tare.HistoryChange
---@param most? integer of the differences
---@return string[]
function M.also(change, most)
  ---@param value? string
  ---@return string
  local function short(value)
    return value and (value:gsub("^(%x%x%x%x%x%x%x%x)" .. ("%x"):rep(24) .. "%x*$", "%1")) or "none"
  end
  local words = { change.to.note and "note: " .. change.to.note }
  for i, difference in ipairs(change.also) do
    if most and i > most then
      table.insert(words, ("%d more"):format(#change.also - most))
      break
    end
    table.insert(words, ("%s %s → %s"):format(difference.what, short(difference.from), short(difference.to)))
  end
  return words
end

--- A row for each line, in their order.
---@param lines tare.HistoryLine[]
---@return tare.Table
function M.levels(lines)
  local levels = tables.new { "case", "metric", { "runs", align = "right" }, "history", { "latest", align = "unit" } }
  local has_failing = false
  for _, line in ipairs(lines) do
    local latest, failing = M.latest(line), M.failing(line)
    has_failing = has_failing or failing ~= nil
    levels:add {
      M.name(line),
      M.metric(line),
      #line.values,
      sparkline(line.values),
      latest and units.format(latest, line.unit) or "",
      failing and { failing, style = "red" },
    }
  end
  if has_failing then table.insert(levels.columns, { "status" }) end
  return levels
end

--- A row for each failing case, in their order.
---@param history tare.History
---@param cases tare.HistoryCase[]
---@return tare.Table
function M.failures(history, cases)
  local failures = tables.new { "case", "status", "since", "where" }
  for _, case in ipairs(cases) do
    local first = history.runs[case.failing.first + 1]
    failures:add { M.name(case), { failure(case), style = "red" }, M.revision(first), M.heading(case) }
  end
  return failures
end

--- A row for each run that has a note.
---@param history tare.History
---@return tare.Table
function M.notes(history)
  local notes = tables.new { "run", "started", "name", "commit", { "note", is_prose = true } }
  for _, run in ipairs(history.runs) do
    if run.note then
      notes:add { run.id:sub(1, 8), run.started or "", run.name, run.commit and M.revision(run) or "", run.note }
    end
  end
  return notes
end

--- A row for each change of each line, in their order.
---@param lines tare.HistoryLine[]
---@return tare.Table
function M.steps(lines)
  local steps = tables.new {
    "case",
    "metric",
    { "change", align = "right" },
    { "", joined = true },
    { "before", align = "unit", optional = 1 },
    { "after", align = "unit", optional = 1 },
    "commits",
    { "first seen", optional = 2 },
  }
  local has_also = false
  for _, line in ipairs(lines) do
    for _, change in ipairs(line.changes) do
      local also = M.also(change, MOST_DIFFERENCES)
      has_also = has_also or also[1] ~= nil
      steps:add {
        M.name(line),
        M.metric(line),
        change.size and ("%+.1f%%"):format(100 * change.size) or "from 0",
        { change.verdict or "", style = verdicts.STYLES[change.verdict] },
        units.format(change.before, line.unit),
        units.format(change.after, line.unit),
        M.revision(change.from) .. ".." .. M.revision(change.to),
        change.to.started or "",
        also[1] and table.concat(also, "; "),
      }
    end
  end
  if has_also then table.insert(steps.columns, { "also changed", is_prose = true }) end
  return steps
end

--- The lines of each run name on each machine.
---@param history tare.History
---@return { heading: string, lines: tare.HistoryLine[] }[]
function M.sections(history)
  local sections, by_heading = {}, {}
  for _, line in ipairs(history.lines) do
    local heading = M.heading(line)
    if not by_heading[heading] then
      by_heading[heading] = { heading = heading, lines = {} }
      sections[#sections + 1] = by_heading[heading]
    end
    table.insert(by_heading[heading].lines, line)
  end
  table.sort(sections, function(left, right) return left.heading < right.heading end)
  return sections
end

return M
