--- The page of the history: its steps, the worse ones first, and a chart of each line.
local axis = require "tare.chart.axis"
local pages = require "tare.reporters.html.page"
local tables = require "tare.table"
local text = require "tare.text"
local thin = require "tare.chart.thin"
local trends = require "tare.trends"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local FEWEST_POINTS, MOST_POINTS, PAGE_POINTS = 100, 1000, 1000000
local COMMITS_COLUMN = 7 -- of the table of changes

--- An imported run's address may be any text, and only a site's may become a link.
---@param run tare.HistoryRun
---@param path string below its repository's
---@return string?
local function address_of(run, path)
  if run.web and run.web:find "^https?://[%w.:/_~-]+$" and path:find "^[%w./]+$" then return run.web .. "/" .. path end
end

---@param run tare.HistoryRun
---@return string?
local function commit_address(run) return run.commit and address_of(run, "commit/" .. run.commit) end

---@param line tare.HistoryLine
---@param most integer
---@param positions table<string, integer> of the runs, by id, from 0
---@return table trend a Trend, as details.js describes it
local function describe(line, most, positions)
  local is_kept, steps, x, y = {}, {}, {}, {}
  for _, index in ipairs(thin(line.values, most)) do
    is_kept[line.runs[index]] = true
  end
  for i, change in ipairs(line.changes) do
    is_kept[positions[change.from.id]], is_kept[positions[change.to.id]] = true, true
    local label = change.size and ("%+.1f%%"):format(100 * change.size) or "from 0"
    steps[i] = { x = positions[change.to.id], label = label, style = verdicts.STYLES[change.verdict] or "dim" }
  end
  for i, run in ipairs(line.runs) do
    if is_kept[run] then
      x[#x + 1], y[#y + 1] = run, line.values[i]
    end
  end
  local unit, factor = axis.fitting_unit(math.abs(y[#y] or 1), line.unit)
  return {
    name = text.printable(trends.name(line)),
    metric = text.printable(trends.metric(line)),
    figure = text.printable(trends.failing(line) or units.format(line.values[#line.values], line.unit)),
    runName = text.printable(line.name),
    unit = unit and text.printable(unit),
    factor = factor,
    points = { x = x, y = y },
    steps = steps,
  }
end

--- The changes that made things worse, then the others; the newest first in each.
---@param steps tare.Table
---@param changes table<table, tare.HistoryChange> by row
---@param positions table<string, integer>
local function sort_steps(steps, changes, positions)
  table.sort(steps.rows, function(left_row, right_row)
    local left, right = changes[left_row], changes[right_row]
    if (left.verdict == "worse") ~= (right.verdict == "worse") then return left.verdict == "worse" end
    if left.to.id ~= right.to.id then return positions[left.to.id] > positions[right.to.id] end
    return math.abs(left.size or math.huge) > math.abs(right.size or math.huge)
  end)
end

---@param line tare.HistoryLine
---@param place? string
---@return table<string, string>
local function facets_of(line, place)
  local facets = { metric = line.metric, variant = line.variant, where = place }
  facets.status = line.failing and "failing" or "passing"
  for name, value in pairs(line.params) do
    facets[facets[name] and name .. " (parameter)" or name] = value
  end
  return facets
end

--- Links a change's row to its commits, and lets a search find it by any of them.
---@param row table
---@param change tare.HistoryChange
---@param line integer the detail with its chart
---@return table detail
local function describe_change(row, change, line)
  local from, to = change.from, change.to
  local commits, notes, keywords = {}, {}, { to.commit or "", to.subject or "" }
  for i, found in ipairs(change.commits or {}) do
    commits[i] = { found.commit:sub(1, 8), text.printable(found.subject), address_of(to, "commit/" .. found.commit) }
    table.insert(keywords, found.commit .. " " .. found.subject)
  end
  for i, words in ipairs(trends.also(change)) do
    notes[i] = text.printable(words)
  end
  local is_range = from.commit and to.commit and from.commit ~= to.commit
  local href = is_range and address_of(to, ("compare/%s...%s"):format(from.commit, to.commit)) or commit_address(to)
  row[COMMITS_COLUMN], row.keywords = { row[COMMITS_COLUMN], href = href }, table.concat(keywords, " ")
  return { line = line, commits = commits[1] and commits, notes = notes[1] and notes }
end

--- The newest first.
---@param history tare.History
---@return tare.Table
local function runs_table(history)
  local runs = tables.new { "started", "run", "name", "commit", { "subject", is_prose = true }, "labels" }
  for i = #history.runs, 1, -1 do
    local run, labels = history.runs[i], {}
    for key, value in pairs(run.labels) do
      table.insert(labels, key .. "=" .. tostring(value))
    end
    local commit = { run.commit and trends.revision(run) or "", href = commit_address(run) }
    local row = { run.started or "", run.id:sub(1, 8), run.name, commit, run.subject or "", table.concat(labels, " ") }
    row.keywords = (run.commit or "") .. " " .. run.id
    runs:add(row)
  end
  return runs
end

--- The column of a table's last heading is empty in some rows, so a further one cannot simply be appended.
---@param made tare.Table
---@param places string[] by row
local function add_places(made, places)
  table.insert(made.columns, { "where" })
  for i, row in ipairs(made.rows) do
    row[#made.columns] = places[i]
  end
end

--- Gives each line and each change its detail. Returns their tables, and how many changes are for the worse.
---@param page tare.HtmlPage
---@param history tare.History
---@param has_places boolean
---@return tare.Table levels, tare.Table steps, integer worse
local function describe_lines(page, history, has_places)
  local positions, changes, line_places, step_places, worse = {}, {}, {}, {}, 0
  for i, run in ipairs(history.runs) do
    positions[run.id] = i - 1
  end
  local levels, steps = trends.levels(history.lines), trends.steps(history.lines)
  local most = math.max(FEWEST_POINTS, math.min(MOST_POINTS, PAGE_POINTS // math.max(#history.lines, 1)))
  for i, line in ipairs(history.lines) do
    local trend = describe(line, most, positions)
    line_places[i] = text.printable(trends.heading(line))
    trend.place = has_places and line_places[i] or nil
    local facets = facets_of(line, trend.place)
    local detail = page:detail({ trend = trend }, facets)
    rawset(levels.rows[i], "detail", detail)
    for _, change in ipairs(line.changes) do
      table.insert(step_places, line_places[i])
      local row = steps.rows[#step_places]
      rawset(row, "detail", page:detail(describe_change(row, change, detail), facets))
      changes[row], worse = change, worse + (change.verdict == "worse" and 1 or 0)
    end
  end
  if has_places then
    add_places(levels, line_places)
    add_places(steps, step_places)
  end
  sort_steps(steps, changes, positions)
  return levels, steps, worse
end

--- A row for each case, and not for each of its metrics.
---@param history tare.History
---@param levels tare.Table
---@return tare.Table
local function failing_table(history, levels)
  local cases, details, is_listed = {}, {}, {}
  for i, line in ipairs(history.lines) do
    local key = trends.name(line) .. "\0" .. trends.heading(line)
    if line.failing and not is_listed[key] then
      is_listed[key] = true
      table.insert(cases, line)
      details[line] = rawget(levels.rows[i], "detail")
    end
  end
  table.move(history.failures, 1, #history.failures, #cases + 1, cases)
  local failing = trends.failures(history, cases)
  for i, row in ipairs(failing.rows) do
    local first = history.runs[cases[i].failing.first + 1]
    row[3] = { trends.revision(first), href = commit_address(first) }
    rawset(row, "detail", details[cases[i]])
  end
  return failing
end

---@param history tare.History
---@return string
local function span_of(history)
  local first, last
  for _, run in ipairs(history.runs) do
    local day = (run.started or "?"):sub(1, 10)
    if not first or day < first then first = day end
    if not last or day > last then last = day end
  end
  if not first then return "No such measurement is stored." end
  return ("%d run%s, from %s to %s"):format(#history.runs, history.runs[2] and "s" or "", first, last)
end

---@param history tare.History
---@param ctx tare.ReportContext
return function(history, ctx)
  local page, sections = pages.new(tostring(ctx.options.title or "History")), trends.sections(history)
  for i, run in ipairs(history.runs) do
    page.runs[i] = {
      started = run.started or "",
      revision = text.printable(trends.revision(run)),
      name = text.printable(run.name),
      url = commit_address(run),
      note = run.note and text.printable(run.note),
    }
  end
  local levels, steps, worse = describe_lines(page, history, #sections > 1)
  local failing, notes = failing_table(history, levels), trends.notes(history)
  local troubles = { failing.rows[1] and #failing.rows .. " failing" }
  if worse > 0 then table.insert(troubles, worse .. " worse") end
  local place = #sections == 1 and sections[1].heading or ""
  page:header(troubles[1] and table.concat(troubles, ", "), "red", { span_of(history), place })
  page:section("Failing", #failing.rows, function() page:table(failing) end)
  page:section("Changes", #steps.rows, function() page:table(steps) end)
  page:section("Metrics", #levels.rows, function() page:table(levels, true) end)
  page:section("Notes", #notes.rows, function() page:table(notes) end)
  page:section("Runs", #history.runs, function() page:table(runs_table(history)) end)
  page:write(ctx)
end
