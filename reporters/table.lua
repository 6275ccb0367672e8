--- The run for a terminal: its figures and verdicts, then what failed and why, then its warnings.
local causes = require "tare.causes"
local overview = require "tare.overview"
local pivot = require "tare.pivot"
local review = require "tare.review"
local tables = require "tare.table"
local text = require "tare.text"
local trends = require "tare.trends"
local verdicts = require "tare.verdicts"

---@type tare.Reporter
local M = {
  ignores_series = true,
  options = pivot.options { metrics = "string|table", width = "integer", log_lines = "integer" },
}

local MOST_LOGS = 10
local CASES_PER_PAGE = 5000

---@param ctx tare.ReportContext
---@param label string stands before the first line; the others are indented as far
---@param style? tare.Style the label's, or without a label the text's
---@param raw string
local function write_wrapped(ctx, label, style, raw)
  local indent = text.width(label)
  for i, line in ipairs(tables.wrap(text.printable(raw), ctx.width and ctx.width - indent)) do
    local lead = i == 1 and tables.paint(label, style, ctx.colour) or (" "):rep(indent)
    ctx:write(lead, tables.paint(line, label == "" and style or nil, ctx.colour), "\n")
  end
end

---@param result tare.Result
---@param ctx tare.ReportContext
local function write_failures(result, ctx)
  local shown, count = {}, 0
  for _, case in ipairs(overview.failures(result)) do
    local name = overview.name(case, result.run) .. (overview.gates(case) and "" or " (not gating)")
    ctx:write("\n")
    write_wrapped(ctx, case.status .. ": ", "red", name .. (case.message and ": " .. case.message or ""))
    if case.log and not shown[case.log] and count < MOST_LOGS then
      shown[case.log], count = true, count + 1
      for _, line in ipairs(overview.log_end(case.log, ctx.options.log_lines or 10)) do
        write_wrapped(ctx, "  │ ", "dim", line)
      end
      ctx:write(tables.paint("  └ " .. text.printable(case.log), "dim", ctx.colour), "\n")
    end
  end
end

--- The figures above show both sides of a pair, but of stored runs only the treatment, so those get a table.
---@param result tare.Result
---@param ctx tare.ReportContext
local function write_comparisons(result, ctx)
  local terms, notes = review.terms(result), review.notes(result)
  if terms or notes[1] then ctx:write("\n") end
  local has_table = result.comparisons[1] and result.comparisons[1].kind == "unpaired"
  if has_table then ctx:write(assert(review.table(result)):text(ctx), "\n") end
  local explanations = causes.by_comparison(result.comparisons)
  for _, found in ipairs(result.comparisons) do
    if not (has_table and found.verdict == "same" and not found.causes) then
      write_wrapped(ctx, found.verdict .. ": ", verdicts.STYLES[found.verdict], verdicts.line(found, result.run))
    end
    for _, line in ipairs(explanations[found]) do
      write_wrapped(ctx, "  ", nil, line)
    end
  end
  for _, note in ipairs(notes) do
    write_wrapped(ctx, note.label .. ": ", note.style, note.text)
  end
  if terms then write_wrapped(ctx, "", "dim", terms) end
end

--- Whether the report has more to say of a case than its row: that it failed, or that a series of it is not finite.
---@param case tare.Case
---@return boolean
local function is_notable(case)
  for _, metric in next, case.metrics do
    if metric.not_finite then return true end
  end
  return case.status ~= "ok"
end

---@param result tare.Result
---@param cases tare.Case[]
---@return tare.Result
local function with_cases(result, cases) return setmetatable({ cases = cases }, { __index = result }) end

--- Goes over the cases once, a page at a time, so that a large run is never all in memory.
---@param result tare.Result
---@param draw fun(page: tare.Result)
---@param page_size integer
---@return tare.Tally, tare.Case[] notable
local function read_pages(result, draw, page_size)
  local tally, notable, count = overview.tally(result.run), {}, #result.cases
  for first = 1, count, page_size do
    local cases = table.move(result.cases, first, math.min(first + page_size - 1, count), 1, {})
    draw(with_cases(result, cases))
    for _, case in ipairs(cases) do
      tally:add(case)
      if is_notable(case) then table.insert(notable, case) end
    end
  end
  return tally, notable
end

function M.report(result, ctx)
  local run = result.run
  ctx.width = ctx.options.width or ctx.width
  local pivots = pivot.tables(result, ctx.options, ctx)
  local drawn_tables = {}
  local function draw(page)
    for _, figures in ipairs(#pivots == 0 and overview.tables(page, ctx.options.metrics) or {}) do
      table.insert(drawn_tables, figures:text(ctx))
    end
  end
  -- Only all the cases together show that a chosen metric is misspelt.
  local tally, notable = read_pages(result, draw, ctx.options.metrics and #result.cases + 1 or CASES_PER_PAGE)
  -- A user's reporter may have called this one, and must find its result as it was.
  result = with_cases(result, notable)
  local lead, style, more = review.headline(result)
  write_wrapped(ctx, lead .. ": ", style, run.name .. ", " .. (more and more .. ", " or "") .. tally:totals())
  write_wrapped(ctx, "", "dim", overview.origin(run))
  local has_spread = false
  for _, made in ipairs(pivots) do
    ctx:write("\n")
    write_wrapped(ctx, "", "cyan", made.caption)
    ctx:write(made:text(ctx))
  end
  for _, drawn in ipairs(drawn_tables) do
    has_spread = has_spread or drawn:find("±", 1, true) ~= nil
    ctx:write("\n", drawn)
  end
  if has_spread then
    ctx:write("\n")
    write_wrapped(ctx, "", "dim", overview.LEGEND)
  end
  for _, profile in ipairs(causes.tables(result)) do
    ctx:write("\n")
    write_wrapped(ctx, "", "cyan", profile.caption)
    ctx:write(profile:text(ctx))
  end
  write_comparisons(result, ctx)
  write_failures(result, ctx)
  for i, warning in ipairs(tally:warnings()) do
    ctx:write(i == 1 and "\n" or "")
    write_wrapped(ctx, "warning: ", "yellow", warning)
  end
end

M.loads_on_demand = M.report

function M.history(history, ctx)
  ctx.width = ctx.options.width or ctx.width
  for i, section in ipairs(trends.sections(history)) do
    ctx:write(i > 1 and "\n" or "", tables.paint(text.printable(section.heading), "bold", ctx.colour), "\n")
    local steps = trends.steps(section.lines)
    ctx:write(trends.levels(section.lines):text(ctx), #steps.rows > 0 and "\n" .. steps:text(ctx) or "")
  end
  if history.failures[1] then ctx:write("\n", trends.failures(history, history.failures):text(ctx)) end
  local notes = trends.notes(history)
  if notes.rows[1] then ctx:write("\n", notes:text(ctx)) end
end

return M
