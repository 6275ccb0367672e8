--- github-action-benchmark's custom JSON, [{name, unit, value, range, extra}], and the history that it keeps in
--- data.js.
local formats = require "tare.formats"
local json = require "tare.json"
local options = require "tare.options"
local scan = require "tare.scan"
local text = require "tare.text"

---@type tare.Parser
local parser = {}

local HISTORY = "^%s*window%.BENCHMARK_DATA%s*=%s*"
local DIRECTIONS = { customBiggerIsBetter = "higher", customSmallerIsBetter = "lower" }

function parser.detect(head)
  if head:find(HISTORY) then return true end
  return head:find("^%s*%[") and formats.has_keys(head, "name", "value") and 0.6
end

---@param rows table[]
---@param tool? string
---@param emit fun(finding: tare.Finding)
local function emit_rows(rows, tool, emit)
  local units = {}
  for i, row in ipairs(rows) do
    local name = formats.need(row, "name", "string", "item " .. i)
    local value = type(row.value) == "string" and formats.number(row.value)
      or formats.need(row, "value", "number", name)
    local record = { name = "value", value = value, unit = row.unit and tostring(row.unit), better = DIRECTIONS[tool] }
    -- Go's unit may go on with the line's other figures.
    if tool == "go" and record.unit then record.unit = record.unit:match "^[^\t]*" end
    if record.unit == "allocs/op" then record.better = "lower" end
    if tool == "googlecpp" and (name:find "_stddev$" or name:find "_cv$") then record.better = false end
    units[name] = units[name] or record.unit -- One name in two units is two benchmarks.
    emit {
      case = name,
      params = record.unit ~= units[name] and { unit = record.unit } or nil,
      metrics = { record },
      extra = (row.range or row.extra) and { range = row.range, note = row.extra },
    }
  end
end

--- `--each` asks for one entry after the other, and the file is read only for the first.
local entries_in_hand = {} ---@type table[]

---@param source tare.Source
---@return table[] the oldest first, each with its `suite`
local function read_entries(source)
  if (source.entry or 1) > 1 then return entries_in_hand end
  entries_in_hand = {}
  local history = source:json((source:text():gsub(HISTORY, ""):gsub(";%s*$", "")))
  for suite, entries in pairs(formats.need(history, "entries", "table")) do
    for i, entry in ipairs(entries) do
      formats.need(entry, "date", "number", ("%s, entry %d"):format(suite, i))
      entry.suite = suite
      table.insert(entries_in_hand, entry)
    end
  end
  table.sort(
    entries_in_hand,
    function(left, right) return left.date < right.date or left.date == right.date and left.suite < right.suite end
  )
  return entries_in_hand
end

function parser.parse(source, emit)
  if not scan.head(source, 256):find(HISTORY) then return emit_rows(source:json(), nil, emit) end
  local entries = read_entries(source)
  local entry = entries[source.entry or #entries] or options.refuse "it has no entry"
  local commit = (entry.commit or {}).id
  local run = { name = entry.suite, started = entry.date / 1000, environment = { git = { commit = commit } } }
  -- The file grows, and the entries that are stored already must be known again.
  run.id, run.entries = text.digest(json.encode { entry.suite, commit or "", entry.date }):sub(1, 16), #entries
  if not source.entry and entries[2] then
    run.warnings =
      { ("%s has %d entries, and this is the newest; --each stores them all"):format(source.name, #entries) }
  end
  emit { run = run }
  source.is_optional = source.entry ~= nil
  emit_rows(formats.need(entry, "benches", "table", entry.suite), entry.tool, emit)
end

return { parser = parser }
