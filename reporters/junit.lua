--- JUnit XML: a suite for each class, and a testcase for each case.
local escape = require "tare.escape"
local options = require "tare.options"
local overview = require "tare.overview"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

---@type tare.Reporter
local M = { ignores_series = true, options = { log_lines = "integer" } }

--- A start tag, less its closing bracket.
---@param name string
---@param ... string|number|nil keys and values in turn; a key whose value is nil is left out
---@return string
local function tag(name, ...)
  local parts, given = { "<" .. name }, table.pack(...)
  for i = 1, given.n, 2 do
    local value = given[i + 1]
    if value then table.insert(parts, ('%s="%s"'):format(given[i], escape.xml(tostring(value)))) end
  end
  return table.concat(parts, " ")
end

---@param lines string[]
---@return string
local function content(lines)
  local escaped = {}
  for i, line in ipairs(lines) do
    escaped[i] = escape.xml(line)
  end
  return table.concat(escaped, "\n")
end

---@class tare.JunitObjection
---@field kind "worse"|"suspect"|"inconclusive"|"missing"
---@field line string
---@field device? string
---@field variant? string
---@field treatment? string of a pair

--- What is worse and not accepted, and all else that fails the gate, by the id of its case.
---@param result tare.Result
---@return table<string, tare.JunitObjection[]>
local function objections_by_case(result)
  local by_id = {}
  ---@param about tare.Comparison|tare.Gap
  ---@param kind string
  ---@param line string
  local function add(about, kind, line)
    local treatment = about.kind == "paired" and about.treatment or nil
    by_id[about.case] = by_id[about.case] or {}
    table.insert(
      by_id[about.case],
      { kind = kind, line = line, device = about.device, variant = about.variant, treatment = treatment }
    )
  end
  for _, found in ipairs(result.comparisons) do
    local is_worse = found.verdict == "worse" and not found.accepted
    if is_worse or found.fails_gate then add(found, found.verdict, verdicts.line(found, result.run)) end
  end
  for _, gap in ipairs(result.run.gate and result.run.gate.gaps or {}) do
    if gap.fails_gate then
      add(gap, "missing", ("%s was not compared: %s"):format(gap.metric or gap.case, gap.reason))
    end
  end
  return by_id
end

--- Takes the objections to one case out of all of them.
---@param by_id table<string, tare.JunitObjection[]>
---@param case tare.Case
---@return tare.JunitObjection[]
local function take_objections(by_id, case)
  local own, others = {}, {}
  for _, objection in ipairs(by_id[case.id] or {}) do
    local variant = case.variant and (objection.treatment or objection.variant)
    local is_own = objection.device == case.device and (not variant or variant == case.variant)
    table.insert(is_own and own or others, objection)
  end
  by_id[case.id] = others
  return own
end

--- The result's cases with their objections, and then a stand-in for each that only the control has.
---@param result tare.Result
---@return { case: tare.Case, objections: tare.JunitObjection[] }[]
local function tests_of(result)
  local by_id, tests = objections_by_case(result), {}
  for i, case in ipairs(result.cases) do
    tests[i] = { case = case, objections = take_objections(by_id, case) }
  end
  for _, id in ipairs(options.keys(by_id)) do
    for _, objection in ipairs(by_id[id]) do
      local case = { id = id, device = objection.device, variant = objection.variant, status = "ok", gate = true }
      case.trials, case.metrics, case.warnings = {}, {}, {}
      table.insert(tests, { case = case, objections = { objection } })
    end
  end
  return tests
end

---@param objections tare.JunitObjection[]
---@return string[]
local function lines_of(objections)
  local lines = {}
  for i, objection in ipairs(objections) do
    lines[i] = objection.line
  end
  return lines
end

---@param case tare.Case
---@param parent tare.Case the case itself, unless it is a child
---@param objections tare.JunitObjection[]
---@return "failure"|"error"|"skipped"|nil element, string? type, string? message
local function outcome(case, parent, objections)
  local element, kind, message = "error", tostring(case.status), case.message
  if case.status == "ok" or (case.status == "skipped" and objections[1]) then
    if not objections[1] then return nil end
    element, kind, message = "failure", objections[1].kind, table.concat(lines_of(objections), "; ")
  elseif overview.has_failed_check(case, parent) then
    element, kind = "failure", "check"
  elseif overview.STATUS_STYLES[case.status] ~= "red" then
    return "skipped", nil, message or case.status
  end
  -- A CI system fails the build on any failure, which is what `gate: false` is there to prevent.
  if not overview.gates(case) then return "skipped", nil, ("not gating: %s: %s"):format(kind, message or "") end
  return element, kind, message
end

---@param case tare.Case
---@return number
local function seconds_of(case)
  local total = 0
  for _, trial in ipairs(case.trials) do
    local time = trial.samples.wall_time
    total = total
      + (time and time.value and units.convert(time.value, (case.metrics.wall_time or {}).unit or "s", "s") or 0)
  end
  return total
end

---@param counts table<string, any>
---@return string attributes
local function totals(counts)
  local form = ' tests="%d" failures="%d" errors="%d" skipped="%d" time="%.6f"'
  return form:format(counts.tests, counts.failure or 0, counts.error or 0, counts.skipped or 0, counts.time)
end

function M.report(result, ctx)
  local run = result.run
  local all, suites, by_class = { tests = 0, time = 0 }, {}, {}
  local parent
  for _, test in ipairs(tests_of(result)) do
    local case = test.case
    -- A result lists each parent just before its children.
    if not case.parent then parent = case end
    local class, seconds = case.class or run.name, seconds_of(case)
    if not by_class[class] then
      by_class[class] = { name = class, tests = 0, time = 0 }
      suites[#suites + 1] = by_class[class]
    end
    local suite, element, kind, message = by_class[class], outcome(case, parent or case, test.objections)
    for _, counts in ipairs { all, suite } do
      counts.tests, counts.time = counts.tests + 1, counts.time + seconds
      if element then counts[element] = (counts[element] or 0) + 1 end
    end
    local parts = {
      "    "
        .. tag("testcase", "name", overview.name(case, run), "classname", class, "time", ("%.6f"):format(seconds))
        .. ">",
    }
    if element then
      local log = overview.log_end(case.log, ctx.options.log_lines or 30)
      local lines = table.move(log, 1, #log, #test.objections + 1, lines_of(test.objections))
      parts[2] = ("%s>%s</%s>"):format(tag(element, "type", kind, "message", message), content(lines), element)
    end
    local output = {}
    for name, metric in pairs(case.status == "ok" and case.metrics or {}) do
      output[#output + 1] = name .. ": " .. overview.figure(metric)
    end
    for _, warning in ipairs(case.warnings) do
      output[#output + 1] = "warning: " .. warning
    end
    if output[1] then table.insert(parts, "<system-out>" .. content(output) .. "</system-out>") end
    suite[#suite + 1] = table.concat(parts, "\n      ") .. "\n    </testcase>\n"
  end
  ctx:write('<?xml version="1.0" encoding="UTF-8"?>\n', tag("testsuites", "name", run.name), totals(all), ">\n")
  for _, suite in ipairs(suites) do
    local started = run.started and run.started:sub(1, 19) -- Ant's schema allows no time zone
    ctx:write(
      "  ",
      tag("testsuite", "name", suite.name, "timestamp", started, "hostname", run.environment.host),
      totals(suite)
    )
    ctx:write(">\n", table.concat(suite), "  </testsuite>\n")
  end
  ctx:write("</testsuites>\n")
end

return M
