--- One CSV of a dynamo benchmark: a row for each model, in any of the layouts that the scripts have had.
local csv = require "tare.csv"
local fs = require "tare.fs"
local options = require "tare.options"
local scan = require "tare.scan"

local M = {}

local HEAD_BYTES = 8192
local LEADING = "dev,name,batch_size,"
local COUNTERS = ",calls_captured,unique_graphs,graph_breaks,unique_graph_breaks,autograd_captures,autograd_compiles"
  .. ",cudagraph_skips"
local ACCURACY = LEADING .. "accuracy" .. COUNTERS .. ",compilation_latency"
local SIX_COLUMNS = LEADING .. "speedup,compilation_latency,compression_ratio"
local PERFORMANCE = LEADING
  .. "speedup,abs_latency,compilation_latency,compression_ratio,eager_peak_mem,dynamo_peak_mem"
  .. COUNTERS

--- A model's cells by their headings, and its `line`.
---@alias tare.DynamoRow table<string, any>

---@class tare.DynamoSheet
---@field columns string[]
---@field rows tare.DynamoRow[] of repeated rows, the last stands
---@field by_name table<string, tare.DynamoRow>
---@field mark? string the decimal mark, if the separator tells
---@field repeats integer
---@field flaws string[]

---@param cells string[]
---@return string[]? columns
local function as_header(cells)
  if tonumber(cells[3] or "") then return nil end
  local columns, has = {}, {}
  for i, cell in ipairs(cells) do
    columns[i], has[cell:lower()] = cell:lower(), true
  end
  return has.dev and has.name and columns or nil
end

---@param head string
---@return string separator, string[]? header
function M.sniff(head)
  for line in head:gmatch("[^\r\n]+") do
    for candidate in (line:lower():find("name", 1, true) and ",;\t|" or ""):gmatch(".") do
      local ok, cells = pcall(csv.rows_of(line, candidate) --[[@as function]])
      if ok and cells and as_header(cells) then return candidate, as_header(cells) end
    end
  end
  return head:match("[,;\t|]") or ","
end

--- A file whose first model crashed has no header. One beside it that is as wide has the right names.
---@param path string
---@param test string
---@param width integer
---@return string[]
local function borrow_header(path, test, width)
  for _, name in ipairs(fs.list(fs.parent(path)) or {}) do
    local is_kin = name:find("_" .. test .. "%.csv$")
    local ok, head = pcall(is_kin and scan.head or error, fs.join(fs.parent(path), name), HEAD_BYTES)
    local header = ok and head and select(2, M.sniff(head))
    if header and #header == width then return header end
  end
  return options.names(test == "accuracy" and ACCURACY or width == 6 and SIX_COLUMNS or PERFORMANCE)
end

---@param file tare.File
---@param test? string without it, the file must have a header
---@return tare.DynamoSheet
function M.read(file, test)
  local separator, header = M.sniff(scan.head(file, HEAD_BYTES))
  local lines, width, own = {}, 0, nil
  local line, flaws = 0, {}
  for text in scan.text(file):gsub("\r\n?", "\n"):gmatch("([^\n]*)\n?") do -- each by itself: a crash can cut a quote
    local ok, cells = pcall(csv.rows_of(text, separator) --[[@as function]])
    line, cells = line + 1, ok and cells or {}
    flaws[#flaws + 1] = not ok and ("line %d cannot be read"):format(line) or nil
    local columns = as_header(cells)
    own = columns or own
    if not columns and (cells[2] or "") ~= "" then
      lines[#lines + 1], width = { cells = cells, line = line, columns = own }, math.max(width, #cells)
    end
  end
  header = header
    or test and borrow_header(type(file) == "table" and file.path or tostring(file), test, width)
    or options.refuse "it has no header, and its name does not say what it holds"
  local sheet = { columns = header, rows = {}, by_name = {}, repeats = 0, mark = separator == "," and "." or nil }
  local places = {}
  for _, found in ipairs(lines) do
    local row, columns = { line = found.line }, found.columns or header
    for i, cell in ipairs(found.cells) do
      row[columns[i] or "unnamed"] = cell ~= "" and cell or nil
    end
    local flaw = not row.name and "has no name" or row.unnamed and "has more cells than there are headings"
    flaws[#flaws + 1] = flaw and ("line %d %s"):format(found.line, flaw) or nil
    if row.name then
      sheet.repeats = sheet.repeats + (places[row.name] and 1 or 0)
      places[row.name] = places[row.name] or #sheet.rows + 1
      sheet.rows[places[row.name]], sheet.by_name[row.name] = row, row
    end
  end
  sheet.flaws = flaws
  return sheet
end

--- A model that crashed has a speedup of 0.
---@param row tare.DynamoRow
---@return boolean
function M.was_timed(row)
  local cell = row.speedup or ""
  return (scan.number(cell, cell:match("[.,]")) or 0) > 0
end

---@param accuracy? string
---@return boolean
function M.passes(accuracy) return accuracy == "pass" or accuracy == "pass_due_to_skip" end

return M
