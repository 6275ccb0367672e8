--- The parts of a report for people, as plain data and tables. The `table` and `markdown` reporters only dress them.
local fs = require "tare.fs"
local options = require "tare.options"
local system = require "tare.system"
local tables = require "tare.table"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

--- The colour of each status.
---@type table<string, tare.Style>
M.STATUS_STYLES =
  { ok = "green", failed = "red", timeout = "red", error = "red", interrupted = "yellow", skipped = "dim" }
--- The text that explains the tables' figures.
M.LEGEND = "Figures are medians, where there is one; ± is the standard deviation as a share of the mean."

local BARS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local BINS = 8
local MOST_METRICS_ABREAST = 8
local LOG_END_BYTES = 8192
local IS_MINOR = { user_time = true, system_time = true, duet_waiting = true, duet_kernel = true, duet_threads = true }

---@param count integer
---@param noun string
---@return string
local function counted(count, noun) return ("%d %s%s"):format(count, noun, count == 1 and "" or "s") end

--- What a report says of all the cases together. It takes them one at a time, and keeps none.
---@class tare.Tally
---@field package run tare.Run
---@field package statuses table<string, integer>
---@field package cases integer
---@field package tries integer
---@field package trials integer
---@field package warned { text: string, count: integer, names: string[] }[] with the first two cases' names
---@field package positions table<string, integer> in `warned`, by text
local Tally = {}
Tally.__index = Tally

---@param run tare.Run
---@param cases? tare.Case[]
---@return tare.Tally
function M.tally(run, cases)
  local tally =
    setmetatable({ run = run, statuses = {}, cases = 0, tries = 0, trials = 0, warned = {}, positions = {} }, Tally)
  for _, case in ipairs(cases or {}) do
    tally:add(case)
  end
  return tally
end

---@param case tare.Case
function Tally:add(case)
  if not case.try then
    self.cases = self.cases + 1
    self.statuses[case.status] = (self.statuses[case.status] or 0) + 1
  elseif not case.parent then
    self.tries = self.tries + 1
  end
  if not (case.parent or case.search) then self.trials = self.trials + #(case.trials or {}) end
  for _, warning in ipairs(case.warnings or {}) do
    if not self.positions[warning] then
      table.insert(self.warned, { text = warning, count = 0, names = {} })
      self.positions[warning] = #self.warned
    end
    local warned = self.warned[self.positions[warning]]
    warned.count = warned.count + 1
    if warned.count <= 2 then table.insert(warned.names, M.name(case, self.run)) end
  end
end

--- Such as "9 cases, 1 failed, 45 trials in 12.30 s".
---@return string
function Tally:totals()
  local parts = { counted(self.cases, "case") }
  for _, status in ipairs { "failed", "timeout", "error", "interrupted", "skipped" } do
    if self.statuses[status] then table.insert(parts, self.statuses[status] .. " " .. status) end
  end
  if self.tries > 0 then table.insert(parts, counted(self.tries, "value") .. " tried") end
  local seconds = self.run.phases.trials
  table.insert(parts, counted(self.trials, "trial") .. (seconds and " in " .. units.format(seconds, "s") or ""))
  return table.concat(parts, ", ")
end

--- The run's warnings and then its cases', with one line for all the cases that have the same one.
---@return string[]
function Tally:warnings()
  local lines = table.move(self.run.warnings, 1, #self.run.warnings, 1, {})
  for _, warned in ipairs(self.warned) do
    local who = table.concat(warned.names, " and ")
    if warned.count > 2 then who = ("%s and %d more"):format(warned.names[1], warned.count - 1) end
    table.insert(lines, who .. ": " .. warned.text)
  end
  return lines
end

--- Such as "9 cases, 1 failed, 45 trials in 12.30 s".
---@param result tare.Result
---@return string
function M.totals(result) return M.tally(result.run, result.cases):totals() end

--- Where and when the run took place.
---@param run tare.Run
---@return string
function M.origin(run)
  local git = run.environment.git
  local parts = { "run " .. run.id:sub(1, 8), run.started }
  parts[#parts + 1] = run.environment.host
  parts[#parts + 1] = run.environment.cpu
  parts[#parts + 1] = git and git.commit and "commit " .. git.commit:sub(1, 8) .. (git.dirty and " with changes" or "")
    or nil
  for key, value in pairs(run.labels) do
    parts[#parts + 1] = key .. "=" .. value
  end
  return table.concat(parts, ", ")
end

--- How the values lie between the least and the greatest. Empty where they are too few or all equal.
---@param metric tare.Metric
---@return string
function M.histogram(metric)
  if #metric.values < 3 or metric.max == metric.min then return "" end
  local counts, most = {}, 0
  local low, span = metric.min / 2, metric.max / 2 - metric.min / 2 -- Halves cannot overflow.
  for _, value in ipairs(metric.values) do
    local bin = (value / 2 - low) / span * BINS // 1 + 1
    if bin > BINS then bin = BINS end
    counts[bin] = (counts[bin] or 0) + 1
    if counts[bin] > most then most = counts[bin] end
  end
  local bars = {}
  for bin = 1, BINS do
    bars[bin] = counts[bin] and BARS[math.ceil(counts[bin] / most * #BARS)] or " "
  end
  return table.concat(bars)
end

--- The one figure that stands for a metric: its median, another tool's mean, or its words.
---@param metric tare.Metric
---@return string
function M.figure(metric)
  local value = metric.median or metric.mean
  if value then return units.format(value, metric.unit) end
  local seen, words = {}, {}
  for _, word in ipairs(metric.texts or {}) do
    if not seen[word] then table.insert(words, word) end
    seen[word] = true
  end
  local start, rest = text.fit(table.concat(words, ", "), 30)
  return start .. (rest == "" and "" or "…")
end

---@param metric tare.Metric
---@return tare.Cell
local function spread(metric)
  if not metric.stddev or metric.stddev == 0 or (metric.mean or 0) == 0 then return "" end
  local percent = 100 * metric.stddev / math.abs(metric.mean)
  return { (percent < 9.95 and "±%.1f%%" or "±%.0f%%"):format(percent), style = "dim" }
end

---@param metric tare.Metric
---@return tare.Cell
local function range(metric)
  if not (metric.min and metric.max) or metric.min == metric.max then return "" end
  return { units.format(metric.min, metric.unit) .. " … " .. units.format(metric.max, metric.unit), style = "dim" }
end

--- A case's name among those of its run.
---@param case tare.Case
---@param run tare.Run
---@return string
function M.name(case, run)
  local has_devices = next(run.devices, (next(run.devices))) ~= nil
  return case.id
    .. (case.variant and " (" .. case.variant .. ")" or "")
    .. (has_devices and case.device and " on " .. case.device or "")
end

---@class tare.CaseGroup
---@field metrics string[]
---@field cases tare.Case[]

--- Cases that have the same metrics share a table. One that has none joins the case before it that is no child.
---@param cases tare.Case[]
---@param wanted? string[]
---@return tare.CaseGroup[]
local function group_cases(cases, wanted)
  local groups, by_metrics, last = {}, {}, nil
  for _, case in ipairs(cases) do
    local names = {}
    for name in pairs(case.metrics) do
      names[#names + 1] = name
    end
    local key = wanted and "" or table.concat(names, "\0")
    local group = #names == 0 and last or by_metrics[key]
    if not group and last and #last.metrics == 0 then
      group, last.metrics = last, names
    elseif not group then
      group = { metrics = wanted or names, cases = {} }
      groups[#groups + 1] = group
    end
    by_metrics[key] = #names > 0 and group or by_metrics[key]
    table.insert(group.cases, case)
    last = case.parent and last or group
  end
  return groups
end

---@param result tare.Result
---@param given? string|string[] a list, or names joined by commas
---@return string[]?
local function chosen_metrics(result, given)
  if not given then return nil end
  local names, known = options.names(given), {}
  for _, case in ipairs(result.cases) do
    for name in pairs(case.metrics) do
      known[name] = true
    end
  end
  for _, name in ipairs(next(known) and names or {}) do
    if not known[name] then
      system.message(
        ('tare: warning: no case has the metric "%s"; %s'):format(name, text.suggest(name, options.keys(known)))
      )
    end
  end
  return names
end

--- Who measured a metric, by the first of the group's cases that has it.
---@param group tare.CaseGroup
---@param name string
---@return tare.Origin?
local function origin_of(group, name)
  for _, case in ipairs(group.cases) do
    if case.metrics[name] then return case.metrics[name].origin end
  end
end

--- The metric that leads a table: the benchmark's own first one that has a direction and varies, or else the time.
--- Beside a service the time is only its client's, so any of the benchmark's own goes before it.
---@param group tare.CaseGroup
---@return string?
local function main_metric(group)
  local first_own, has_service = nil, false
  for _, name in ipairs(group.metrics) do
    for _, case in ipairs(group.cases) do
      local metric = case.metrics[name] or {}
      local is_own = metric.origin == "benchmark" or metric.origin == "method"
      if is_own and metric.better and not metric.basis and metric.min ~= metric.max then return name end
      if is_own and not metric.texts then first_own = first_own or name end
    end
    if name == "service_memory" then has_service = true end
  end
  return has_service and first_own or group.metrics[1]
end

---@param case tare.Case
---@return tare.Cell?
local function bad_status(case)
  if case.try and case.status ~= "ok" then return { case.status, style = "dim" } end
  if case.status == "ok" then return case.message and { "failed as expected", style = "dim" } end
  return { case.status, style = M.STATUS_STYLES[case.status] }
end

---@class tare.OverviewColumn: tare.Column
---@field cell fun(case: tare.Case): tare.Cell?

---@param name string
---@param column tare.Column
---@param show fun(metric: tare.Metric): tare.Cell
---@return tare.OverviewColumn
local function metric_column(name, column, show)
  ---@cast column tare.OverviewColumn
  function column.cell(case) return case.metrics[name] and show(case.metrics[name]) end
  return column
end

--- All that is shown of one metric.
---@param name string
---@return tare.OverviewColumn[]
local function figure_columns(name)
  return {
    metric_column(
      name,
      { "n", align = "right", joined = true },
      function(metric) return metric.n > 0 and metric.n or "" end
    ),
    metric_column(name, { name, align = "unit", joined = true }, M.figure),
    metric_column(name, { "", align = "right", joined = true }, spread),
    metric_column(
      name,
      { "trials", joined = true },
      function(metric) return { M.histogram(metric), style = "cyan" } end
    ),
    metric_column(name, { "min … max", optional = 2, joined = true }, range),
  }
end

---@param group tare.CaseGroup
---@param run tare.Run
---@param is_chosen boolean the user named the metrics, so each keeps its place
---@return tare.OverviewColumn[]
local function columns_of(group, run, is_chosen)
  local main = is_chosen and group.metrics[1] or main_metric(group) or ""
  local columns = figure_columns(main)
  table.insert(columns, 1, { "case", cell = function(case) return M.name(case, run) end })
  table.insert(columns, 2, { "status", cell = bad_status })
  for _, is_built_in in ipairs { false, true } do
    for _, name in ipairs(group.metrics) do
      local stands_last = not is_chosen and (origin_of(group, name) == "process" or name == "service_memory")
      if name ~= main and stands_last == is_built_in then
        local is_minor = is_built_in and IS_MINOR[name]
        columns[#columns + 1] =
          metric_column(name, { name, align = "unit", optional = is_minor and 3 or nil }, M.figure)
        if not is_built_in or name == "wall_time" then
          columns[#columns + 1] = metric_column(name, { "", align = "right", optional = 1, joined = true }, spread)
        end
      end
    end
  end
  return columns
end

--- A table of `items`, less the columns that would be empty.
---@param columns tare.OverviewColumn[]
---@param items any[]
---@return tare.Table
local function filled(columns, items)
  local kept, rows = {}, {}
  for _, column in ipairs(columns) do
    local is_used = false
    for row, item in ipairs(items) do
      local cell = column.cell(item) or ""
      rows[row] = rows[row] or {}
      rows[row][#kept + 1] = cell
      is_used = is_used or (type(cell) == "table" and cell[1] or cell) ~= ""
    end
    if is_used then table.insert(kept, column) end
  end
  local made = tables.new(kept)
  made.rows = rows
  return made
end

--- A case with many metrics reads better with a row for each.
---@param case tare.Case
---@param run tare.Run
---@return tare.Table
local function upright(case, run)
  local rows = {}
  for name, metric in pairs(case.metrics) do
    rows[#rows + 1] = { id = name, metrics = { [""] = metric } }
  end
  local columns = figure_columns ""
  table.insert(columns, 1, {
    M.name(case, run) .. (case.status == "ok" and "" or " (" .. case.status .. ")"),
    cell = function(row) return row.id end,
  })
  return filled(columns, rows)
end

--- The cases and their figures.
---@param result tare.Result
---@param metrics? string|string[] only these, in this order
---@return tare.Table[]
function M.tables(result, metrics)
  local made = {}
  for i, group in ipairs(group_cases(result.cases, chosen_metrics(result, metrics))) do
    local is_upright = #group.cases == 1 and #group.metrics > MOST_METRICS_ABREAST and not metrics
    made[i] = is_upright and upright(group.cases[1], result.run)
      or filled(columns_of(group, result.run, metrics ~= nil), group.cases)
  end
  return made
end

--- The last lines of a log, fit to be shown. Of a line that was redrawn, as progress bars are, the last state stands.
---@param path? string
---@param count integer
---@return string[]
function M.log_end(path, count)
  local lines = {}
  for line in (path and fs.read_end(path, LOG_END_BYTES) or ""):gmatch("[^\n]+") do
    local last = ""
    for state in line:gmatch("[^\r]+") do
      last = state
    end
    local start, rest = text.fit(text.printable(last), 300)
    if start:find("%S") then table.insert(lines, start .. (rest == "" and "" or "…")) end
  end
  return table.move(lines, math.max(#lines - count + 1, 1), #lines, 1, {})
end

--- Whether a case's status counts towards the run's. A control may fail, since the change may be the cure.
---@param case tare.Case
---@return boolean
function M.gates(case)
  local is_control = case.variant and case.pairing and case.pairing.is_control
  return case.gate and not (is_control and (case.status == "failed" or case.status == "timeout"))
end

--- Whether a case failed although its trials did not, which leaves a check as the cause.
--- Only the last attempt of a trial counts, and for a child that is its parent's last attempt.
---@param case tare.Case
---@param parent tare.Case the case itself, unless it is a child
---@return boolean
function M.has_failed_check(case, parent)
  if case.status ~= "failed" then return false end
  local last_attempts = {}
  for _, trial in ipairs(parent.trials) do
    last_attempts[trial.number] = trial.attempt
  end
  local has_passing_trial = false
  for _, trial in ipairs(case.trials) do
    if trial.attempt >= (last_attempts[trial.number] or 0) then
      if trial.status == "failed" or trial.status == "timeout" or trial.status == "error" then return false end
      if trial.status == "ok" then has_passing_trial = true end
    end
  end
  return has_passing_trial
end

--- The cases that failed, timed out or met an error. A search's tries are meant to fail, and are not among them.
---@param result tare.Result
---@return tare.Case[]
function M.failures(result)
  local failed = {}
  for _, case in ipairs(result.cases) do
    if M.STATUS_STYLES[case.status] == "red" and not case.try then table.insert(failed, case) end
  end
  return failed
end

--- The run's warnings and then its cases', with one line for all the cases that have the same one.
---@param result tare.Result
---@return string[]
function M.warnings(result) return M.tally(result.run, result.cases):warnings() end

return M
