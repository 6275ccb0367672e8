--- The run as Markdown. Each section is a function of its own, for other reporters to use.
local causes = require "tare.causes"
local escape = require "tare.escape"
local overview = require "tare.overview"
local pivot = require "tare.pivot"
local review = require "tare.review"
local trends = require "tare.trends"
local verdicts = require "tare.verdicts"

local M =
  { ignores_series = true, options = pivot.options { title = "any", metrics = "string|table", log_lines = "integer" } }

---@param result tare.Result
---@param title? any
---@return string
function M.heading(result, title)
  local run = result.run
  local name = escape.markdown(tostring(title or run.name))
  local lead, _, more = review.headline(result)
  return ("## %s: %s\n\n%s; %s.\n"):format(
    name,
    more and lead .. ", " .. more or lead,
    overview.totals(result),
    escape.markdown(overview.origin(run))
  )
end

--- The table of the comparisons, their terms, and what was not compared or was accepted.
---@param result tare.Result
---@return string
function M.review(result)
  local parts, compared, terms = {}, review.table(result), review.terms(result)
  if compared then table.insert(parts, "\n" .. compared:markdown()) end
  if terms then table.insert(parts, "\n" .. escape.markdown(terms) .. "\n") end
  for i, note in ipairs(review.notes(result)) do
    table.insert(parts, ("%s- **%s**: %s\n"):format(i == 1 and "\n" or "", note.label, escape.markdown(note.text)))
  end
  return table.concat(parts)
end

--- The pivots that the options ask for, or else the tables of all cases.
---@param result tare.Result
---@param given? table<string, any> a reporter's options
---@param ctx? tare.ReportContext
---@return string
function M.figures(result, given, ctx)
  local parts = {}
  for i, made in ipairs(pivot.tables(result, given or {}, ctx)) do
    parts[i] = ("\n**%s**\n\n%s"):format(escape.markdown(made.caption), made:markdown())
  end
  if #parts > 0 then return table.concat(parts) end
  for i, figures in ipairs(overview.tables(result, (given or {}).metrics)) do
    parts[i] = "\n" .. figures:markdown()
  end
  return table.concat(parts) .. "\n" .. overview.LEGEND .. "\n"
end

---@param result tare.Result
---@return string
function M.comparisons(result)
  local parts, explanations = {}, causes.by_comparison(result.comparisons)
  for _, found in ipairs(result.comparisons) do
    table.insert(parts, ("- **%s**: %s\n"):format(found.verdict, escape.markdown(verdicts.line(found, result.run))))
    for _, line in ipairs(explanations[found]) do
      table.insert(parts, ("  - %s\n"):format(escape.markdown(line)))
    end
  end
  return #parts > 0 and "\n### Verdicts\n\n" .. table.concat(parts) or ""
end

--- The costliest functions of the cases that are not compared.
---@param result tare.Result
---@return string
function M.profiles(result)
  local parts = {}
  for i, made in ipairs(causes.tables(result)) do
    parts[i] = ("\n**%s**\n\n%s"):format(escape.markdown(made.caption), made:markdown())
  end
  return table.concat(parts)
end

---@param result tare.Result
---@param log_lines? integer
---@return string
function M.failures(result, log_lines)
  local parts = {}
  for i, case in ipairs(overview.failures(result)) do
    local name, lines = escape.markdown(overview.name(case, result.run)), overview.log_end(case.log, log_lines or 10)
    parts[i] = ("\n%s: **%s**: %s\n"):format(case.status, name, escape.markdown(case.message or "no reason was given"))
      .. (#lines > 0 and "\n" .. escape.markdown_block(lines) or "")
  end
  return #parts > 0 and "\n### Failures\n" .. table.concat(parts) or ""
end

---@param result tare.Result
---@return string
function M.warnings(result)
  local parts = {}
  for i, warning in ipairs(overview.warnings(result)) do
    parts[i] = "- " .. escape.markdown(warning) .. "\n"
  end
  return #parts > 0 and "\n### Warnings\n\n" .. table.concat(parts) or ""
end

---@param result tare.Result
---@param ctx tare.ReportContext
function M.report(result, ctx)
  local given = ctx.options
  local reviewed = M.review(result)
  ctx:write(
    M.heading(result, given.title),
    reviewed,
    reviewed == "" and "" or "\n### Figures\n",
    M.figures(result, given, ctx),
    M.profiles(result),
    M.comparisons(result),
    M.failures(result, given.log_lines),
    M.warnings(result)
  )
end

---@param history tare.History
---@param ctx tare.ReportContext
function M.history(history, ctx)
  for i, section in ipairs(trends.sections(history)) do
    ctx:write(i > 1 and "\n" or "", "## ", escape.markdown(section.heading), "\n\n")
    local steps = trends.steps(section.lines)
    ctx:write(trends.levels(section.lines):markdown(), #steps.rows > 0 and "\n" .. steps:markdown() or "")
  end
  if history.failures[1] then ctx:write("\n## Failing\n\n", trends.failures(history, history.failures):markdown()) end
  local notes = trends.notes(history)
  if notes.rows[1] then ctx:write("\n## Notes\n\n", notes:markdown()) end
end

return M
