--- A sheet with a row for each trial. One column names the case, numbers are metrics, and other text gives parameters.
local cell_of = require "tare.suites.csv.cells"
local columns_of = require "tare.suites.csv.columns"
local layouts = require "tare.suites.csv.layout"
local options = require "tare.options"
local scan = require "tare.scan"
local system = require "tare.system"
local units = require "tare.units"

---@type tare.Parser
local parser = { options = { name = "string", params = "string|table", ignore = "string|table" } }

local HEAD_BYTES = 64 * 1024
local SUMS = cell_of.set_of "total totals grandtotal sum overall average avg mean"
local SUM_TOLERANCE = 0.01 -- The rows may have been rounded.

function parser.detect(head) return not head:find('^%s*[{%[]%s*[{"]') and layouts.find(head, "name") and 0.4 end

---@class tare.Sheet
---@field source tare.Source
---@field separator string
---@field columns tare.SheetColumn[]
---@field name? tare.SheetColumn
---@field metrics tare.SheetColumn[]
---@field params tare.SheetColumn[]
---@field statuses tare.SheetColumn[]
---@field marks table<string, true> the decimal marks that its metrics show
---@field sums table<string, number> of each metric, over the rows so far
---@field row_count integer of those rows
---@field last_name? string
---@field is_named_as_sum? boolean the last row is
---@field warnings string[]
local Sheet = {}
Sheet.__index = Sheet

---@param message string
function Sheet:warn(message) table.insert(self.warnings, self.source.name .. message) end

---@param columns tare.SheetColumn[]
---@return string
local function listed(columns)
  local names = {}
  for i, column in ipairs(columns) do
    names[i] = column.name ~= "" and column.name or "the first column"
  end
  return names[1] and table.concat(names, ", ") or "none"
end

function Sheet:tell_roles()
  local parts = {
    "name: " .. (self.name and listed { self.name } or "none"),
    "parameters: " .. listed(self.params),
    "metrics: " .. listed(self.metrics),
  }
  local ignored = columns_of.of_role(self.columns, "ignored")
  if self.statuses[1] then table.insert(parts, "status: " .. listed(self.statuses)) end
  if ignored[1] then table.insert(parts, "ignored: " .. listed(ignored)) end
  local flags = "--with name=COLUMN, --with params=A,B and --with ignore=A,B change that"
  system.message(("tare: %s: %s (%s)"):format(self.source.name, table.concat(parts, "; "), flags))
end

---@param column tare.SheetColumn
---@param cell string
---@param line integer
---@return tare.Record
function Sheet:record(column, cell, line)
  local value, unit = cell_of.figure(cell, column, self.marks, self.separator)
  if not value then
    return options.refuse(('line %d: the mark in "%s" may stand for thousands or for decimals'):format(line, cell))
  end
  if column.unit and unit then value = units.convert(value, unit, column.unit) or value end
  return { name = column.name, value = value, unit = column.unit or unit or column.stated_unit, better = column.better }
end

---@param cells string[]
---@param line integer
---@return tare.Finding
function Sheet:finding(cells, line)
  local finding = { case = self.name and cell_of.unguarded(cells[self.name.position] or ""), metrics = {} }
  if self.params[1] then finding.params = {} end
  -- The file's name would keep two sheets of one sweep from being compared.
  if not self.name and self.params[1] then finding.case = "sheet" end
  for _, column in ipairs(self.columns) do
    local cell = cells[column.position] or ""
    local status = column.statuses + #self.statuses > 0 and columns_of.status(column, cell)
    if status and status ~= "ok" and not finding.status then
      finding.status = status
      finding.message = ('line %d of %s has "%s" under %s'):format(line, self.source.name, cell, column.name)
    end
    if column.role == "metric" and not status and not cell_of.is_blank(cell) then
      table.insert(finding.metrics, self:record(column, cell, line))
    elseif column.role == "param" and cell ~= "" then
      finding.params[column.name] = cell_of.unguarded(cell)
    end
  end
  if self.statuses[1] and not finding.status then finding.former_params = self:params_with_statuses(finding, cells) end
  return finding
end

--- Version 0.1.0 took the status of a row that passed for a parameter.
---@param finding tare.Finding
---@param cells string[]
---@return table<string, string>?
function Sheet:params_with_statuses(finding, cells)
  local params = nil
  for _, column in ipairs(self.statuses) do
    local cell = cells[column.position] or ""
    if cell ~= "" and column.numbers == 0 then
      params = params or {}
      params[column.name] = cell
    end
  end
  for name, value in pairs(params and finding.params or {}) do
    params[name] = value
  end
  return params
end

--- A benchmark may well be called "total", so the row must also hold the sum or the mean of those above it.
---@param finding tare.Finding
---@return boolean
function Sheet:is_sum(finding)
  if finding.case ~= self.last_name then
    self.last_name = finding.case
    self.is_named_as_sum = SUMS[(finding.case or ""):lower():gsub("%A", "")]
  end
  if self.row_count < 2 or not self.is_named_as_sum then return false end
  local has_match = false
  for _, record in ipairs(finding.metrics) do
    local sum, matches = self.sums[record.name] or 0, false
    for _, expected in ipairs { sum, sum / self.row_count } do
      if math.abs(record.value - expected) <= SUM_TOLERANCE * math.abs(expected) then matches = true end
    end
    if record.better == "lower" and not matches then return false end
    if matches and record.value ~= 0 then has_match = true end
  end
  return has_match
end

---@param finding tare.Finding
function Sheet:add_to_sums(finding)
  self.row_count = self.row_count + 1
  for _, record in ipairs(finding.metrics) do
    self.sums[record.name] = (self.sums[record.name] or 0) + record.value
  end
end

---@param source tare.Source
---@param layout tare.SheetLayout
---@return tare.Sheet
local function open_sheet(source, layout)
  local columns = columns_of.read(source, layout)
  local sheet = setmetatable({
    source = source,
    separator = layout.separator,
    columns = columns,
    name = columns_of.of_role(columns, "name")[1],
    metrics = columns_of.of_role(columns, "metric"),
    params = columns_of.of_role(columns, "param"),
    statuses = columns_of.of_role(columns, "status"),
    marks = {},
    sums = {},
    row_count = 0,
    warnings = {},
  }, Sheet)
  for _, column in ipairs(sheet.metrics) do
    if column.varies and column.is_doubtful then
      local warning = ": rows that differ in %s are trials of one case; if it is a setting, give --with params=%s"
      sheet:warn(warning:format(column.name, column.name))
    end
    column.stated_unit = units.of_name(column.name)
    for mark in pairs(column.marks) do
      sheet.marks[mark] = true
    end
  end
  for _, column in ipairs(source.with.params and {} or sheet.params) do
    if column.numbers > 0 and column.texts > 0 then
      sheet:warn((': the column "%s" has both numbers and text, and is read as a parameter'):format(column.name))
    end
  end
  return sheet
end

function parser.parse(source, emit)
  local layout = layouts.find(scan.head(source, HEAD_BYTES), (source.with.name or "name"):lower())
  if not layout then return options.refuse "no line near its start is a header above rows with numbers" end
  local sheet, bare_lines = open_sheet(source, layout), {}
  if source.is_import then sheet:tell_roles() end
  if not sheet.name then emit { run = { settings = { file = source.title } } } end
  layouts.each_row(source, layout, function(cells, line)
    local finding = sheet:finding(cells, line)
    if #finding.metrics == 0 and not finding.status then
      table.insert(bare_lines, line)
    elseif finding.case == "" then
      options.refuse(("line %d has no name"):format(line))
    elseif sheet:is_sum(finding) then
      sheet:warn((', line %d: "%s" sums up the rows above it, and is left out'):format(line, finding.case))
    else
      sheet:add_to_sums(finding)
      emit(finding)
    end
  end)
  if bare_lines[1] then
    local more = bare_lines[2] and (", as are %d more"):format(#bare_lines - 1) or ""
    sheet:warn((", line %d: a row without a number is left out%s"):format(bare_lines[1], more))
  end
  emit { run = { warnings = sheet.warnings } }
end

return { parser = parser }
