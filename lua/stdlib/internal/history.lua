--- What `tare history` prints.
local json = require "tare.json"
local system = require "tare.system"
local tables = require "tare.table"
local text = require "tare.text"
local units = require "tare.units"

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
---@field values number[]
---@field changes tare.HistoryChange[]

local SPARKLINE_RUNS = 30
local LOWEST_BAR, BAR_COUNT = utf8.codepoint "▁", 8
local VERDICT_STYLES = { better = "green", worse = "red" }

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

---@param run tare.HistoryRun
---@return string
local function revision(run)
  return run.commit and run.commit:sub(1, 8) .. (run.dirty and "+" or "") or "run " .. run.id:sub(1, 8)
end

---@param line tare.HistoryLine
---@return string
local function heading(line)
  local parts = { line.name }
  parts[#parts + 1] = line.device ~= "local" and line.device or nil
  parts[#parts + 1] = line.identity
  parts[#parts + 1] = line.host
  parts[#parts + 1] = line.cpu
  return table.concat(parts, ", ")
end

--- The tables of one run name on one machine.
---@param lines tare.HistoryLine[]
---@param options { width: integer?, colour: boolean? }
---@return string
local function section(lines, options)
  local levels = tables.new { "case", "metric", { "runs", align = "right" }, "history", { "latest", align = "unit" } }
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
    local name, values = line.case .. (line.variant and " (" .. line.variant .. ")" or ""), line.values
    levels:add { name, line.metric, #values, sparkline(values), units.format(values[#values], line.unit) }
    for _, change in ipairs(line.changes) do
      steps:add {
        name,
        line.metric,
        change.size and ("%+.1f%%"):format(100 * change.size) or "from 0",
        { change.verdict or "", style = VERDICT_STYLES[change.verdict] },
        units.format(change.before, line.unit),
        units.format(change.after, line.unit),
        revision(change.from) .. ".." .. revision(change.to),
        change.to.started or "",
      }
    end
  end
  return levels:text(options) .. (#steps.rows > 0 and "\n" .. steps:text(options) or "")
end

---@param lines tare.HistoryLine[]
---@return string
local function as_text(lines)
  local headings, groups = {}, {}
  for _, line in ipairs(lines) do
    local title = heading(line)
    if not groups[title] then
      headings[#headings + 1], groups[title] = title, {}
    end
    table.insert(groups[title], line)
  end
  table.sort(headings)
  local width, colour = system.terminal()
  local sections = {}
  for i, title in ipairs(headings) do
    local body = section(groups[title], { width = width, colour = colour })
    sections[i] = tables.paint(text.printable(title), "bold", colour) .. "\n" .. body
  end
  return table.concat(sections, "\n")
end

---@param history { runs: tare.HistoryRun[], lines: tare.HistoryLine[] }
---@param as_json boolean
function M.show(history, as_json)
  if #history.lines > 0 or as_json then
    assert(system.write(as_json and json.encode(history) .. "\n" or as_text(history.lines)))
  else
    system.message("tare: no such measurement is stored in " .. system.workspace)
  end
end

return M
