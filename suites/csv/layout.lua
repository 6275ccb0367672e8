--- Where a sheet's header is, and its rows.
local cell_of = require "tare.suites.csv.cells"
local csv = require "tare.csv"
local scan = require "tare.scan"

local M = {}

local SEPARATORS = { "\t", ";", ",", "|" }
-- Without a `name` cell to go by, a header stands near the top, above rows that nearly all have its width.
local MOST_TITLE_LINES, ROWS_TO_LOOK_AT, LEAST_SHARE_OF_ROWS = 20, 20, 0.8

---@class tare.SheetLayout
---@field separator string
---@field lines_before integer
---@field header string[]

---@param line string
---@param separator string
---@return string[]
local function cells_of(line, separator)
  local ok, cells = pcall(csv.rows_of(line, separator) --[[@as function]])
  return ok and cells or {}
end

--- An empty row, or the line of dashes under a Markdown table's header.
---@param text string
---@return boolean
local function is_filler(text) return not text:find "[^-%s,;|:]" end

---@param cells string[]
---@return integer filled, integer numbers
local function count_cells(cells)
  local filled, numbers = 0, 0
  for _, cell in ipairs(cells) do
    if cell ~= "" then filled = filled + 1 end
    if cell:find "^[-+]?[.,]?%d" and scan.number(cell, ".") then numbers = numbers + 1 end
  end
  return filled, numbers
end

---@param cells string[]
---@return boolean
local function has_status(cells)
  for _, cell in ipairs(cells) do
    if cell_of.status(cell) and cell:lower() ~= "error" then return true end
  end
  return false
end

---@param lines string[]
---@param position integer
---@param separator string
---@return boolean
local function is_header(lines, position, separator)
  local header = cells_of(lines[position], separator)
  local filled, numbers = count_cells(header)
  if filled < 2 or 2 * numbers >= filled then return false end
  local rows, fitting = 0, 0
  for i = position + 1, #lines do
    if not is_filler(lines[i]) then
      local cells = cells_of(lines[i], separator)
      local _, row_numbers = count_cells(cells)
      -- A title above the header is followed by text, and a row of results by no more numbers than it has itself.
      if rows == 0 and row_numbers <= numbers and not has_status(cells) then return false end
      rows = rows + 1
      if #cells >= filled and #cells <= #header + 1 then fitting = fitting + 1 end
    end
    if rows == ROWS_TO_LOOK_AT then break end
  end
  return rows > 0 and fitting >= LEAST_SHARE_OF_ROWS * rows
end

---@param lines string[]
---@param wanted string in lower case
---@return tare.SheetLayout?
local function find_by_heading(lines, wanted)
  for position, line in ipairs(lines) do
    for _, separator in ipairs(line:lower():find(wanted, 1, true) and SEPARATORS or {}) do
      local cells = cells_of(line, separator)
      for _, cell in ipairs(#cells > 1 and cells or {}) do
        if cell:lower() == wanted then return { separator = separator, lines_before = position - 1, header = cells } end
      end
    end
  end
end

---@param lines string[]
---@return tare.SheetLayout?
local function find_by_shape(lines)
  for position = 1, math.min(#lines, MOST_TITLE_LINES) do
    for _, separator in ipairs(SEPARATORS) do
      if is_header(lines, position, separator) then
        return { separator = separator, lines_before = position - 1, header = cells_of(lines[position], separator) }
      end
    end
  end
end

--- The header shows the separator.
---@param head string the start of the file
---@param name_heading string of the column that names the cases, if the sheet has it
---@return tare.SheetLayout?
function M.find(head, name_heading)
  local lines = {}
  for line in head:gsub("\r\n?", "\n"):gmatch("([^\n]*)\n?") do
    table.insert(lines, line)
  end
  return find_by_heading(lines, name_heading) or find_by_shape(lines)
end

--- Calls `visit` with each row that is neither empty nor the header again.
---@param source tare.Source
---@param layout tare.SheetLayout
---@param visit fun(cells: string[], line: integer)
function M.each_row(source, layout, visit)
  local header_text = table.concat(layout.header, "\n"):lower()
  for cells, line in csv.rows(source, layout.separator, layout.lines_before) do
    -- The first cell alone nearly always shows that a row is neither.
    local first = cells[1]
    local text = (is_filler(first) or #first == #layout.header[1]) and table.concat(cells, "\n")
    if not text or not is_filler(text) and text:lower() ~= header_text then visit(cells, line) end
  end
end

return M
