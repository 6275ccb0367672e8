--- The page of one run. What needs attention comes first.
local cases = require "tare.reporters.html.cases"
local causes = require "tare.causes"
local curves = require "tare.reporters.html.curves"
local details = require "tare.reporters.html.details"
local forest = require "tare.reporters.html.forest"
local json = require "tare.json"
local overview = require "tare.overview"
local pages = require "tare.reporters.html.page"
local pivot = require "tare.pivot"
local profiles = require "tare.reporters.html.profiles"
local review = require "tare.review"
local tables = require "tare.table"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local MOST_CARDS, FEWEST_SEARCHED = 10, 6

---@param page tare.HtmlPage
---@param comparisons tare.Comparison[] the worst first
---@param run tare.Run
---@param explanations table<tare.Comparison, string[]>
local function add_worse(page, comparisons, run, explanations)
  local count = 0
  for _, found in ipairs(comparisons) do
    count = count + ((found.verdict == "worse" or found.verdict == "suspect") and 1 or 0)
  end
  page:section("Got worse", count, function()
    for i = 1, math.min(count, MOST_CARDS) do
      local found = comparisons[i]
      local card = '<article class="%s"><p><b>%s</b> <a href="#comparisons" data-row="%s">%s</a></p>'
      page:add(card, verdicts.STYLES[found.verdict], found.verdict, i - 1, verdicts.line(found, run))
      profiles.add_causes(page, explanations[found])
      page:add("</article>")
    end
    if count > MOST_CARDS then page:add('<p><a href="#comparisons">%s more</a></p>', count - MOST_CARDS) end
  end)
end

---@param page tare.HtmlPage
---@param result tare.Result
local function add_notes(page, result)
  local notes = tables.new { "note", { "about", is_prose = true } }
  for _, note in ipairs(review.notes(result)) do
    notes:add { { note.label, style = note.style }, note.text }
  end
  page:section("Notes", #notes.rows, function() page:table(notes) end)
end

---@param page tare.HtmlPage
---@param result tare.Result
---@param positions table<string, integer>
---@param log_lines integer
local function add_failures(page, result, positions, log_lines)
  local failures = overview.failures(result)
  page:section("Failures", #failures, function()
    local all = tables.new { "case", "status", { "reason", is_prose = true } }
    all.caption = "All failures"
    for i, case in ipairs(failures) do
      local name, reason = overview.name(case, result.run), case.message or "no reason was given"
      all:add { name, { case.status, style = "red" }, reason, detail = positions[name] }
      if i <= MOST_CARDS then
        local status = case.status .. (overview.gates(case) and "" or ", not gating")
        local card =
          '<article class="red"><p><b>%s</b> <a href="#cases" data-detail="%s"><strong>%s</strong></a>: %s</p>'
        page:add(card, status, positions[name], name, reason)
        local lines = overview.log_end(case.log, log_lines)
        if lines[1] then page:add("<pre>" .. ("%s\n"):rep(#lines) .. "</pre>", table.unpack(lines)) end
        page:add("</article>")
      end
    end
    if #failures >= FEWEST_SEARCHED then page:table(all) end
  end)
end

---@param page tare.HtmlPage
---@param result tare.Result
---@param comparisons tare.Comparison[]
---@param positions table<string, integer>
local function add_comparisons(page, result, comparisons, positions)
  ---@param found tare.Comparison
  ---@return string, integer?
  local function subject(found)
    ---@param variant? string
    ---@return string
    local function name(variant)
      local case = { id = found.case, device = found.device, variant = variant }
      return overview.name(case --[[@as tare.Case]], result.run)
    end
    -- The treatment is a variant, or else a parameter's value or another run.
    local chosen = found.kind == "paired" and positions[name(found.treatment)] and name(found.treatment)
      or name(found.variant)
    return chosen, positions[chosen]
  end
  page:section("Comparisons", #comparisons, function()
    page:add("<p>%s</p>", review.terms(result))
    page:table(forest.table(comparisons, subject))
    page:add('<p class="dim">The dot is the treatment over the control, and the line its interval, on a log scale.</p>')
  end)
end

---@param page tare.HtmlPage
---@param name string
---@param value any
local function add_facts(page, name, value)
  if type(value) == "table" and not value[1] then
    for key, part in pairs(value) do
      if name ~= "" or key ~= "packages" then add_facts(page, name == "" and key or name .. "." .. key, part) end
    end
    return
  end
  local unit = name == "memory" and "B" or (name:find("^phases%.") or name:find("%.start_cost$")) and "s"
  local shown = type(value) == "string" and value
    or type(value) == "number" and unit and units.format(value, unit)
    or json.encode(value)
  page:add("<div><dt>%s</dt><dd>%s</dd></div>", name, shown)
end

--- The page goes over the cases many times, so they are all loaded. Only a long list of trials stays in the store.
---@param result tare.Result
local function load_cases(result)
  local most_loaded_trials, loaded = 10000, {}
  -- All that is loaded stays in use, so with many cases it is no good to collect often.
  if #result.cases > 1000 then collectgarbage("incremental", 400) end
  for i, case in ipairs(result.cases) do
    if #case.trials <= most_loaded_trials then case.trials = table.move(case.trials, 1, #case.trials, 1, {}) end
    loaded[i] = case
  end
  result.cases = loaded
end

---@param result tare.Result
---@param ctx tare.ReportContext
return function(result, ctx)
  if type(result.cases) == "userdata" then load_cases(result) end
  local run, log_lines, positions = result.run, ctx.options.log_lines or 10, {}
  for i, case in ipairs(result.cases) do
    positions[overview.name(case, run)] = i
  end
  local page, comparisons = pages.new(tostring(ctx.options.title or run.name)), forest.sorted(result.comparisons)
  local lead, style, more = review.headline(result)
  page:header(more and lead .. ", " .. more or lead, style, { overview.totals(result), overview.origin(run) })
  local explanations = causes.by_comparison(result.comparisons)
  add_worse(page, comparisons, run, explanations)
  add_notes(page, result)
  add_failures(page, result, positions, log_lines)
  add_comparisons(page, result, comparisons, positions)
  profiles.add_section(page, result, explanations)
  curves.add_goldens(page, result)
  curves.add_sweeps(page, result)
  local pivots = pivot.tables(result, ctx.options, ctx)
  page:section("Pivot", #pivots, function()
    for _, pivoted in ipairs(pivots) do
      page:table(pivoted)
    end
  end)
  page:section("Cases", #result.cases, function()
    local shown, is_unsound = cases.with_unsound_figures(result)
    details.add(page, shown, ctx)
    for _, figures in ipairs(cases.tables(shown, positions, is_unsound, ctx.options.metrics)) do
      page:table(figures)
    end
    page:add('<p class="dim">%s %s</p>', overview.LEGEND, next(is_unsound) and cases.UNSOUND_LEGEND or "")
  end)
  local warnings = tables.new { { "warning", is_prose = true } }
  for _, warning in ipairs(overview.warnings(result)) do
    warnings:add { warning }
  end
  page:section("Warnings", #warnings.rows, function() page:table(warnings) end)
  page:section("Environment", nil, function()
    page:add("<dl>")
    add_facts(page, "", run.environment)
    for _, key in ipairs { "id", "note", "seed", "labels", "vars", "devices", "phases" } do
      if run[key] then add_facts(page, key, run[key]) end
    end
    page:add("</dl>")
    if not run.environment.packages then return end
    page:add("<details><summary>Packages</summary><dl>")
    add_facts(page, "", run.environment.packages)
    page:add("</dl></details>")
  end)
  page:write(ctx)
end
