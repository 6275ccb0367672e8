--- A sheet with a row for each trial: a `name` column, numbers as metrics, and other columns as parameters.
local csv = require "tare.csv"
local options = require "tare.options"
local scan = require "tare.scan"
local units = require "tare.units"

---@type tare.Parser
local parser = {}

local HEAD_BYTES = 64 * 1024
local FAILURES = { failed = true, timeout = true, error = true }
local BLANKS = { [""] = true, ["-"] = true, ["—"] = true, ["n/a"] = true, ["#n/a"] = true, na = true, null = true }

---@class tare.SheetColumn
---@field name string
---@field unit? string
---@field numbers integer
---@field texts integer
---@field first_text? string where, and what
---@field marks table<string, true> the decimal marks that its cells show

--- The header is the first line with a `name` cell among others, and shows the separator.
---@param head string
---@return string? separator, integer? lines_before, string[]? cells
local function find_header(head)
  local count = 0
  for line in head:gsub("\r\n?", "\n"):gmatch("([^\n]*)\n?") do
    for separator in (line:lower():find("name", 1, true) and "\t;,|" or ""):gmatch(".") do
      local ok, cells = pcall(csv.rows_of(line, separator) --[[@as function]])
      for _, cell in ipairs(ok and #cells > 1 and cells or {}) do
        if cell:lower() == "name" then return separator, count, cells end
      end
    end
    count = count + 1
  end
end

function parser.detect(head) return not head:find('^%s*[{%[]%s*[{"]') and find_header(head) and 0.4 end

--- Without the apostrophe that keeps a spreadsheet from reading text as a formula or a number.
---@param cell string
---@return string
local function unguarded(cell) return cell:match("^'( *[=+@%-.%d].*)") or cell end

---@param cells string[]
---@return tare.SheetColumn[]
local function read_header(cells)
  local columns, seen = {}, {}
  for i, cell in ipairs(cells) do
    local heading = unguarded(cell):gsub("\u{A0}", " "):gsub("%s+", " ")
    local name, unit = heading:match(heading:find("%]$") and "^(.-) ?(%b[])$" or "^(.-) ?(%b())$")
    name, unit = (name or heading):lower(), unit and unit:match("^. ?(.-) ?.$")
    unit = unit and units.convert(1, unit:lower(), "s") and unit:lower() or unit
    if seen[name] and name ~= "" then options.refuse(('the header has the column "%s" twice'):format(name)) end
    columns[i], seen[name] =
      { name = name, unit = unit ~= "" and unit or nil, numbers = 0, texts = 0, marks = {} }, true
  end
  for name in pairs(seen.status and seen or {}) do
    if seen[name:gsub(" n$", " stddev")] and name:find(" n$") then
      options.refuse("its rows are cases' summaries, not trials", "import the sheet of trials, or the result's JSON")
    end
  end
  return columns
end

--- Calls `visit` with each row that is neither empty nor the header again.
---@param source tare.Source
---@param separator string
---@param skipped integer
---@param header string[]
---@param visit fun(cells: string[], line: integer)
local function each_row(source, separator, skipped, header, visit)
  local header_text = table.concat(header, "\n"):lower()
  for cells, line in csv.rows(source, separator, skipped) do
    local text = table.concat(cells, "\n")
    if text:find("[^\n]") and text:lower() ~= header_text then visit(cells, line) end
  end
end

--- A number with a known unit is a number too, in a column whose header gives one.
---@param cell string
---@param column tare.SheetColumn
---@param mark? string
---@return number?, string?
local function read_cell(cell, column, mark)
  local value, unit, shown = scan.number(cell, mark)
  if cell:find("^%d+%.%d+%.%d+%.%d+$") then return nil end -- an address
  if value and unit and unit ~= "%" and not (unit == column.unit or units.convert(1, unit, column.unit or "s")) then
    return nil
  end
  if shown then column.marks[shown] = true end
  return value, unit
end

--- Whether a column is a metric. One that is mostly numbers, with some text, could be meant either way.
---@param column tare.SheetColumn
---@return boolean
local function is_metric(column)
  if column.name == "name" or (column.numbers <= column.texts and not column.unit) then
    return column.texts == 0 and column.name ~= "name"
  end
  if column.texts > 0 then
    options.refuse(
      ('%s in the column "%s", which otherwise holds numbers'):format(column.first_text, column.name),
      "leave the cell empty, or make every cell of the column text"
    )
  end
  return true
end

--- A cell such as 1,234 or 1.234 follows its column's other cells. Without their word its mark is the decimal one,
--- unless the separator or another column speaks against that.
---@param cell string
---@param column tare.SheetColumn
---@param sheet_marks table<string, true>
---@param separator string
---@return number?, string?
local function read_figure(cell, column, sheet_marks, separator)
  local with_point, unit = read_cell(cell, column, ".")
  local with_comma = cell:find("[.,]%d%d%d") and read_cell(cell, column, ",") or with_point
  if with_point == with_comma or with_point ~= with_point then return with_point, unit end
  local own, other = cell:match("[.,]"), cell:find(",") and "." or ","
  local mark = column.marks["."] ~= column.marks[","] and next(column.marks)
    or separator == "," and "."
    or not sheet_marks[other] and own
  return mark == "." and with_point or mark == "," and with_comma or nil, unit
end

function parser.parse(source, emit)
  local separator, skipped, header = find_header(scan.head(source, HEAD_BYTES))
  if not (separator and skipped and header) then
    return options.refuse 'no line near its start has a "name" column beside others'
  end
  local columns, sheet_marks = read_header(header), {}
  each_row(source, separator, skipped, header, function(cells, line)
    for i, cell in ipairs(cells) do
      local column = columns[i]
      if cell ~= "" and (not column or column.name == "") and i > 1 then
        options.refuse(
          ('line %d: "%s" stands under no heading'):format(line, cell),
          "a number with a comma in it needs quotes"
        )
      elseif column and not BLANKS[cell:lower()] then
        local value, note = read_cell(cell, column)
        local kind = (value or note == "ambiguous") and "numbers" or "texts"
        column[kind] = column[kind] + 1
        column.first_text = column.first_text or kind == "texts" and ('line %d: "%s" is'):format(line, cell) or nil
      end
    end
  end)
  local metrics, params, bare, name_at = {}, {}, {}, nil
  for i, column in ipairs(columns) do
    name_at = column.name == "name" and i or name_at
    if column.name ~= "" and column.name ~= "name" then table.insert(is_metric(column) and metrics or params, i) end
    if params[#params] == i and column.numbers > 0 then
      local warning = '%s: the column "%s" has both numbers and text, and is read as a parameter'
      emit { run = { warnings = { warning:format(source.name, column.name) } } }
    end
    for mark in pairs(metrics[#metrics] == i and column.marks or {}) do
      sheet_marks[mark] = true
    end
  end
  each_row(source, separator, skipped, header, function(cells, line)
    local finding = { case = unguarded(cells[name_at] or ""), metrics = {}, params = {} }
    for _, i in ipairs(metrics) do
      local cell, column = cells[i] or "", columns[i]
      if not BLANKS[cell:lower()] then
        local value, unit = read_figure(cell, column, sheet_marks, separator)
        if not value then
          return options.refuse(
            ('line %d: the mark in "%s" may stand for thousands or for decimals'):format(line, cell)
          )
        end
        table.insert(finding.metrics, {
          name = column.name,
          value = column.unit and unit and units.convert(value, unit, column.unit) or value,
          unit = column.unit or unit,
        })
      end
    end
    for _, i in ipairs(params) do
      finding.params[columns[i].name] = (cells[i] or "") ~= "" and unguarded(cells[i]) or nil
    end
    if #finding.metrics == 0 and FAILURES[(finding.params.status or ""):lower()] then
      finding.status, finding.params.status = finding.params.status:lower(), nil
      finding.message = ("line %d of %s says so"):format(line, source.name)
    end
    if #finding.metrics == 0 and not finding.status then
      bare[#bare + 1] = line
    elseif finding.case == "" then
      options.refuse(("line %d has no name"):format(line))
    else
      emit(finding)
    end
  end)
  if bare[1] then
    local more = bare[2] and (", as are %d more"):format(#bare - 1) or ""
    local warning = ("%s, line %d: a row without a number is left out%s"):format(source.name, bare[1], more)
    emit { run = { warnings = { warning } } }
  end
end

return { parser = parser }
