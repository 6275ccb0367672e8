--- The parts of the dashboard's comment. Each is a list of sections, so that the comment can be cut to fit.
local escape = require "tare.escape"
local figures = require "tare.suites.dynamo.figures"
local tables = require "tare.table"
local units = require "tare.units"

local M = {}

M.RANKS = { detail = 1, accuracy = 2, speedup = 3, warnings = 4, regressions = 5, summary = 6, frame = 7 }
M.SUMMARIES = { "passrate", "geomean", "comp_time", "memory" }

local CAPTIONS = {
  passrate = "Passrate",
  geomean = "Geometric mean speedup",
  unclipped = "Geometric mean speedup, with slowdowns counted",
  comp_time = "Mean compilation time (seconds)",
  memory = "Peak memory footprint compression ratio (higher is better)",
  speedup = "Performance speedup",
  accuracy = "Accuracy",
  compilation_latency = "Compilation latency (sec)",
  compression_ratio = "Peak Memory Compression Ratio",
  abs_latency = "Absolute latency (ms)",
}
local METHOD = [[
A model passes if it ran and its results agree with those of eager mode. Only models that pass enter the means.
A speedup is eager mode's time over the compiler's. The first geometric mean counts a slowdown as 1.00x; the second
counts it as it is.

]]

---@param text string
---@return tare.Section
function M.fixed(text) return { items = { text }, what = "text", rank = M.RANKS.frame } end

---@param title string
---@param sections tare.Section[]
---@return tare.Section[]
function M.fold(title, sections)
  table.insert(sections, 1, M.fixed(("## %s ##\n<details>\n<summary>see more</summary>\n\n"):format(title)))
  sections[#sections + 1] = M.fixed "</details>\n\n"
  return sections
end

---@param caption string
---@param drawn tare.Table
---@param rank integer
---@return tare.Section
function M.section(caption, drawn, rank)
  local lines = {}
  for line in drawn:boxed():gmatch("[^\n]*\n") do
    lines[#lines + 1] = line
  end
  return {
    head = caption .. "\n~~~\n" .. table.concat(lines, "", 1, 3),
    items = table.move(lines, 4, #drawn.rows + 3, 1, {}),
    tail = lines[1] .. "~~~\n\n",
    what = "table rows",
    rank = rank,
  }
end

--- As Python prints it.
---@param value? number|string
---@return string
local function spelt(value)
  return type(value) == "number" and units.exact(value):gsub("^%-?%d+$", "%0.0") or value --[[@as string?]] or "nan"
end

---@param first (string|number)[]
---@param model tare.DynamoModel
---@param metric string
---@param compilers string[]
---@return tare.Cell[]
local function row_of(first, model, metric, compilers)
  for _, compiler in ipairs(compilers) do
    first[#first + 1] = spelt((model.of[compiler] or {})[metric])
  end
  return first
end

--- For each kind of summary, a row for each compiler.
---@param group tare.DynamoGroup
---@return table<string, string[][]>
function M.summary_rows(group)
  local rows = {}
  for i, compiler in ipairs(group.compilers) do
    for _, suite in ipairs(group.suites) do
      for kind, cell in pairs(figures.summary(group, suite, compiler)) do
        rows[kind] = rows[kind] or {}
        rows[kind][i] = rows[kind][i] or { compiler }
        table.insert(rows[kind][i], cell)
      end
    end
  end
  return rows
end

---@param group tare.DynamoGroup
---@param rows table<string, string[][]>
---@param label string tells the group from the run's others
---@return tare.Section[]
function M.summary(group, rows, label)
  local sections = { M.fixed(METHOD) }
  for _, kind in ipairs { "passrate", "geomean", "unclipped", "comp_time", "memory" } do
    local drawn = tables.new { "Compiler", table.unpack(group.suites) }
    drawn.rows = rows[kind]
    sections[#sections + 1] = M.section(CAPTIONS[kind], drawn, M.RANKS.summary)
  end
  return M.fold("Executive Summary" .. label, sections)
end

---@param group tare.DynamoGroup
---@param flagged string[] compilers
---@param given table<string, any> the reporter's options
---@param label string
---@return tare.Section[]
function M.warnings(group, flagged, given, label)
  local sections = {}
  for _, rule in ipairs {
    { "speedup", given.min_speedup or 0.95, math.huge },
    { "compilation_latency", -math.huge, given.max_compilation_latency or 120 },
    { "compression_ratio", given.min_compression_ratio or 0.9, math.huge },
  } do
    local metric, least, most = table.unpack(rule)
    local drawn = tables.new { "suite", "name", table.unpack(flagged) }
    for _, suite in ipairs(group.suites) do
      for _, model in ipairs(figures.ranked(group.performance[suite], metric, group.compilers)) do
        local is_listed = false
        for _, compiler in ipairs(flagged) do
          local value = (model.of[compiler] or {})[metric]
          is_listed = is_listed or value ~= nil and (value < least or value > most)
        end
        if is_listed then drawn:add(row_of({ suite, model.name }, model, metric, flagged)) end
      end
    end
    sections[#sections + 1] = M.section(CAPTIONS[metric] .. " warnings", drawn, M.RANKS.warnings)
  end
  return M.fold("Warnings" .. label, sections)
end

---@param group tare.DynamoGroup
---@param suite string
---@param label string
---@return tare.Section[]
function M.suite(group, suite, label)
  local sections = {}
  for i, metric in ipairs { "speedup", "accuracy", "compilation_latency", "compression_ratio", "abs_latency" } do
    local drawn = tables.new { "name", "bs", table.unpack(group.compilers) }
    local models = group[metric == "accuracy" and "accuracy" or "performance"][suite]
    for _, model in ipairs(figures.ranked(models, metric, group.compilers)) do
      drawn:add(row_of({ model.name, model.batch_size }, model, metric, group.compilers))
    end
    sections[i] = M.section(CAPTIONS[metric], drawn, M.RANKS[metric] or M.RANKS.detail)
  end
  return M.fold(escape.markdown(("%s suite with %s precision"):format(suite, group.dtype)) .. label, sections)
end

return M
