--- The files of PyTorch's dynamo runner and, where they are asked for, its archive and its dashboard's comment.
local archive = require "tare.suites.dynamo.archive"
local chart = require "tare.chart"
local escape = require "tare.escape"
local figures = require "tare.suites.dynamo.figures"
local fs = require "tare.fs"
local github = require "tare.github"
local matrix = require "tare.suites.dynamo.matrix"
local options = require "tare.options"
local overview = require "tare.overview"
local pages = require "tare.suites.dynamo.pages"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

local PRINTED = { "executive_summary", "warnings", "models" }
local POSTED =
  { "title", "executive_summary", "warnings", "regression", "accuracy_regression", "models", "graphs", "build_summary" }

--- One run's report in the making.
---@class tare.DynamoReport
---@field given table<string, any>
---@field folder string
---@field root? string the archive's
---@field name string in the archive
---@field parts table<string, tare.Section[]>
---@field files string[] this run's, since the folder may also hold an earlier one's
---@field ctx tare.ReportContext
local Report = {}
Report.__index = Report

---@param part string
---@param sections tare.Section[]
function Report:add(part, sections)
  self.parts[part] = self.parts[part] or {}
  table.move(sections, 1, #sections, #self.parts[part] + 1, self.parts[part])
end

---@param name string
---@param content string
function Report:write(name, content)
  self.files[#self.files + 1] = fs.join(self.folder, name)
  assert(fs.write(self.files[#self.files], content))
end

--- Writes a chart and, when the dashboard is updated, uploads it and adds its line.
---@param part string
---@param title string
---@param name string
---@param svg string
function Report:draw(part, title, name, svg)
  local path = assert(chart.save(fs.join(self.folder, name:gsub("/", "_") .. ".png"), svg))
  self.files[#self.files + 1] = path
  if not (self.given.update and self.given.uploader) then return end
  local done = process.run({ self.given.uploader, path }, { timeout = 300 })
  local url = done.ok and done.stdout:match("(%a+://%S+)%s*$")
  if not url then
    self.ctx:fail(("the uploader gave no URL for %s: %s"):format(path, done.message or done.stdout))
    return
  end
  local line = ("%s : ![](%s)\n\n"):format(escape.markdown(path), escape.url(url, ":/?#@!$&*+,;=%"))
  if not self.parts[part] then self:add(part, pages.fold(title, {})) end
  table.insert(self.parts[part], #self.parts[part], pages.fixed(line))
end

---@param group tare.DynamoGroup
---@param suite string
---@return string svg
local function bars(group, suite)
  local names, series = {}, {}
  for row, model in ipairs(figures.ranked(group.performance[suite], "speedup", group.compilers)) do
    names[row] = model.name
    for i, compiler in ipairs(group.compilers) do
      series[i] = series[i] or { name = compiler, values = {} }
      series[i].values[row] = (model.of[compiler] or {}).speedup
    end
  end
  return chart.bar { title = suite, x_label = "Speedup over eager", categories = names, series = series }
end

---@param group tare.DynamoGroup
---@return string[]
function Report:flagged(group)
  local wanted, flagged = {}, {}
  for _, name in ipairs(options.names(self.given.flag_compilers or "inductor,inductor_no_cudagraphs")) do
    wanted[name] = true
  end
  for _, compiler in ipairs(group.compilers) do
    flagged[#flagged + 1] = wanted[compiler:match("%S*")] and compiler or nil
  end
  if not flagged[1] then
    system.message "tare: warning: no flag compiler is among the compilers, so nothing is checked"
  end
  return flagged
end

---@param group tare.DynamoGroup
---@param first tare.DynamoGroup its files have the plain names
---@param is_alone boolean
function Report:add_group(group, first, is_alone)
  local other = (group.dev ~= first.dev and "_" .. group.dev or "")
    .. (group.mode ~= first.mode and "_" .. group.mode or "")
  local suffix = group == first and "" or "_" .. group.dtype .. other
  local label = is_alone and "" or escape.markdown((" (%s, %s, %s)"):format(group.dtype, group.dev, group.mode))
  local rows, flagged = pages.summary_rows(group), self:flagged(group)
  for _, kind in ipairs(pages.SUMMARIES) do
    local lines = { escape.csv { "", "Compiler", table.unpack(group.suites) } }
    for i, cells in ipairs(rows[kind]) do
      lines[i + 1] = escape.csv { cells[1], table.unpack(cells) }
    end
    self:write(kind .. suffix .. ".csv", table.concat(lines))
  end
  self:add("executive_summary", pages.summary(group, rows, label))
  self:add("warnings", pages.warnings(group, flagged, self.given, label))
  local has_charts = self.given.charts ~= false
  for _, suite in ipairs(group.suites) do
    self:add("models", pages.suite(group, suite, label))
    if has_charts then
      self:draw("graphs", "Performance graphs", suite .. "_" .. group.dtype .. other, bars(group, suite))
    end
  end
  if not self.root then return end
  local nights = archive.nights(self.root, group.dtype, self.name)
  if not nights[1] then system.message(("tare: note: %s lists no earlier run of %s"):format(self.root, group.dtype)) end
  self:add("accuracy_regression", archive.regressions(group, flagged, nights, label))
  nights[#nights + 1] = { day = archive.day(self.name), name = self.name, path = self.folder, suffix = suffix }
  for _, kind in ipairs(has_charts and { "geomean", "passrate" } or {}) do
    self:draw(
      "regression",
      "Metrics over time",
      kind .. "_over_time" .. suffix,
      archive.over_time(kind, "_" .. group.dtype .. other, group, nights)
    )
  end
end

--- Of the machine that reports, as the runner's was.
function Report:add_build()
  local lines, here = {}, { cwd = self.ctx.directory, timeout = 300 }
  if self.given.base_sha then table.insert(lines, "Commit under test: " .. self.given.base_sha) end
  for _, folder in ipairs { ".", "../pytorch", "../functorch", "../torchbenchmark" } do
    local done = fs.kind(fs.join(self.ctx.directory, folder .. "/.git"))
      and process.run({ "git", "-C", folder, "log", "-1", "--format=%H of %cI" }, here)
    lines[#lines + 1] = ("Commit of %s: %s"):format(folder, done and done.stdout:match("[^\n]+") or "Absent")
  end
  for _, name in ipairs { "TORCH_CUDA_ARCH_LIST", "CUDA_HOME", "USE_LLVM" } do
    lines[#lines + 1] = ("%s = %s"):format(name, os.getenv(name) or "(not set)")
  end
  local script = system.placeholder "tare.suites.dynamo.inspect_torch.py"
  local done = process.run({ self.given.python or "python", script }, here)
  lines[#lines + 1] = done.stdout:match("^.*%S")
  lines[#lines + 1] = not done.ok
      and "PyTorch could not be asked: " .. (done.stderr:match("([^\n]+)%s*$") or done.message)
    or nil
  local body =
    { items = { escape.markdown_block(lines) .. "\n" }, what = "build summaries", rank = pages.RANKS.speedup }
  self:add("build_summary", pages.fold("Build Summary", { body }))
end

---@param names string[]
---@return tare.Section[]
function Report:gather(names)
  local all = {}
  for _, name in ipairs(names) do
    table.move(self.parts[name] or {}, 1, #(self.parts[name] or {}), #all + 1, all)
  end
  return all
end

---@param run tare.Run
function Report:comment(run)
  local repo, issue = self.given.issue:match("^(.*)#(%d+)$")
  local variable = (os.getenv("GITHUB_TOKEN") or "") == "" and os.getenv("GH_TOKEN") and "GH_TOKEN" or "GITHUB_TOKEN"
  local asked = (os.getenv(variable) or "") == ""
    and process.run({ self.given.gh or "gh", "auth", "token" }, { timeout = 60 })
  local token = asked and asked.ok and asked.stdout:match("%S+") or self.ctx:secret(variable)
  system.keep_secret(token)
  local url, problem = github.comment {
    repo = repo,
    issue = assert(math.tointeger(tonumber(issue))),
    token = token,
    key = "dynamo " .. (self.given.archive_name or run.id), -- each night has its own
    sections = self:gather(POSTED),
  }
  system.message("tare: commented at " .. (url or options.refuse(tostring(problem))))
end

---@param result tare.Result
---@param groups tare.DynamoGroup[]
function Report:check_inputs(result, groups)
  local warnings = overview.warnings(result)
  for _, case in ipairs(overview.failures(result)) do
    warnings[#warnings + 1] = not case.parent and ("%s: %s"):format(case.id, case.message or case.status) or nil
  end
  for _, group in ipairs(groups) do
    local own = { mode = group.mode, devices = { group.dev }, dtypes = { group.dtype } }
    own.suites, own.compilers = group.suites, group.compilers
    for _, cell in ipairs(matrix.cells(own)) do
      for _, test in ipairs { "performance", "accuracy" } do
        self.files[#self.files + 1] = fs.join(self.folder, matrix.file(cell, test))
        if not group[test][cell.suite].has[cell.compiler] then
          warnings[#warnings + 1] = matrix.file(cell, test) .. " is missing or empty, so its models do not pass"
        end
      end
    end
  end
  for _, warning in ipairs(warnings) do
    system.message("tare: warning: " .. warning)
  end
end

---@param result tare.Result
---@param ctx tare.ReportContext
function M.report(result, ctx)
  local given = ctx.options
  local groups =
    figures.groups(result, given.expect and matrix.cells(matrix.complete(given.expect, ctx.directory)) or {})
  local first = groups[1] or options.refuse "the run has no case of the dynamo suite, with its compiler and suite"
  local root = given.archive and fs.join(ctx.directory, tostring(given.archive))
  local report = setmetatable({ given = given, ctx = ctx, root = root, parts = {}, files = {} }, Report)
  report.folder = fs.join(ctx.directory, tostring(given.directory or "benchmark_logs"))
  report.name = tostring(given.archive_name or archive.new_name(root or ".", first.dtype))
  report:check_inputs(result, groups)
  local dtypes = {}
  for _, group in ipairs(groups) do
    report:add_group(group, first, #groups == 1)
    dtypes[#dtypes + 1], dtypes[group.dtype] = not dtypes[group.dtype] and group.dtype or nil, true
  end
  local title = ("\n# Performance Dashboard for %s precision ##\n"):format(
    escape.markdown(table.concat(dtypes, " and "))
  )
  report:add("title", { pages.fixed(title) })
  if given.build_summary ~= false then report:add_build() end
  for part, sections in pairs(report.parts) do
    local name = ("gh_%s.txt"):format(part == "models" and first.mode or part)
    report:write(name, github.fit(sections, math.maxinteger))
  end
  ctx:write(github.fit(report:gather(PRINTED), math.maxinteger))
  ctx:flush()
  if result.run.status == "interrupted" then return end
  -- The archive goes first, so that a comment that fails does not cost the night its place.
  if root and (given.update or given.copy) then archive.copy(report.files, fs.join(root, report.name)) end
  for _, dtype in ipairs(root and given.update and dtypes or {}) do
    archive.list(root --[[@as string]], dtype, report.name)
  end
  if given.update and given.issue then report:comment(result.run) end
end

return M
