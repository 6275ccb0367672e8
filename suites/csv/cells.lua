--- What one cell of a sheet holds.
local formats = require "tare.formats"
local scan = require "tare.scan"
local units = require "tare.units"

local M = {}

---@param words string
---@return table<string, true>
function M.set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

local BLANKS = M.set_of "- — n/a #n/a na n.a. null"
local LONGEST_BLANK = 4
local STATUSES = {
  ok = M.set_of "ok pass passed success succeeded successful done completed finished valid",
  failed = M.set_of "failed fail failure crash crashed segfault oom outofmemory killed aborted invalid dnf",
  timeout = M.set_of "timeout timedout",
  error = M.set_of "error err",
  skipped = M.set_of "skip skipped",
}
local STATUS_OF_WORD = {} ---@type table<string, tare.Status>
for status, words in pairs(STATUSES) do
  for word in pairs(words) do
    STATUS_OF_WORD[word] = status
  end
end
local DATES =
  { "^%d%d%d%d[-/.]%d%d?[-/.]%d%d?%f[^%d.]", "^%d%d?[-/.]%d%d?[-/.]%d%d%d%d%f[^%d.]", "^%d%d?/%d%d?/%d%d%f[%D]" }
local MONTHS = M.set_of "jan feb mar apr may jun jul aug sep oct nov dec"

---@param cell string
---@return boolean
function M.is_blank(cell) return cell == "" or #cell <= LONGEST_BLANK and BLANKS[cell:lower()] == true end

--- What a word such as "passed", "OOM" or "timed out" says of a trial.
---@param cell string
---@return tare.Status?
function M.status(cell)
  -- In tare's own sheets these rows have no figures, and are no failures.
  if cell == "repeated" or cell == "failed as expected" then return "ok" end
  local lowered = cell:lower():gsub("^case ", "") -- tare's own sheets say so of a good trial of a case that failed.
  return STATUS_OF_WORD[lowered:gsub("[ _-]", "")]
    or STATUS_OF_WORD[lowered:match "^(%a+) *[:(]" or lowered:match "^(%a+ed) " or ""]
end

---@param cell string
---@return boolean
function M.is_date(cell)
  for _, pattern in ipairs(DATES) do
    if cell:find(pattern) then return true end
  end
  for month in (cell:find "%f[%d][12]%d%d%d%f[%D]" and cell:lower() or ""):gmatch "%f[%a](%a%a%a)%a*%f[%A]" do
    if MONTHS[month] and cell:find "%f[%d]%d%d?%f[%D]" and cell:find " " then return true end
  end
  return false
end

--- Without the apostrophe that keeps a spreadsheet from reading text as a formula or a number.
---@param cell string
---@return string
function M.unguarded(cell) return cell:match("^'( *[=+@%-.%d].*)") or cell end

--- A number with a unit is a number too, if that is a time or suits its column.
---@param cell string
---@param column tare.SheetColumn
---@param mark? string
---@return number?, string?
function M.number(cell, column, mark)
  local value, unit, shown = scan.number(cell, mark)
  if #cell >= #"0.0.0.0" and cell:find("^%d+%.%d+%.%d+%.%d+$") then return nil end -- It is an address.
  if value and unit and unit ~= "%" and unit ~= column.unit and not units.convert(1, unit, column.unit or "s") then
    if column.unit or not column.takes_any_unit or not formats.direction(unit) then return nil end
  end
  if shown then column.marks[shown] = true end
  return value, unit
end

--- A cell such as 1,234 or 1.234 follows its column's other cells. Without their word its mark is the decimal one,
--- unless the separator or another column speaks against that.
---@param cell string
---@param column tare.SheetColumn
---@param sheet_marks table<string, true>
---@param separator string
---@return number?, string?
function M.figure(cell, column, sheet_marks, separator)
  local with_point, unit = M.number(cell, column, ".")
  local with_comma = cell:find("[.,]%d%d%d") and M.number(cell, column, ",") or with_point
  if with_point == with_comma or with_point ~= with_point then return with_point, unit end
  local own, other = cell:match("[.,]"), cell:find(",") and "." or ","
  local mark = column.marks["."] ~= column.marks[","] and next(column.marks)
    or separator == "," and "."
    or not sheet_marks[other] and own
  return mark == "." and with_point or mark == "," and with_comma or nil, unit
end

return M
