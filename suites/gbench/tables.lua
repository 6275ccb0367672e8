--- Google Benchmark's CSV and its console's table, as the rows that its JSON would have.
local formats = require "tare.formats"
local scan = require "tare.scan"

local M = {}

local line = formats.line

M.CSV_HEADER = [[name[,;\t]iterations[,;\t]real_time[,;\t]cpu_time[,;\t](?:time_unit|bytes_per_second)]]
M.CONSOLE_HEADER = [[Benchmark\s+Time\s+CPU\s+Iterations(.*)]]

local TIMES = [[(\S.*?)\s+(\d[\d.e+]*) (ns|us|ms|s)\s+(\d[\d.e+]*) [num]?s\s+\d+(.*)]]
local POWERS = { k = 1, K = 1, M = 2, G = 3, T = 4, P = 5, m = -1, u = -2, n = -3, p = -4, [""] = 0 }
local TEXTS = { name = true, time_unit = true, label = true, error_message = true }

---@param source tare.Source
---@return table[]
function M.csv_rows(source)
  local rows = formats.csv_records(source, "name") --[[@as table[] ]]
  for _, row in ipairs(rows) do
    for key, cell in pairs(row) do
      if key == "error_occurred" then
        row[key] = cell:lower() == "true"
      elseif not TEXTS[key] then
        row[key] = scan.number(cell, cell:find "," and "," or ".")
      end
    end
    row.skipped = row.error_occurred == false and row.error_message ~= nil
    -- A fitted complexity has its formula in place of a unit, or nothing.
    if not row.iterations and not row.error_occurred and not row.skipped then row.real_time = nil end
  end
  return rows
end

--- Such as "1.5k", "2.25Gi/s" or "40ns". Bytes went by 1024 even before their prefixes said so.
---@param name string
---@param text string
---@return number?
local function read_counter(name, text)
  local number, prefix, binary = text:match "^(%-?[%d.]+)([kKMGTPmunp]?)(i?)B?/?s?$"
  if not tonumber(number or "") then return tonumber(text) end
  local base = (binary == "i" or name == "bytes_per_second") and 1024 or 1000
  return tonumber(number) * base ^ POWERS[prefix]
end

---@param row table
---@param rest string what follows the iterations
---@param columns string[] the counters' names, if they have columns
local function add_counters(row, rest, columns)
  rest = rest:gsub("(%S+) items/s", "items_per_second=%1"):gsub("%s([%d.]+[kMGT]?B/s)", " bytes_per_second=%1")
  local position, label = 0, {}
  for word in rest:gmatch "%S+" do
    position = position + 1
    local name, text = word:match "^(.-)=(.*)$"
    if not name then
      name, text = columns[position], word
    end
    local value = name and read_counter(name, text)
    if value then
      row[name] = value
    else
      table.insert(label, word)
    end
  end
  row.label = label[1] and table.concat(label, " ")
end

---@param source tare.Source
---@return table[] rows, table context
function M.console_rows(source)
  local rows, columns = {}, nil ---@type table[], string[]?
  local function begin_table(rest)
    columns = {}
    for name in rest:gsub("UserCounters%.*", ""):gmatch "%S+" do
      table.insert(columns, name)
    end
  end
  local function add_times(name, real, unit, cpu, rest)
    local row = { name = name, real_time = formats.number(real), cpu_time = formats.number(cpu), time_unit = unit }
    add_counters(row, rest, columns or {})
    table.insert(rows, row)
  end
  local function add_trouble(name, kind, message)
    table.insert(
      rows,
      { name = name, error_occurred = kind ~= "SKIPPED", skipped = kind == "SKIPPED", error_message = message }
    )
  end
  local context = {}
  source:scan {
    { line [[Running (\S+)$]], function(program) context.executable = program end },
    { line(M.CONSOLE_HEADER), begin_table },
    { line(TIMES), add_times },
    { line [[(\S.*?)\s+(ERROR OCCURRED|SKIPPED): '(.*)']], add_trouble },
  }
  return rows, context
end

return M
