--- One metric of a run, laid out by the cases' parameters, with a summary and a count of passing cases for each column.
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
---@field summary? string as a metric's `reduce`
---@field where? table<string, any> only the cases that have these parameters or fields

---@class tare.PivotTable: tare.Table
---@field caption string
---@field unit? string of its cells' values
---@field summary_rows integer how many of the last rows are summaries

--- A case, or the place of one that a column lacks.
---@class tare.PivotEntry
---@field figure? number only if it passed
---@field status string

--- What the cases of one row and column, or of a whole column, come to.
---@class tare.PivotCell
---@field figure? number
---@field passed integer
---@field total integer
---@field status? string of one that did not pass

local FIELDS = { "class", "parent", "method", "variant", "device" }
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
  if not pcall(stats.reduce, {}, value) then
    options.refuse("`summary` must be geomean, mean, median, min, max, sum or a percentile such as p90", nil, key)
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

--- For each case that takes part, the values of all that tells cases apart. A child has its parent's parameters too.
---@param cases tare.Case[]
---@param metric string
---@param where table<string, any>
---@return table<string, string>[] places, tare.Case[] cases, string[] dimensions
local function locate(cases, metric, where)
  local places, kept, dimensions, known = {}, {}, { table.unpack(FIELDS) }, {}
  local has_metric, has_any, parent = {}, {}, nil
  for _, name in ipairs(FIELDS) do
    known[name] = true
  end
  ---@param case tare.Case
  ---@return string depth, string class
  local function level(case)
    local depth = case.parent and "child" or "own"
    return depth, depth .. " " .. (case.class or "")
  end
  for _, case in ipairs(cases) do
    local depth, class = level(case)
    has_any[class] = has_any[class] or next(case.metrics) ~= nil
    if case.metrics[metric] then
      has_metric[depth], has_metric[class] = true, true
    end
  end
  for _, case in ipairs(cases) do
    parent = case.parent and parent or case
    local depth, class = level(case)
    -- A class that measures other things is left out. One that measured nothing may have failed to measure this.
    if has_metric[class] or has_metric[depth] and not has_any[class] then
      local place = { class = case.class, method = case.method, variant = case.variant, device = case.device }
      place.parent = case.parent and parent.method
      for _, params in ipairs { parent.params, case.params } do
        for name, value in pairs(params) do
          if not known[name] then table.insert(dimensions, name) end
          place[name], known[name] = value, true
        end
      end
      local is_wanted = true
      for name, value in pairs(where) do
        is_wanted = is_wanted and place[name] == tostring(value)
      end
      if is_wanted then
        places[#places + 1], kept[#kept + 1] = place, case
      end
    end
  end
  return places, kept, dimensions
end

---@param place table<string, string>
---@param names string[]
---@return string[]
local function labels_of(place, names)
  local labels = {}
  for i, name in ipairs(names) do
    labels[i] = place[name] or ""
  end
  return labels
end

--- The dimensions that are not among `columns`, and those of them that vary.
---@param dimensions string[]
---@param columns string[]
---@param places table<string, string>[]
---@return string[] others, string[] varying
local function beside(dimensions, columns, places)
  local others, varying, is_column = {}, {}, {}
  for _, name in ipairs(columns) do
    is_column[name] = true
  end
  for _, name in ipairs(dimensions) do
    if not is_column[name] then table.insert(others, name) end
    for _, place in ipairs(is_column[name] and {} or places) do
      if place[name] ~= places[1][name] then
        varying[#varying + 1] = name
        break
      end
    end
  end
  return others, #varying > 0 and varying or { others[1] == "class" and not is_column.method and "method" or others[1] }
end

---@param names string[]
---@param name string
---@return boolean
local function has(names, name)
  return ("\0" .. table.concat(names, "\0") .. "\0"):find("\0" .. name .. "\0", 1, true) ~= nil
end

---@param names string[]
---@param known string[]
---@param what string
local function check_known(names, known, what)
  for _, name in ipairs(names) do
    if not has(known, name) then
      options.refuse(('no case has the %s "%s" that the pivot names'):format(what, name), text.suggest(name, known))
    end
  end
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
  return { figure = figure, passed = passed, total = #entries, status = status }
end

---@class tare.PivotData
---@field row_names string[]
---@field columns string[] their headings
---@field rows { labels: string[], cells: tare.PivotCell[] }[]
---@field totals tare.PivotCell[]
---@field unit? string
---@field baseline? string

--- An item is one benchmark across the columns. A column that lacks it has not passed it.
---@param result tare.Result
---@param pivot tare.Pivot
---@return tare.PivotData
function M.compute(result, pivot)
  local value, show, how = pivot.value or "wall_time", pivot.show or "value", pivot.summary or "geomean"
  local places, cases, dimensions = locate(result.cases, value, pivot.where or {})
  local column_names = options.names(pivot.columns or (#result.run.variants > 0 and "variant" or {}))
  local others, varying = beside(dimensions, column_names, places)
  local data = { row_names = pivot.rows and options.names(pivot.rows) or varying, columns = {}, rows = {}, totals = {} }
  if #cases == 0 then return data end
  for _, name in ipairs(data.row_names) do
    if has(column_names, name) then options.refuse(('the pivot has "%s" in both rows and columns'):format(name)) end
  end
  check_known(column_names, dimensions, "parameter")
  check_known(data.row_names, dimensions, "parameter")

  local column_of, items, item_of, better = {}, {}, {}, nil
  for i, case in ipairs(cases) do
    local heading = #column_names > 0 and table.concat(labels_of(places[i], column_names), ", ") or value
    heading = heading == "" and "(none)" or heading
    if not column_of[heading] then
      data.columns[#data.columns + 1], column_of[heading] = heading, #data.columns + 1
    end
    local key, metric = table.concat(labels_of(places[i], others), "\0"), case.metrics[value]
    if not item_of[key] then
      item_of[key] = { labels = labels_of(places[i], data.row_names) }
      items[#items + 1] = item_of[key]
    end
    local figure = case.status == "ok" and metric and (metric.median or metric.mean) or nil
    if figure then
      data.unit, better = data.unit or metric.unit, better or metric.better
      figure = units.convert(figure, metric.unit, data.unit)
        or options.refuse(("the pivot's %s is in %s and also in %s"):format(value, data.unit, metric.unit or "no unit"))
    end
    local is_measured = figure or case.status ~= "ok"
    item_of[key][column_of[heading]] = { figure = figure, status = is_measured and case.status or "no value" }
  end
  data.baseline = show ~= "value" and tostring(pivot.baseline == nil and data.columns[1] or pivot.baseline) or nil
  check_known({ data.baseline }, data.columns, "column")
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
      if data.baseline and entry.figure then
        local ratio = base and (show == "speedup" and better == "lower" and base / entry.figure or entry.figure / base)
        entry = { figure = ratio and math.abs(ratio) < math.huge and ratio or nil, status = entry.status }
      end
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
  if not cell.figure then
    local why = not is_total and cell.status ~= "ok" and cell.status or "n/a"
    return { why, style = cell.passed == 0 and "red" or "dim" }
  end
  local shown = data.baseline and ("%.2f×"):format(cell.figure) or units.format(cell.figure, data.unit)
  local count = not is_total and cell.passed < cell.total and (" (%d/%d)"):format(cell.passed, cell.total) or ""
  return { shown .. count, value = cell.figure, style = is_total and "bold" or nil }
end

---@param result tare.Result
---@param pivot tare.Pivot
---@return tare.PivotTable
local function table_of(result, pivot)
  local data, value = M.compute(result, pivot), pivot.value or "wall_time"
  if #data.rows == 0 then
    local known = {}
    for _, case in ipairs(result.cases) do
      for name in pairs(case.metrics) do
        known[name] = true
      end
    end
    if known[value] then options.refuse "no case is as the pivot's `where` says" end
    options.refuse(
      ('no case has the metric "%s" that the pivot names'):format(value),
      text.suggest(value, options.keys(known))
    )
  end
  local headings, width = { table.unpack(data.row_names) }, #data.row_names ---@type (string|tare.Column)[], integer
  for i, heading in ipairs(data.columns) do
    headings[width + i] = { heading, align = "right" }
  end
  local made = tables.new(headings) --[[@as tare.PivotTable]]
  for _, row in ipairs(data.rows) do
    local cells = { table.unpack(row.labels) } ---@type tare.Cell[]
    for i, cell in ipairs(row.cells) do
      cells[width + i] = draw(cell, data)
    end
    made:add(cells)
  end
  ---@type tare.Cell[], tare.Cell[]
  local summary, passing = { { pivot.summary or "geomean", style = "bold" } }, { "passing" }
  for i, total in ipairs(data.totals) do
    summary[width + i], passing[width + i] = draw(total, data, true), ("%d/%d"):format(total.passed, total.total)
  end
  made.summary_rows = 2
  table.move({ summary, passing }, 1, made.summary_rows, #made.rows + 1, made.rows)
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
