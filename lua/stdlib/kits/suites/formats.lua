--- What parsers have in common.
local csv = require "tare.csv"
local json = require "tare.json"
local options = require "tare.options"
local regex = require "tare.regex"
local scan = require "tare.scan"
local units = require "tare.units"

local M = {}

local NOUNS = { string = "text", number = "a number", table = "a list or an object" }

local FEWEST_CELLS = 5 -- A line with fewer is something that the program printed, and no row.
local RATES = "fps qps tps rps iops hz bps kbps mbps gbps flops mflops gflops tflops gops tops ops"

-- What CI services and logcat write before each line.
local CLOCK = [=[\d\d:\d\d:\d\d(?:[.,]\d+)?]=]
local STAMP = table.concat({
  [=[(?:[^\t]*\t[^\t]*\t)?\x{FEFF}?\d{4}-\d\d-\d\dT]=] .. CLOCK .. [=[(?:Z|[-+][\d:]+)?(?: \d\d[OE]\+?)?(?: |$)]=],
  [=[\[(?:\d{4}-\d\d-\d\d[T ])?]=] .. CLOCK .. [=[Z?\](?: |$)]=],
  [=[(?:\d{4}-)?\d\d-\d\d ]=] .. CLOCK .. [=[ +(?:\d+ +\d+ [VDIWEF] .*?|[VDIWEF]/.*?\( *\d+\)):(?: |$)]=],
  [=[[VDIWEF]/[\w.]+ *\( *\d+\): ]=],
  [=[(?:\d{4}-\d\d-\d\d )?]=] .. CLOCK .. " ",
}, "|")
local STAMPED_LINE = assert(regex.compile("^(?:" .. STAMP .. ")(.*)"))

--- A regex for a whole line's start, which passes over the time that a CI service or logcat has put before it.
---@param pattern string
---@return string
function M.line(pattern) return "^(?:" .. STAMP .. ")?+" .. pattern end

--- The text without those times, if its first line has one.
---@param content string
---@return string
function M.without_stamps(content)
  ---@param line string
  ---@return string|false|nil
  local function bare(line) return utf8.len(line) and STAMPED_LINE:match(line) end
  if not bare(content:sub(1, 400):match "[^\r\n]*") then return content end
  return (content:gsub("[^\r\n]+", bare))
end

--- Adds rules that notice a crash. The function that it gives says what has crashed since the last result, if anything.
---@param rules tare.ScanRule[]
---@param count_results fun(): integer
---@return fun(): string?
function M.watch_for_crash(rules, count_results)
  local crash, results_before = nil, nil
  for what, pattern in pairs {
    ["a traceback"] = [[Traceback \(most recent call last\)]],
    ["a segmentation fault"] = "Segmentation fault",
    ["a fatal signal"] = [[Fatal signal \d]],
    ["an uncaught exception"] = "terminate called ",
  } do
    local function note()
      crash, results_before = what, count_results()
    end
    table.insert(rules, { pattern, note })
  end
  return function() return results_before == count_results() and "the log ends in " .. crash or nil end
end

--- Whether the start of a file is JSON with all of these keys somewhere in it.
---@param head string
---@param ... string
---@return boolean
function M.has_keys(head, ...)
  for _, key in ipairs { ... } do
    -- The plain search is many times faster, and usually settles it.
    if not (head:find('"' .. key .. '"', 1, true) and head:find('"' .. key .. '"%s*:')) then return false end
  end
  return head:find("^%s*[{%[]") ~= nil or head:find('\n{%s*"') ~= nil
end

--- A member that the format requires.
---@param object any
---@param key string
---@param wanted "string"|"number"|"table"
---@param where? string such as "benchmark 3"
---@return any
function M.need(object, key, wanted, where)
  local value = type(object) == "table" and object[key] or nil
  if type(value) ~= wanted then
    options.refuse(('%s"%s" must be %s'):format(where and where .. ": " or "", key, NOUNS[wanted]))
  end
  return value
end

--- Text that must be a number and nothing else.
---@param text string
---@return number
function M.number(text)
  local value, rest = scan.number(text)
  if rest == "ambiguous" then options.refuse(('the comma in "%s" may mark thousands or decimals'):format(text)) end
  if rest then options.refuse(('"%s" is not a number'):format(text)) end
  return value --[[@as number]]
end

local known_directions = {} ---@type table<string, "lower"|"higher"|false>

---@param unit string
---@return "lower"|"higher"|false
local function direction_of(unit)
  local top, bottom = unit:match("^([^/]*)/?(.*)$")
  if units.convert(1, bottom, "s") or (" " .. RATES .. " "):find(" " .. unit:lower() .. " ", 1, true) then
    return "higher"
  end
  return (units.convert(1, top, "s") or units.convert(1, top, "B") or units.convert(1, top, "J")) and "lower" or false
end

--- The direction that a unit implies: less time, size or energy is better, and more of anything a second.
---@param unit? string
---@return "lower"|"higher"|nil
function M.direction(unit)
  if type(unit) ~= "string" then return nil end
  if known_directions[unit] == nil then known_directions[unit] = direction_of(unit) end
  return known_directions[unit] or nil
end

--- A record whose direction follows from its unit.
---@param name string
---@param value? number|string
---@param unit? string
---@return tare.Record
function M.metric(name, value, unit) return { name = name, value = value, unit = unit, better = M.direction(unit) } end

--- The same for figures that a tool gives only as a summary: any of n, mean, median, min, max, stddev and pN.
---@param name string
---@param figures table<string, number?>
---@param unit? string
---@return tare.Record
function M.summary(name, figures, unit)
  return { name = name, summary = figures, unit = unit, better = M.direction(unit) }
end

--- Gives a record the numbers of a scanned column as its series, with a warning if some lines had none.
---@param source tare.Source
---@param record tare.Record
---@param series tare.Series
---@param steps tare.Series
---@return tare.Record
function M.curve(source, record, series, steps)
  local missing = #series - series:known()
  if missing == #series then return record end
  if missing > 0 then
    table.insert(source.warnings, ("%s: %d step line(s) give no number, and are left out"):format(record.name, missing))
    steps, series = steps:where_known(series), series:where_known(series)
  end
  record.series, record.steps = series, steps:known() > 0 and steps or nil
  return record
end

--- Emits findings whose `extra.settings` describe them. The settings that differ among them become parameters.
---@param findings tare.Finding[]
---@param emit fun(finding: tare.Finding)
function M.emit_apart(findings, emit)
  local first, differs = findings[1] and findings[1].extra.settings, {}
  for _, finding in ipairs(findings) do
    for _, settings in ipairs { finding.extra.settings, first } do
      for key in pairs(settings) do
        differs[key] = differs[key] or finding.extra.settings[key] ~= first[key] or nil
      end
    end
  end
  for _, finding in ipairs(findings) do
    finding.params = finding.params or {}
    for key in pairs(differs) do
      finding.params[key] = finding.extra.settings[key]
    end
    emit(finding)
  end
end

--- The same, but only among findings of one name and parameters, so that no id depends on the other benchmarks.
---@param findings tare.Finding[]
---@param emit fun(finding: tare.Finding)
function M.emit_namesakes_apart(findings, emit)
  local groups, by_name = {}, {}
  for _, finding in ipairs(findings) do
    local name = json.encode { finding.case or "", json.object(finding.params) }
    if not by_name[name] then
      by_name[name] = {}
      table.insert(groups, by_name[name])
    end
    table.insert(by_name[name], finding)
  end
  for _, group in ipairs(groups) do
    M.emit_apart(group, emit)
  end
end

--- The folder of an imported file, less any part that only numbers a repetition. It tells apart results that do not say
--- what they are of.
---@param source tare.Source
---@return string?
function M.folder(source)
  local parts = {}
  for part in (source.title or ""):gmatch "([^/]+)/" do
    local word = part:lower():match "^(%a*)[-_]?%d+$"
    if word ~= "" and word ~= "run" and word ~= "trial" then table.insert(parts, part) end
  end
  return parts[1] and table.concat(parts, "/")
end

---@param header string[]
---@param cells string[]
---@return table<string, string>
local function record_of(header, cells)
  local record = {}
  for i, heading in ipairs(header) do
    if cells[i] ~= "" then record[heading] = cells[i] end
  end
  return record
end

--- The rows of a tool's own CSV, as maps from its headings to the cells that are not empty.
---@param source tare.Source
---@param first_heading string the header is the first line that starts so
---@return table<string, string>[] records, string[][] headings of each, in their order
function M.csv_records(source, first_heading)
  local content = "\n" .. M.without_stamps(source:text()):gsub("\r\n?", "\n")
  local start, _, separator = content:lower():find('\n"?' .. first_heading .. '"? *([,;\t])')
  if not start then options.refuse(('it has no header that starts with "%s"'):format(first_heading)) end
  local records, headings, header = {}, {}, nil
  local rows = {}
  for cells in csv.rows_of(content:sub(start + 1), separator) do
    table.insert(rows, cells)
  end
  for i, cells in ipairs(rows) do
    if not header or (cells[1] == header[1] and cells[2] == header[2]) then
      header = cells -- Files may have been joined.
    elseif i == #rows and #cells < #header and not content:find "\n$" then
      source.is_cut_short = true
    elseif #cells >= math.min(#header, FEWEST_CELLS) and table.concat(cells) ~= "" then
      table.insert(records, record_of(header, cells))
      table.insert(headings, header)
    end
  end
  return records, headings
end

--- The same of the Markdown tables that have a certain heading.
---@param source tare.Source
---@param heading string in lower case
---@param rules? tare.ScanRule[] further ones, whose functions first get the records so far
---@return table<string, string>[] records, string[][] headings
function M.markdown_records(source, heading, rules)
  local records, headings, header, previous = {}, {}, nil, nil
  ---@param line string
  local function add_line(line)
    local cells = {}
    for cell in line:gmatch "([^|]*)|" do
      table.insert(cells, cell:match "^[%s*]*(.-)[%s*]*$")
    end
    if line:find "^[-:| ]+$" and line:find "%-%-" then
      -- The line above it was a header, and no row of the table before.
      if previous and previous.is_record then
        records[#records], headings[#headings] = nil, nil
      end
      header = previous
        and ("|" .. table.concat(previous, "|"):lower() .. "|"):find("|" .. heading .. "|", 1, true)
        and previous
    elseif header and table.concat(cells) ~= "" then
      cells.is_record = true
      table.insert(records, record_of(header, cells))
      table.insert(headings, header)
    end
    previous = cells
  end
  local all = { { M.line [[\s*\|(.*\|)]], add_line } }
  for _, rule in ipairs(rules or {}) do
    table.insert(all, { rule[1], function(...) return rule[2](records, ...) end })
  end
  source:scan(all)
  return records, headings
end

return M
