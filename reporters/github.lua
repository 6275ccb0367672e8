--- The run as one comment on a pull request, and as the summary of an Actions job.
local causes = require "tare.causes"
local escape = require "tare.escape"
local github = require "tare.github"
local markdown = require "tare.reporters.markdown"
local options = require "tare.options"
local overview = require "tare.overview"
local pivot = require "tare.pivot"
local review = require "tare.review"
local system = require "tare.system"
local text = require "tare.text"
local verdicts = require "tare.verdicts"

local M = {
  ignores_series = true,
  options = pivot.options {
    repo = "string",
    issue = "integer",
    key = "any",
    max_wait = "number",
    title = "any",
    metrics = "string|table",
    log_lines = "integer",
  },
}

--- Where the comment is too long, the higher ranks stay.
local RANKS = {
  logs = 1,
  figures = 2,
  verdicts = 3,
  comparisons = 4,
  warnings = 5,
  pivots = 6,
  notes = 7,
  failures = 8,
  worse = 9,
  heading = 10,
}
local LONGEST_LINE = 1000

--- One endless message must not take the room of a hundred others. A secret goes first, as it may not outlast the cut
--- or the escaping in a form that can be found.
---@param raw string
---@return string
local function line(raw)
  local start, rest = text.fit(text.printable(system.blank_secrets(raw)), LONGEST_LINE)
  return escape.markdown(start) .. (rest == "" and "" or "…")
end

--- The report, with the bad news first.
---@param result tare.Result
---@param ctx tare.ReportContext
---@return tare.Section[]
function M.sections(result, ctx)
  local sections, run, given = {}, result.run, ctx.options
  ---@param title? string
  ---@param what string
  ---@param rank integer
  ---@return string[] items
  local function list(title, what, rank)
    sections[#sections + 1] = { head = title and "\n### " .. title .. "\n\n", what = what, rank = rank, items = {} }
    return sections[#sections].items
  end
  list(nil, "the heading", RANKS.heading)[1] = markdown.heading(result, given.title)
  local compared, terms = review.table(result), review.terms(result)
  if compared then table.insert(sections, github.table_section(compared, RANKS.comparisons)) end
  if terms then list(nil, "the terms", RANKS.notes)[1] = "\n" .. line(terms) .. "\n" end
  local notes = list(nil, "notes", RANKS.notes)
  sections[#sections].head = "\n"
  for i, note in ipairs(review.notes(result)) do
    notes[i] = ("- **%s**: %s\n"):format(note.label, line(note.text))
  end

  local worse = list("Worse", "worse verdicts", RANKS.worse)
  local failures = list("Failures", "failures", RANKS.failures)
  local others = list("Verdicts", "other verdicts", RANKS.verdicts)
  local explanations = causes.by_comparison(result.comparisons)
  for _, found in ipairs(result.comparisons) do
    local item = ("- **%s**: %s\n"):format(found.verdict, line(verdicts.line(found, run)))
    for _, cause in ipairs(explanations[found]) do
      item = ("%s  - %s\n"):format(item, line(cause))
    end
    table.insert(found.verdict == "worse" and worse or others, item)
  end

  local pivots = pivot.tables(result, given, ctx)
  for _, drawn in ipairs(pivots) do
    sections[#sections + 1] = github.table_section(drawn, RANKS.pivots, "**" .. line(drawn.caption) .. "**")
  end
  for i, drawn in ipairs(pivots[1] and {} or overview.tables(result, given.metrics)) do
    sections[#sections + 1] =
      github.table_section(drawn, RANKS.figures, i == 1 and "### Figures\n\n" .. overview.LEGEND or nil)
  end
  for _, drawn in ipairs(causes.tables(result)) do
    table.insert(sections, github.table_section(drawn, RANKS.figures, "**" .. line(drawn.caption) .. "**"))
  end

  local warnings = list("Warnings", "warnings", RANKS.warnings)
  for i, warning in ipairs(overview.warnings(result)) do
    warnings[i] = "- " .. line(warning) .. "\n"
  end
  local logs, shown = list("Logs", "logs", RANKS.logs), {}
  for i, case in ipairs(overview.failures(result)) do
    local name = line(overview.name(case, run)) .. (overview.gates(case) and "" or " (not gating)")
    failures[i] = ("- **%s**: %s: %s\n"):format(case.status, name, line(case.message or "no reason was given"))
    local lines = overview.log_end(not shown[case.log] and case.log or nil, given.log_lines or 10)
    if lines[1] then
      shown[case.log] = true
      logs[#logs + 1] = ("Of %s:\n\n%s\n"):format(name, escape.markdown_block(lines))
    end
  end
  return sections
end

---@param result tare.Result
---@param ctx tare.ReportContext
function M.report(result, ctx)
  local given = ctx.options
  local token = (os.getenv("GITHUB_TOKEN") or "") ~= "" and ctx:secret "GITHUB_TOKEN" -- blanked from here on
  local sections = M.sections(result, ctx)
  local has_summary, summary_problem = github.summary(sections)
  if ctx.output then ctx:write(github.fit(sections, math.maxinteger)) end

  local own_repo, own_issue = github.target()
  local repo = given.repo or own_repo
  local issue = given.issue or (repo or ""):lower() == (own_repo or ""):lower() and own_issue
  if repo and issue then
    local url, problem = github.comment {
      repo = repo,
      issue = issue,
      token = token or ctx:secret "GITHUB_TOKEN",
      key = tostring(given.key or result.run.name),
      sections = sections,
      max_wait = given.max_wait,
    }
    if not url then
      options.refuse(problem --[[@as string]])
    end
    system.message("tare: commented at " .. url)
  elseif has_summary == false or given.issue or repo ~= own_repo then
    local missing = repo and "option `issue`" or given.issue and "option `repo`" or "options `repo` and `issue`"
    options.refuse("there is no pull request to comment on; give the " .. missing)
  end
  if summary_problem then options.refuse(summary_problem) end
end

return M
