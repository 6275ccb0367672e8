--- The page of the history: its steps, the worse ones first, and a chart of each line.
local axis = require "tare.chart.axis"
local pages = require "tare.reporters.html.page"
local text = require "tare.text"
local thin = require "tare.chart.thin"
local trends = require "tare.trends"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local FEWEST_POINTS, MOST_POINTS, PAGE_POINTS = 100, 1000, 1000000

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
    figure = text.printable(units.format(line.values[#line.values], line.unit)),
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

---@param history tare.History
---@param ctx tare.ReportContext
return function(history, ctx)
  local page, positions, sections = pages.new(tostring(ctx.options.title or "History")), {}, trends.sections(history)
  for i, run in ipairs(history.runs) do
    positions[run.id], page.runs[i] = i - 1, text.printable((run.started or "") .. " " .. trends.revision(run))
  end
  local levels, steps, changes, worse = trends.levels(history.lines), trends.steps(history.lines), {}, 0
  local most = math.max(FEWEST_POINTS, math.min(MOST_POINTS, PAGE_POINTS // math.max(#history.lines, 1)))
  local step_count, has_places = 0, #sections > 1
  for i, line in ipairs(history.lines) do
    local trend, rows = describe(line, most, positions), { levels.rows[i] }
    trend.place = has_places and text.printable(trends.heading(line)) or nil
    page:detail { trend = trend }
    for _, change in ipairs(line.changes) do
      step_count, worse = step_count + 1, worse + (change.verdict == "worse" and 1 or 0)
      rows[#rows + 1], changes[steps.rows[step_count]] = steps.rows[step_count], change
    end
    for _, row in ipairs(rows) do
      rawset(row, "detail", i)
      row[#row + 1] = trend.place
    end
  end
  if has_places then
    table.insert(levels.columns, { "where" })
    table.insert(steps.columns, { "where" })
  end
  sort_steps(steps, changes, positions)

  local first, last = history.runs[1], history.runs[#history.runs]
  page:header(worse > 0 and worse .. " worse" or nil, "red", {
    first and ("%d run%s, from %s to %s"):format(
      #history.runs,
      first == last and "" or "s",
      (first.started or "?"):sub(1, 10),
      (last.started or "?"):sub(1, 10)
    ) or "No such measurement is stored.",
    #sections == 1 and sections[1].heading or "",
  })
  page:section("Changes", #steps.rows, function() page:table(steps) end)
  page:section("Metrics", #levels.rows, function() page:table(levels, true) end)
  page:write(ctx)
end
