--- One metric of a run, laid out by the cases' parameters, with a summary and a count of passing cases for each column.
local dimensions = require "tare.dimensions"
local options = require "tare.options"
local stats = require "tare.stats"
local system = require "tare.system"
local tables = require "tare.table"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

---@class tare.Pivot
---@field rows? string|string[] by default, all else that tells the cases apart
---@field columns? string|string[]
---@field value? string a metric
---@field show? "value"|"ratio"|"speedup"
---@field baseline? string|number the column that the others are held against; by default the first
---@field summary? string|false as a metric's `reduce`; false or "none" for no summary rows
---@field where? table<string, any> only the cases that have these parameters or fields

---@class tare.PivotTable: tare.Table
---@field caption string
---@field unit? string of its cells' values
---@field summary_rows integer how many of the last rows are summaries

--- A case, or the place of one that a column lacks.
---@class tare.PivotEntry
---@field figure? number only if it passed
---@field failed_figure? number if it failed only its checks
---@field status string

--- What the cases of one row and column, or of a whole column, come to.
---@class tare.PivotCell
---@field figure? number
---@field failed_figure? number of a lone case that failed only its checks
---@field passed integer
---@field total integer
---@field status? string of one that did not pass

local SHOWN = { "value", "ratio", "speedup" }

---@param value any
---@param key string
local function check_show(value, key)
  if value ~= "value" and value ~= "ratio" and value ~= "speedup" then
    options.refuse("`show` must be value, ratio or speedup", text.suggest(tostring(value), SHOWN), key)
  end
end

---@param value any
---@param key string
local function check_summary(value, key)
  if value ~= false and value ~= "none" and not pcall(stats.reduce, {}, value) then
    options.refuse(
      "`summary` must be geomean, mean, median, min, max, sum, a percentile such as p90, or none",
      nil,
      key
    )
  end
end

---@type tare.OptionTypes
local TYPES = {
  rows = "string|table",
  columns = "string|table",
  value = "string",
  show = check_show,
  baseline = "string|number|boolean",
  summary = check_summary,
  where = "table",
}

---@param given any
---@return tare.Pivot[]
local function as_list(given) return type(given) == "table" and given[1] and given or { given } end

--- A reporter's option types, with those of a pivot.
---@param own tare.OptionTypes
---@return tare.OptionTypes
function M.options(own)
  for key, allowed in pairs(TYPES) do
    own[key] = allowed
  end
  function own.pivot(given, key)
    for _, pivot in ipairs(as_list(given)) do
      if type(pivot) ~= "table" then options.refuse("`pivot` must be a map, or a list of maps", nil, key) end
      options.check(pivot, TYPES, "a pivot")
    end
  end
  return own
end

---@param entries tare.PivotEntry[]
---@param how string
---@return tare.PivotCell
local function combine(entries, how)
  local figures, passed, status = {}, 0, nil
  for _, entry in ipairs(entries) do
    figures[#figures + 1] = entry.figure
    status = status or not entry.figure and entry.status or nil
    passed = passed + (entry.status == "ok" and 1 or 0)
  end
  local figure = #entries == 1 and figures[1] or stats.reduce(figures, how)
  local failed_figure = #entries == 1 and entries[1].failed_figure or nil
  return { figure = figure, failed_figure = failed_figure, passed = passed, total = #entries, status = status }
end

---@param pivot tare.Pivot
---@return string? how nil if there is to be none
local function summary_of(pivot)
  if pivot.summary == false or pivot.summary == "none" then return nil end
  return pivot.summary or "geomean"
end

---@param entry tare.PivotEntry
---@param base? number
---@param is_inverse boolean
---@return tare.PivotEntry
local function over_baseline(entry, base, is_inverse)
  local held = { status = entry.status }
  for _, key in ipairs { "figure", "failed_figure" } do
    local ratio = base and entry[key] and (is_inverse and base / entry[key] or entry[key] / base)
    held[key] = ratio and math.abs(ratio) < math.huge and ratio or nil
  end
  return held
end

---@class tare.PivotData
---@field row_names string[]
---@field columns string[] their values
---@field headings string[] the same, with the parameters' names
---@field rows { labels: string[], cells: tare.PivotCell[] }[]
---@field totals tare.PivotCell[]
---@field unit? string
---@field baseline? string

--- An item is one benchmark across the columns. A column that lacks it has not passed it.
---@param result tare.Result
---@param pivot tare.Pivot
---@return tare.PivotData
function M.compute(result, pivot)
  local value, show, how = pivot.value or "wall_time", pivot.show or "value", summary_of(pivot) or "geomean"
  local placed, names = dimensions.locate(result.cases, value, pivot.where)
  local column_names = options.names(pivot.columns or (#result.run.variants > 0 and "variant" or {}))
  local others, varying = dimensions.beside(names, column_names, placed)
  if not varying[1] then
    varying[1] = others[1] == "class" and dimensions.has(others, "method") and "method" or others[1]
  end
  local row_names = pivot.rows and options.names(pivot.rows) or varying
  local data = { row_names = row_names, columns = {}, headings = {}, rows = {}, totals = {} }
  if #placed == 0 then return data end
  for _, name in ipairs(row_names) do
    if dimensions.has(column_names, name) then
      options.refuse(('the pivot has "%s" in both rows and columns'):format(name))
    end
  end
  dimensions.require_known(column_names, names, "parameter", "pivot")
  dimensions.require_known(row_names, names, "parameter", "pivot")

  local column_of, items, item_of, better = {}, {}, {}, nil
  for _, item in ipairs(placed) do
    local case, place = item.case, item.place
    local column = #column_names > 0 and table.concat(dimensions.values(place, column_names), ", ") or value
    column = column == "" and "(none)" or column
    if not column_of[column] then
      local heading = dimensions.label(place, column_names)
      table.insert(data.columns, column)
      table.insert(data.headings, heading == "" and column or heading)
      column_of[column] = #data.columns
    end
    local key, metric = table.concat(dimensions.values(place, others), "\0"), case.metrics[value]
    if not item_of[key] then
      item_of[key] = { labels = dimensions.values(place, row_names) }
      items[#items + 1] = item_of[key]
    end
    local has_passed = case.status == "ok"
    local figure = (has_passed or item.has_failed_check) and metric and (metric.median or metric.mean) or nil
    if figure then
      data.unit, better = data.unit or metric.unit, better or metric.better
      figure = units.convert(figure, metric.unit, data.unit)
        or options.refuse(("the pivot's %s is in %s and also in %s"):format(value, data.unit, metric.unit or "no unit"))
    end
    local entry = { status = has_passed and not figure and "no value" or case.status }
    entry[has_passed and "figure" or "failed_figure"] = figure
    item_of[key][column_of[column]] = entry
  end
  data.baseline = show ~= "value" and tostring(pivot.baseline == nil and data.columns[1] or pivot.baseline) or nil
  dimensions.require_known({ data.baseline }, data.columns, "column", "pivot")
  if show == "speedup" and not better then
    options.refuse(("%s has no direction, so it has no speed-up"):format(value), "give it `better`, or use show: ratio")
  end

  local row_of, by_column = {}, {}
  for _, item in ipairs(items) do
    local key, base = table.concat(item.labels, "\0"), (item[column_of[data.baseline]] or {}).figure
    if not row_of[key] then
      row_of[key] = { labels = item.labels, cells = {} }
      data.rows[#data.rows + 1] = row_of[key]
    end
    for column = 1, #data.columns do
      local entry, cells = item[column] or { status = "missing" }, row_of[key].cells
      if data.baseline then entry = over_baseline(entry, base, show == "speedup" and better == "lower") end
      cells[column], by_column[column] = cells[column] or {}, by_column[column] or {}
      table.insert(cells[column], entry)
      table.insert(by_column[column], entry)
    end
  end
  for column = 1, #data.columns do
    data.totals[column] = combine(by_column[column], how)
    for _, row in ipairs(data.rows) do
      row.cells[column] = combine(row.cells[column], how)
    end
  end
  return data
end

---@param cell tare.PivotCell
---@param data tare.PivotData
---@param is_total? boolean
---@return tare.Cell
local function draw(cell, data, is_total)
  local figure = cell.figure or not is_total and cell.failed_figure
  if not figure then
    local why = not is_total and cell.status ~= "ok" and cell.status or "n/a"
    return { why, style = cell.passed == 0 and "red" or "dim" }
  end
  local shown = data.baseline and ("%.2f×"):format(figure) or units.format(figure, data.unit)
  if not cell.figure then return { shown .. " (failed)", status = cell.status, style = "red" } end
  local count = not is_total and cell.passed < cell.total and (" (%d/%d)"):format(cell.passed, cell.total) or ""
  return { shown .. count, value = figure, style = is_total and "bold" or nil }
end

---@param made tare.PivotTable
---@param data tare.PivotData
---@param how string
local function add_summary(made, data, how)
  ---@type tare.Cell[], tare.Cell[]
  local summary, passing = { { how, style = "bold" } }, { "passing" }
  for i, total in ipairs(data.totals) do
    summary[#data.row_names + i] = draw(total, data, true)
    passing[#data.row_names + i] = ("%d/%d"):format(total.passed, total.total)
  end
  made.summary_rows = 2
  table.move({ summary, passing }, 1, made.summary_rows, #made.rows + 1, made.rows)
end

---@param result tare.Result
---@param pivot tare.Pivot
---@return tare.PivotTable
local function table_of(result, pivot)
  local data, value = M.compute(result, pivot), pivot.value or "wall_time"
  if #data.rows == 0 then
    dimensions.require_known({ value }, dimensions.metrics(result.cases), "metric", "pivot")
    options.refuse "no case is as the pivot's `where` says"
  end
  local headings, width = { table.unpack(data.row_names) }, #data.row_names ---@type (string|tare.Column)[], integer
  for i, heading in ipairs(data.headings) do
    headings[width + i] = { heading, align = "right", value = data.columns[i] }
  end
  local made = tables.new(headings) --[[@as tare.PivotTable]]
  for _, row in ipairs(data.rows) do
    local cells = { table.unpack(row.labels) } ---@type tare.Cell[]
    for i, cell in ipairs(row.cells) do
      cells[width + i] = draw(cell, data)
    end
    made:add(cells)
  end
  made.summary_rows = 0
  local how = summary_of(pivot)
  if how then add_summary(made, data, how) end
  made.unit = not data.baseline and data.unit or nil
  made.caption = data.baseline and ("%s: %s over %s"):format(value, pivot.show, data.baseline) or value
  return made
end

--- The pivots that a reporter's options ask for: at their top, and under `pivot`. One that cannot be drawn is left out,
--- so that the report still shows the run, and its verdicts and failures.
---@param result tare.Result
---@param given table<string, any>
---@param ctx? tare.ReportContext is told of each that is left out; without it, such a pivot raises
---@return tare.PivotTable[]
function M.tables(result, given, ctx)
  local asked, made = {}, {}
  for key in pairs(TYPES) do
    asked[1] = given[key] ~= nil and given or asked[1]
  end
  for _, pivot in ipairs(as_list(given.pivot)) do
    asked[#asked + 1] = pivot
  end
  for _, pivot in ipairs(asked) do
    local ok, drawn = pcall(table_of, result, pivot)
    if ok then table.insert(made, drawn) end
    if not ok and not ctx then error(drawn, 0) end
    if not ok and ctx and result.run.status == "ok" then ctx:fail(drawn) end
    -- The failure may be why a name is missing, and its exit code should stand.
    if not ok and result.run.status ~= "ok" then system.message("tare: warning: " .. options.describe(drawn)) end
  end
  return made
end

return M
