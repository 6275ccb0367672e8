--- The run as one sheet: a row for each trial, which `tare import` reads back; for each case; or a pivot.
--- A history has a row for each value.
local escape = require "tare.escape"
local exports = require "tare.exports"
local options = require "tare.options"
local overview = require "tare.overview"
local pivot = require "tare.pivot"
local scan = require "tare.scan"
local units = require "tare.units"

---@type tare.Reporter
local M = { ignores_series = true, options = pivot.options { metrics = "string|table", per = "string" } }

local EXPECTED = "failed as expected"
local STATISTICS = { "median", "mean", "stddev", "min", "max" }

--- A sheet that gains a column with the first cell in it, so that it is rectangular whatever the cases have.
---@class tare.Sheet
---@field headings string[]
---@field places table<string, integer>
---@field rows table[]
---@field unique fun(name: string): string
local Sheet = {}
Sheet.__index = Sheet

---@param name string
---@return string key as the import tells columns apart
local function folded(name) return (name:lower():gsub("%s+", " ")) end

---@param kind string columns of different kinds may have the same name
---@param name string
---@param unit? string
---@return integer
function Sheet:column(kind, name, unit)
  local key = table.concat({ kind, name, unit or "" }, "\0")
  if not self.places[key] then
    local heading = self.unique(name)
    unit = unit or heading:find("[)%]]$") and "" or nil -- lest the end of the name be read as one
    self.headings[#self.headings + 1] = heading .. (unit and " (" .. unit .. ")" or "")
    self.places[key] = #self.headings
  end
  return self.places[key]
end

--- Keeps a word such as 3.10 from being read as a figure, by a spreadsheet or the import.
---@param word? string
---@return string?
local function as_text(word) return word and select(2, scan.number(word)) ~= "no number" and "'" .. word or word end

--- A parameter is a number where that keeps its spelling.
---@param value string
---@return string|number
local function parameter_cell(value)
  local number = tonumber(value)
  return number and units.exact(number) == value and number or value
end

--- Starts a row with what names its case.
---@param case tare.Case
---@param run tare.Run
---@param status? string
---@return table
function Sheet:row(case, run, status)
  local row = { [self:column("case", "name")] = case.id }
  if case.variant then row[self:column("case", "variant")] = as_text(case.variant) end
  if next(run.devices, (next(run.devices))) then row[self:column("case", "device")] = as_text(case.device) end
  row[self:column("case", "status")] = status
  self.rows[#self.rows + 1] = row
  return row
end

--- An `ok` trial of a case that did not pass keeps its values, under a status that sets them apart.
---@param sheet tare.Sheet
---@param result tare.Result
---@param wanted table<string, true>
local function add_trials(sheet, result, wanted)
  local last_attempts = {} -- by trial number. A child follows its parent, and goes by the parent's attempts.
  for _, case in ipairs(result.cases) do
    last_attempts = case.parent and last_attempts or {}
    for _, trial in ipairs(case.parent and {} or case.trials) do
      last_attempts[trial.number] = trial.attempt
    end
    local flaw = not exports.has_passed(case) and "case " .. (case.status == "ok" and "failed" or case.status) or nil
    if not case.trials[1] then sheet:row(case, result.run, case.status) end
    for _, trial in ipairs(case.trials) do
      local is_repeated = trial.attempt < (last_attempts[trial.number] or 0)
      local status = is_repeated and "repeated" or trial.status ~= "ok" and trial.status or nil
      status = status and not is_repeated and case.status == "ok" and EXPECTED or status
      local row = sheet:row(case, result.run, status or flaw)
      for name, metric in pairs(status and {} or case.metrics) do
        local sample = wanted[name] and trial.samples[name] or {}
        local cell, summary = sample.value or as_text(sample.text), sample.summary or {}
        local unit = sample.unit or metric.unit -- It has one of its own if it could not be converted.
        local centre = summary.median and "median" or summary.mean and "mean"
        if cell then
          row[sheet:column("metric", name, sample.value and unit)] = cell
        elseif centre then
          row[sheet:column("summary", name .. " " .. centre, unit)] = summary[centre]
        end
      end
    end
  end
end

---@param sheet tare.Sheet
---@param result tare.Result
---@param wanted table<string, true>
local function add_cases(sheet, result, wanted)
  for _, case in ipairs(result.cases) do
    local row = sheet:row(case, result.run, case.status == "ok" and case.message and EXPECTED or case.status)
    for name, value in pairs(case.params) do
      row[sheet:column("parameter", name)] = parameter_cell(value)
    end
  end
  local parent
  for i, case in ipairs(result.cases) do -- again, so that all parameters stand before the figures
    parent = case.parent and parent or case
    local row, has_figures = sheet.rows[i], exports.has_passed(case) or overview.has_failed_check(case, parent)
    for name, metric in pairs(has_figures and case.metrics or {}) do
      if wanted[name] and metric.texts then
        row[sheet:column("metric", name)] = table.concat(metric.texts, " ")
      elseif wanted[name] then
        row[sheet:column("summary", name .. " n")] = metric.n > 0 and metric.n
        for _, statistic in ipairs(STATISTICS) do
          row[sheet:column("summary", name .. " " .. statistic, metric.unit)] = metric[statistic]
        end
      end
    end
  end
end

--- The figure of a case that failed its checks is text, so that no sum takes it in unnoticed.
---@param cell tare.Cell
---@return string|number?
local function pivot_cell(cell)
  if type(cell) ~= "table" then return cell end
  return cell.value or cell.status or cell[1]
end

---@param sheet tare.Sheet
---@param pivots tare.PivotTable[]
local function add_pivots(sheet, pivots)
  for _, drawn in ipairs(pivots) do
    for _, cells in ipairs(drawn.rows) do
      ---@type table<integer, any>
      local row =
        { [sheet:column("case", "table")] = drawn.caption .. (drawn.unit and " (" .. drawn.unit .. ")" or "") }
      for i, column in ipairs(drawn.columns) do
        row[sheet:column("pivot " .. i, column.value or column[1])] = pivot_cell(cells[i])
      end
      sheet.rows[#sheet.rows + 1] = row
    end
  end
end

local HISTORY_HEADINGS = {
  "case",
  "metric",
  "value",
  "unit",
  "variant",
  "device",
  "host",
  "run",
  "name",
  "started",
  "commit",
  "dirty",
  "note",
}

--- The keys that any of the maps has, sorted.
---@param items table[]
---@param field string of each item, which holds its map
---@return string[]
local function keys_among(items, field)
  local all = {}
  for _, item in ipairs(items) do
    for key in pairs(item[field]) do
      all[key] = true
    end
  end
  return options.keys(all)
end

--- A row for each value. It is written as it is made, since a long history has millions.
function M.history(history, ctx)
  local params, labels = keys_among(history.lines, "params"), keys_among(history.runs, "labels")
  local unique, headings = exports.namer(folded), {}
  for _, names in ipairs { HISTORY_HEADINGS, params } do
    for _, name in ipairs(names) do
      table.insert(headings, unique(name))
    end
  end
  for _, name in ipairs(labels) do
    table.insert(headings, unique("label " .. name))
  end
  ctx:write(escape.csv(headings))
  for _, line in ipairs(history.lines) do
    for i = 1, #line.values do
      local run = history.runs[line.runs[i] + 1]
      local row = {
        line.case,
        line.metric,
        line.values[i],
        line.unit or "",
        line.variant or "",
        line.device or "",
        line.host or "",
        run.id,
        run.name,
        run.started or "",
        run.commit or "",
        tostring(run.dirty),
        run.note or "",
      }
      for _, name in ipairs(params) do
        table.insert(row, parameter_cell(line.params[name] or ""))
      end
      for _, name in ipairs(labels) do
        table.insert(row, run.labels[name] or "")
      end
      ctx:write(escape.csv(row))
    end
  end
end

function M.report(result, ctx)
  local add = ({ trial = add_trials, case = add_cases })[ctx.options.per or "trial"]
  if not add then return options.refuse 'the option "per" must be trial or case' end
  local sheet = setmetatable({ headings = {}, places = {}, rows = {}, unique = exports.namer(folded) }, Sheet)
  local pivots = pivot.tables(result, ctx.options)
  if pivots[1] then
    add_pivots(sheet, pivots)
  else
    sheet:column("case", "name")
    add(sheet, result, exports.wanted(result, ctx.options.metrics))
  end
  ctx:write(escape.csv(sheet.headings))
  for _, row in ipairs(sheet.rows) do
    for i in ipairs(sheet.headings) do
      row[i] = row[i] or false
    end
    ctx:write(escape.csv(row))
  end
end

return M
