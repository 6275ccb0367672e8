--- What each column of a sheet is for, from its heading, its cells and the user's options.
local cell_of = require "tare.suites.csv.cells"
local formats = require "tare.formats"
local layouts = require "tare.suites.csv.layout"
local options = require "tare.options"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

local set_of = cell_of.set_of

local COUNTERS =
  set_of "trial run rep repeat repetition iteration iter round attempt index idx # date timestamp datetime"
local NUMBERS = set_of "id no nr num number index"
local STATUS_HEADINGS = set_of "status result outcome state"
local SUCCESS_HEADINGS = set_of "ok success succeeded passed"
local FAILURE_HEADINGS = set_of "failed crashed timedout"
local ERROR_HEADINGS = set_of "error errormessage exception"
local CODE_HEADINGS = set_of "exitcode exitstatus returncode retcode rc"
local FLAGS = set_of "true false yes no 1 0"
-- The words of a heading that show a whole number to be a setting, and those that show a figure's direction.
local SETTINGS =
  set_of [[size sizes batch batchsize bs threads thread nthreads workers procs processes cores gpus nodes ranks
  concurrency clients connections level depth width height length len dim rows cols columns
  elements seq bits version num number]]
local LOWER = set_of "time latency duration runtime elapsed memory mem rss walltime energy"
local HIGHER = set_of "throughput bandwidth speedup fps qps tps rps iops gflops tflops"
local COUNTS = set_of "iterations count samples calls errors ops operations"
local SPREADS = set_of "std stdev stddev sd deviation variance var error err ci iqr mad start end limit"

---@class tare.SheetColumn
---@field position integer
---@field name string
---@field words string[] of its heading
---@field unit? string that its heading has in brackets
---@field stated_unit? string that its name ends in
---@field takes_any_unit? boolean in its cells, and not only those of time
---@field role? "name"|"param"|"metric"|"status"|"ignored"
---@field better? "lower"|"higher"|false false if its unit implies a direction that the figure does not have
---@field numbers integer
---@field texts integer
---@field dates integer of those
---@field statuses integer words such as "failed", which count as neither
---@field flags integer
---@field has_fractions? boolean
---@field first_text? string where, and what
---@field marks table<string, true> the decimal marks that its cells show
---@field by_name? table<string, string> its first cell for each name, while it might be a setting
---@field is_doubtful? boolean it holds whole numbers, stands where settings do, and its heading tells nothing
---@field varies? boolean among the rows of one case

---@param column tare.SheetColumn
---@param set table<string, true>
---@return boolean
local function has_word(column, set)
  for _, word in ipairs(column.words) do
    if set[word] then return true end
  end
  return false
end

---@param cell string
---@param position integer
---@return tare.SheetColumn
local function read_heading(cell, position)
  local heading = cell_of.unguarded(cell):gsub("\u{A0}", " "):gsub("%s+", " ")
  local name, unit = heading:match(heading:find("%]$") and "^(.-) ?(%b[])$" or "^(.-) ?(%b())$")
  name, unit = name or heading, unit and unit:match("^. ?(.-) ?.$")
  if unit and units.convert(1, unit:lower(), "s") then unit = unit:lower() end
  local column = { position = position, name = name:lower(), unit = unit ~= "" and unit or nil, words = {}, marks = {} }
  column.numbers, column.texts, column.dates, column.statuses, column.flags = 0, 0, 0, 0, 0
  for word in name:gsub("(%l)(%u)", "%1 %2"):lower():gmatch "%a+" do
    table.insert(column.words, word)
  end
  return column
end

---@param header string[]
---@return tare.SheetColumn[] columns, table<string, tare.SheetColumn> by_name
local function read_header(header)
  local columns, by_name = {}, {}
  for position, cell in ipairs(header) do
    local column = read_heading(cell, position)
    if by_name[column.name] and column.name ~= "" then
      options.refuse(('the header has the column "%s" twice'):format(column.name))
    end
    columns[position], by_name[column.name] = column, column
  end
  for name in pairs(by_name.status and by_name or {}) do
    if by_name[name:gsub(" n$", " stddev")] and name:find(" n$") then
      options.refuse("its rows are cases' summaries, not trials", "import the sheet of trials, or the result's JSON")
    end
  end
  return columns, by_name
end

---@param column tare.SheetColumn
---@return "lower"|"higher"|false|nil
local function direction_of(column)
  if has_word(column, SPREADS) then return false end
  local by_unit = formats.direction(column.unit or units.of_name(column.name)) or formats.direction(column.name)
  if by_unit then return by_unit end
  if column.name:find "per[ _]sec" or has_word(column, HIGHER) then return "higher" end
  return has_word(column, LOWER) and not column.unit and "lower" or nil
end

---@param column tare.SheetColumn
---@return boolean
local function may_be_setting(column)
  if has_word(column, LOWER) or has_word(column, HIGHER) or column.has_fractions then return false end
  return #column.name == 1 or has_word(column, SETTINGS)
end

---@param column tare.SheetColumn
---@param cell string
---@param line integer
local function count_cell(column, cell, line)
  local value, note = cell_of.number(cell, column)
  if #cell <= 5 and FLAGS[cell:lower()] then column.flags = column.flags + 1 end
  if value or note == "ambiguous" then
    column.numbers = column.numbers + 1
    if not value or value % 1 ~= 0 then column.has_fractions = true end
  elseif cell_of.status(cell) then
    column.statuses = column.statuses + 1
  else
    column.texts = column.texts + 1
    column.first_text = column.first_text or ('line %d: "%s" is'):format(line, cell)
  end
  if #cell >= 6 and column.dates + 1 == column.numbers + column.texts and cell_of.is_date(cell) then
    column.dates = column.dates + 1
  end
end

---@param source tare.Source
---@param layout tare.SheetLayout
---@param columns tare.SheetColumn[]
---@param name_column? tare.SheetColumn
local function survey(source, layout, columns, name_column)
  layouts.each_row(source, layout, function(cells, line)
    for i, cell in ipairs(cells) do
      local column = columns[i]
      if cell ~= "" and (not column or column.name == "") and i > 1 then
        local problem = ('line %d: "%s" stands under no heading'):format(line, cell)
        options.refuse(problem, "a number with a comma in it needs quotes")
      end
      if column and column ~= name_column and not cell_of.is_blank(cell) then count_cell(column, cell, line) end
      if column and column.by_name and name_column then
        local name = cells[name_column.position] or ""
        column.by_name[name] = column.by_name[name] or cell
        if column.by_name[name] ~= cell then column.varies = true end
      end
    end
  end)
end

---@param column tare.SheetColumn
---@return boolean
local function tells_status(column)
  local heading = table.concat(column.words)
  -- Numbers under `status` are exit codes if they are 0 and a code past 1. Otherwise 1 might mean either.
  local has_codes = column.texts == 0
    and column.flags > 0
    and column.flags < column.numbers
    and not column.has_fractions
  if STATUS_HEADINGS[heading] then
    return column.statuses > 0 and column.numbers == 0 or heading == "status" and has_codes
  end
  if SUCCESS_HEADINGS[heading] or FAILURE_HEADINGS[heading] then
    return column.flags == column.numbers + column.texts
  end
  return CODE_HEADINGS[heading] or ERROR_HEADINGS[heading] and column.numbers == 0 or false
end

---@param column tare.SheetColumn
---@return boolean
local function counts_rows(column)
  if column.dates > 0 and column.dates == column.numbers + column.texts then return true end
  if column.unit or column.has_fractions or column.texts > 0 or #column.words > 2 then return false end
  return COUNTERS[column.words[1] or column.name] and (not column.words[2] or NUMBERS[column.words[2]]) or false
end

--- One that is mostly numbers, with some text, could be meant either way.
---@param column tare.SheetColumn
---@return "param"|"metric"
local function role_by_cells(column)
  if column.numbers <= column.texts and not column.unit then
    return column.texts + column.statuses == 0 and "metric" or "param"
  end
  if column.texts > 0 then
    options.refuse(
      ('%s in the column "%s", which otherwise holds numbers'):format(column.first_text, column.name),
      ("leave the cell empty, or give --with params=%s or --with ignore=%s"):format(column.name, column.name)
    )
  end
  return "metric"
end

--- A sweep's settings are whole numbers that stand before what was measured. Beside a `name` column they are
--- metrics, as
--- long as the rows of each name agree on them.
---@param columns tare.SheetColumn[]
local function find_settings(columns)
  local last_metric, has_measurement = 0, false
  for _, column in ipairs(columns) do
    if column.role == "metric" and not may_be_setting(column) then last_metric = column.position end
    if column.role == "metric" and (column.better or column.has_fractions) then has_measurement = true end
  end
  for _, column in ipairs(table.move(columns, last_metric + 1, #columns, 1, {})) do
    column.is_doubtful = has_measurement and column.role == "metric" and has_word(column, SETTINGS)
  end
  for _, column in ipairs(table.move(columns, 1, last_metric, 1, {})) do
    if column.role == "metric" and may_be_setting(column) and (column.varies or not column.by_name) then
      column.role = "param"
    elseif column.role == "metric" and (column.better or column.has_fractions) then
      return
    elseif column.role == "metric" and has_measurement and not has_word(column, COUNTS) then
      column.is_doubtful = true
    end
  end
end

---@param by_name table<string, tare.SheetColumn>
---@param with table<string, any>
local function take_options(by_name, with)
  for option, role in pairs { name = "name", params = "param", ignore = "ignored" } do
    for _, name in ipairs(options.names(with[option] or "")) do
      local wanted = read_heading(name, 0).name
      local column = by_name[wanted]
        or options.refuse(('it has no column "%s"'):format(name), text.suggest(wanted, options.keys(by_name)))
      column.role = role
    end
  end
end

---@param columns tare.SheetColumn[]
---@param role string
---@return tare.SheetColumn[]
function M.of_role(columns, role)
  local found = {}
  for _, column in ipairs(columns) do
    if column.role == role then table.insert(found, column) end
  end
  return found
end

--- A doubtful column is a setting if it varies within a case, and its values come round again as a sweep's do.
---@param source tare.Source
---@param layout tare.SheetLayout
---@param columns tare.SheetColumn[]
local function settle_doubts(source, layout, columns)
  local naming, tallies = {}, {}
  for _, column in ipairs(columns) do
    if column.role == "name" or column.role == "param" then table.insert(naming, column.position) end
    if column.is_doubtful then tallies[column] = { first_of_case = {}, seen = {}, distinct = 0 } end
  end
  if not next(tallies) then return end
  layouts.each_row(source, layout, function(cells)
    local case = {}
    for i, position in ipairs(naming) do
      case[i] = cells[position] or ""
    end
    local key = table.concat(case, "\n")
    for column, tally in pairs(tallies) do
      local cell = cells[column.position] or ""
      tally.first_of_case[key] = tally.first_of_case[key] or cell
      if tally.first_of_case[key] ~= cell then column.varies = true end
      if not tally.seen[cell] then tally.distinct = tally.distinct + 1 end
      tally.seen[cell] = true
    end
  end)
  for column, tally in pairs(tallies) do
    if column.varies and 2 * tally.distinct <= column.numbers then column.role = "param" end
  end
end

--- Reads the sheet, and gives each column its role.
---@param source tare.Source
---@param layout tare.SheetLayout
---@return tare.SheetColumn[]
function M.read(source, layout)
  local columns, by_name = read_header(layout.header)
  take_options(by_name, source.with)
  if by_name.name and not by_name.name.role and not source.with.name then by_name.name.role = "name" end
  local name_column = M.of_role(columns, "name")[1]
  for _, column in ipairs(columns) do
    column.better = direction_of(column)
    column.takes_any_unit = not by_name.name and not may_be_setting(column)
    column.by_name = by_name.name and name_column and may_be_setting(column) and {} or nil
  end
  survey(source, layout, columns, name_column)

  for _, column in ipairs(columns) do
    if not column.role and tells_status(column) then column.role = "status" end
    if not column.role and counts_rows(column) then column.role = "ignored" end
    if not column.role and not name_column and column.texts > column.numbers then
      column.role, name_column = "name", column
    end
    if not column.role and column.name ~= "" then column.role = role_by_cells(column) end
  end
  if not source.with.params then find_settings(columns) end
  settle_doubts(source, layout, columns)
  return columns
end

--- What a row's cell in this column says of its trial.
---@param column tare.SheetColumn
---@param cell string
---@return tare.Status?
function M.status(column, cell)
  if column.role == "metric" then return cell_of.status(cell) end
  if column.role ~= "status" or cell_of.is_blank(cell) then return nil end
  local is_no = cell:find "^[0fFnN]" and FLAGS[cell:lower()] or cell:lower() == "none"
  if SUCCESS_HEADINGS[column.name] then return cell_of.status(cell) or is_no and "failed" or "ok" end
  -- A word that is not known to mean success must not pass for it.
  return is_no and not (STATUS_HEADINGS[column.name] and cell ~= "0") and "ok" or cell_of.status(cell) or "failed"
end

return M
