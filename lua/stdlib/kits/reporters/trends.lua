--- The parts of a report on the history, as plain data and tables. docs/history.md says what each field means.
local tables = require "tare.table"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local M = {}

---@class tare.HistoryRun
---@field id string
---@field started? string
---@field commit? string
---@field dirty boolean

---@class tare.HistoryChange
---@field before number
---@field after number
---@field size? number a share of `before`, unless that is 0
---@field verdict? "better"|"worse"
---@field from tare.HistoryRun the last run at the old level
---@field to tare.HistoryRun the first at the new

---@class tare.HistoryLine
---@field name string
---@field case string
---@field device? string
---@field variant? string
---@field identity? string
---@field host? string
---@field cpu? string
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

local SPARKLINE_RUNS = 30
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
---@param line tare.HistoryLine
---@return string
function M.heading(line)
  local parts = { line.name }
  if line.device ~= "local" then table.insert(parts, line.device) end
  parts[#parts + 1] = line.identity
  parts[#parts + 1] = line.host
  parts[#parts + 1] = line.cpu
  return table.concat(parts, ", ")
end

---@param line tare.HistoryLine
---@return string
function M.name(line) return line.case .. (line.variant and " (" .. line.variant .. ")" or "") end

---@param line tare.HistoryLine
---@return string
function M.metric(line) return line.metric .. (line.basis and " (" .. line.basis .. ")" or "") end

--- A row for each line, in their order.
---@param lines tare.HistoryLine[]
---@return tare.Table
function M.levels(lines)
  local levels = tables.new { "case", "metric", { "runs", align = "right" }, "history", { "latest", align = "unit" } }
  for _, line in ipairs(lines) do
    local values = line.values
    levels:add { M.name(line), M.metric(line), #values, sparkline(values), units.format(values[#values], line.unit) }
  end
  return levels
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
  for _, line in ipairs(lines) do
    for _, change in ipairs(line.changes) do
      steps:add {
        M.name(line),
        M.metric(line),
        change.size and ("%+.1f%%"):format(100 * change.size) or "from 0",
        { change.verdict or "", style = verdicts.STYLES[change.verdict] },
        units.format(change.before, line.unit),
        units.format(change.after, line.unit),
        M.revision(change.from) .. ".." .. M.revision(change.to),
        change.to.started or "",
      }
    end
  end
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
