--- The folder of earlier nights: its lookup.csv, what has regressed since the last, and the summaries over time.
local chart = require "tare.chart"
local csv = require "tare.csv"
local escape = require "tare.escape"
local fs = require "tare.fs"
local matrix = require "tare.suites.dynamo.matrix"
local pages = require "tare.suites.dynamo.pages"
local scan = require "tare.scan"
local sheets = require "tare.suites.dynamo.sheet"
local system = require "tare.system"
local tables = require "tare.table"

local M = {}

local NIGHTS_PLOTTED = 10
local PLOTS = {
  geomean = { label = "Geometric mean speedup", from = 0.8 },
  passrate = { label = "Pass rate (%)", from = 0 },
}

---@alias tare.DynamoNight { day: string, name: string, path: string, suffix: string? }

---@param path string
---@return string[][]
local function rows_of(path)
  local rows = {}
  for cells in csv.rows_of(fs.read_text(path) or "", (sheets.sniff(fs.read_text(path) or ""))) do
    rows[#rows + 1] = cells
  end
  return rows
end

--- A name that no folder of the archive has.
---@param root string
---@param dtype string
---@return string
function M.new_name(root, dtype)
  local name
  repeat
    name = ("%s_performance_%s_%d"):format(os.date("day_%j_%d_%m_%y"), dtype, math.random(100, 999))
  until not fs.kind(fs.join(root, name))
  return name
end

---@param name string
---@return string
function M.day(name) return name:match("day_(%d+)_") or "000" end

--- Oldest first, without the night of that name.
---@param root string
---@param dtype string
---@param own string
---@return tare.DynamoNight[] nights, boolean has_own
function M.nights(root, dtype, own)
  local nights, has_own = {}, false
  for _, cells in ipairs(rows_of(fs.join(root, "lookup.csv"))) do
    local day, kind, its_dtype, name = table.unpack(cells)
    if name and kind:lower() == "performance" and its_dtype:lower() == dtype then
      has_own = has_own or name == own
      nights[#nights + 1] = name ~= own and { day = day, name = name, path = fs.join(root, name) } or nil
    end
  end
  return nights, has_own
end

---@param paths string[] those that do not exist are passed over
---@param target string
function M.copy(paths, target)
  for _, path in ipairs(paths) do
    if fs.kind(path) then assert(fs.write(fs.join(target, path:match("[^/]*$")), assert(fs.read(path)))) end
  end
end

---@param root string
---@param dtype string
---@param name string
function M.list(root, dtype, name)
  local path = fs.join(root, "lookup.csv")
  if select(2, M.nights(root, dtype, name)) then return end
  local gap = fs.read_end(path, 1):find("[^\n]") and "\n" or ""
  assert(fs.append(path, gap .. escape.csv { M.day(name), "performance", dtype, name }))
end

--- The accuracies of the last night that has any.
---@param nights tare.DynamoNight[]
---@param file string
---@return tare.DynamoRow[]
local function last_accuracies(nights, file)
  for i = #nights, 1, -1 do
    local path = fs.join(nights[i].path, file)
    local ok, sheet = pcall(sheets.read, path, "accuracy")
    if ok and sheet.rows[1] then return sheet.rows end
    if not ok and fs.kind(path) then system.message(("tare: warning: %s is passed over: %s"):format(path, sheet)) end
  end
  return {}
end

---@param group tare.DynamoGroup
---@param flagged string[]
---@param nights tare.DynamoNight[]
---@param label string
---@return tare.Section[]
function M.regressions(group, flagged, nights, label)
  local sections = {}
  for i, suite in ipairs(group.suites) do
    local drawn = tables.new { "compiler", "name", "prev_status", "cur_status" }
    for _, compiler in ipairs(flagged) do
      local cell = { suite = suite, dev = group.dev, dtype = group.dtype, mode = group.mode, compiler = compiler }
      for _, before in ipairs(last_accuracies(nights, matrix.file(cell, "accuracy"))) do
        local model = group.accuracy[suite].by_name[before.name]
        local now = model and ((model.of[compiler] or {}).accuracy or "missing")
        if now and (before.accuracy or ""):find("pass") and not tostring(now):find("pass") then
          drawn:add { compiler, before.name, before.accuracy, now }
        end
      end
    end
    sections[i] = pages.section("Accuracy regressions for " .. escape.markdown(suite), drawn, pages.RANKS.regressions)
  end
  return pages.fold("Accuracy Regressions" .. label, sections)
end

--- MM-DD. The day of the year says that only in a year of 365 days, so the name goes first.
---@param night tare.DynamoNight
---@return string
local function date_of(night)
  local day, month = night.name:match("day_%d+_(%d%d)_(%d%d)_%d%d")
  local number = math.tointeger(tonumber(night.day)) or 0
  if day then return month .. "-" .. day end
  if number < 1 or number > 366 then return night.name:sub(1, 8) end
  return tostring(os.date("%m-%d", os.time { year = 2001, month = 1, day = math.min(number, 365) }))
end

--- A panel for each suite, with a line for each compiler.
---@param kind "geomean"|"passrate"
---@param suffix string that of the group's summaries, in a night whose first group it was not
---@param group tare.DynamoGroup
---@param nights tare.DynamoNight[] with this one as the last
---@return string svg
function M.over_time(kind, suffix, group, nights)
  local dates, lines, panels = {}, {}, {}
  for i, suite in ipairs(group.suites) do
    lines[suite] = {}
    panels[i] = { title = suite, y_label = PLOTS[kind].label, from = PLOTS[kind].from, height = 220, series = {} }
    panels[i].categories = dates
    for j, compiler in ipairs(group.compilers) do
      panels[i].series[j] = { name = compiler, values = {}, x = {} }
      lines[suite][compiler] = panels[i].series[j]
    end
  end
  for i = math.max(#nights - NIGHTS_PLOTTED, 0) + 1, #nights do
    local own = fs.join(nights[i].path, kind .. (nights[i].suffix or suffix) .. ".csv")
    local rows = rows_of(fs.kind(own) and own or fs.join(nights[i].path, kind .. ".csv"))
    dates[#dates + 1] = date_of(nights[i])
    for _, cells in ipairs(rows) do
      for column, suite in ipairs(rows[1]) do
        local by_compiler = lines[suite] or {}
        local line = by_compiler[cells[1]] or cells[1] == "inductor_cudagraphs" and by_compiler.inductor
        local value = line and scan.number((cells[column] or ""):match("^[%d.]*"), ".")
        if line and value and (value > 0 or kind == "passrate") then -- a line runs on over a gap
          line.x[#line.x + 1], line.values[#line.values + 1] = #dates, value
        end
      end
    end
  end
  for i, panel in ipairs(panels) do
    panels[i] = chart.line(panel)
  end
  return chart.stack(panels)
end

return M
