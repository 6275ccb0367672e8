--- A table in its two forms: all its rows as data for listing.js, and its first page as markup that needs no script.
local escape = require "tare.escape"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

local PAGE_ROWS = 50
local PREFIXES = { [""] = 1, M = 1e6, G = 1e9, T = 1e12 }
local PLOT = '<svg viewBox="0 0 100 20" preserveAspectRatio="none" aria-hidden="true">'
  .. '<path d="%s"/><path d="%s"/><path d="%s"/></svg>'

--- What a figure such as "1.5 ms" is sorted by, in the first unit of its column. A range goes by its lower end.
---@param figure string
---@param column { unit: string? }
---@return number?
local function quantity(figure, column)
  local digits, prefix, unit = figure:match("^[±+]*(%-?[%d.]+e?[-+]?%d*)([MGT]?) ?(.*)$")
  unit = unit and unit:gsub(" ?….*", ""):gsub(" ?%*$", "")
  local number = tonumber(digits)
  if not number then return nil end
  column.unit = column.unit or unit ~= "" and unit or nil
  return units.convert(number * PREFIXES[prefix], unit, column.unit) or number * PREFIXES[prefix]
end

--- Beside its text and style, a cell may have a `value` to sort by and a `plot`: the paths of a guide, a line and
--- dots; or an `href`. A column may have `ticks`, which label its plots, and `is_prose`. A row may have the number of
--- its `detail`, the metric in `focus` there, and `keywords` for searches.
---@param source table a tare.Table, perhaps with `caption` and `summary_rows`
---@return table data a Listing, as listing.js describes it
function M.data(source)
  local columns, rows, details, focuses, keywords = {}, {}, {}, {}, {}
  for i, column in ipairs(source.columns) do
    local kind = (column.align or "left") ~= "left" and "figure" or column.is_prose and "prose" or "word"
    kind = (column[1] == "trials" or column[1] == "history") and kind == "word" and "bars" or kind
    if column[1] == "min … max" then kind = "figure" end
    columns[i] = { heading = text.printable(column[1]), kind = kind, ticks = column.ticks }
  end
  for position, row in ipairs(source.rows) do
    local cells = {}
    for i, column in ipairs(columns) do
      local cell = type(row[i]) == "table" and row[i] or { row[i] }
      local plain = type(cell[1]) == "number" and units.exact(cell[1]) or text.printable(tostring(cell[1] or ""))
      local value = cell.value or column.kind == "figure" and quantity(plain, column)
      cells[i] = plain
      if cell.style or value or cell.plot then cells[i] = { plain, cell.style or "", value, cell.plot } end
      if cell.href then cells[i] = { plain, cell.style or "", value, false, cell.href } end
    end
    rows[position], details[position] = cells, row.detail or 0
    focuses[position], keywords[position] = text.printable(row.focus or ""), text.printable(row.keywords or "")
  end
  local caption = source.caption and text.printable(source.caption)
  local summaries = source.summary_rows or 0
  return {
    caption = caption,
    columns = columns,
    rows = rows,
    details = details,
    focuses = (source.rows[1] or {}).focus and focuses,
    keywords = (source.rows[1] or {}).keywords and keywords,
    summaries = summaries,
    page = PAGE_ROWS,
  }
end

---@param cells (string|table)[]
---@param columns table[]
---@return string
local function row_markup(cells, columns)
  local parts = {}
  for i, cell in ipairs(cells) do
    cell = type(cell) == "table" and cell or { cell, "" }
    local content = cell[4] and PLOT:format(table.unpack(cell[4])) or escape.xml(cell[1] --[[@as string]])
    if cell[5] then content = ('<a href="%s" rel="noreferrer">%s</a>'):format(escape.xml(cell[5]), content) end
    parts[i] = ('<td class="%s %s">%s</td>'):format(columns[i].kind, cell[2], content)
  end
  return "<tr>" .. table.concat(parts) .. "</tr>\n"
end

---@param data table from `data`
---@return string
function M.markup(data)
  local parts = { '<div class="listing">', data.caption and "<h3>" .. escape.xml(data.caption) .. "</h3>" or "" }
  parts[#parts + 1] = '<div class="scroller" tabindex="0"><table><thead><tr>'
  for _, column in ipairs(data.columns) do
    local ticks = column.ticks and '<span class="ticks"><i>' .. table.concat(column.ticks, "</i><i>") .. "</i></span>"
    parts[#parts + 1] = ('<th scope="col" class="%s">%s</th>'):format(column.kind, ticks or escape.xml(column.heading))
  end
  parts[#parts + 1] = "</tr></thead>\n<tbody>"
  local count = #data.rows - data.summaries
  for i = 1, math.min(count, PAGE_ROWS) do
    parts[#parts + 1] = row_markup(data.rows[i], data.columns)
  end
  parts[#parts + 1] = "</tbody><tfoot>"
  for i = count + 1, #data.rows do
    parts[#parts + 1] = row_markup(data.rows[i], data.columns)
  end
  local note = count > PAGE_ROWS and ("The first %d of %d; the rest need JavaScript."):format(PAGE_ROWS, count) or ""
  return table.concat(parts) .. '</tfoot></table></div><p class="pager">' .. note .. "</p></div>"
end

return M
