--- Finds a file's parser and runs it.
local Source = require "tare.internal.source"
local detection = require "tare.internal.detection"
local formats = require "tare.formats"
local modules = require "tare.internal.modules"
local options = require "tare.options"
local text = require "tare.text"

local M = {}

-- What a shell, Slurm or a GPU's runtime says of a program that did not end by itself.
local ENDINGS = [[(\b(?:Aborted|Killed|Terminated)(?=\s*$| \(core|\s\s)|CANCELLED AT \S+|CUDA error: .*)]]

---@return table<string, tare.Parser>
local function all_parsers()
  local parsers = {}
  for _, name in ipairs(modules.names "suites") do
    parsers[name] = modules.find("suites", name, "suite").parser
  end
  return parsers
end

---@param format string
---@return tare.Parser
local function find_parser(format)
  local parser = modules.exists("suites", format) and modules.find("suites", format, "format").parser
  if not parser then
    options.refuse(('there is no format "%s"'):format(format), text.suggest(format, options.keys(all_parsers())))
  end
  return parser --[[@as tare.Parser]]
end

---@param format string
function M.check(format) find_parser(format) end

--- Takes the option `better`, which every format has, out of the format's own options.
---@param source tare.Source
---@param parser tare.Parser
---@return table<string, "lower"|"higher"> by metric
local function take_directions(source, parser)
  local directions = {}
  if not source.with.better or (parser.options or {}).better then return directions end
  for _, given in ipairs(options.names(source.with.better)) do
    local metric, better = given:match "^(.+):(%a+)$"
    if better ~= "lower" and better ~= "higher" then
      options.refuse(('`better` must be METRIC:higher or METRIC:lower, but is "%s"'):format(given))
    end
    directions[metric] = better
  end
  source.with.better = nil
  return directions
end

--- The user's word goes first, then the format's, and then what the unit implies.
---@param finding tare.Finding
---@param directions table<string, "lower"|"higher">
---@param seen table<string, true> gains the metrics' names
---@param is_final boolean the format gives every direction that there is
local function set_directions(finding, directions, seen, is_final)
  for _, record in ipairs(type(finding.metrics) == "table" and finding.metrics or {}) do
    if type(record) == "table" and record.name then
      seen[record.name] = true
      if record.better == nil and not is_final then record.better = formats.direction(record.unit) end
      record.better = directions[record.name] or record.better or nil
    end
  end
end

--- What has ended the program, if the log tells of that after the last line that only this program prints.
---@param source tare.Source
---@param signature string
---@return string?
local function last_crash(source, signature)
  local count, ending = 0, nil
  local function note_result()
    count, ending = count + 1, nil
  end
  local rules = { { signature, note_result }, { ENDINGS, function(words) ending = "the log ends in " .. words end } }
  local crash = formats.watch_for_crash(rules, function() return count end)
  source:scan(rules)
  return count > 0 and (crash() or ending) or nil
end

---@param source tare.Source
---@param finding tare.Finding
local function take_warnings(source, finding)
  if #source.warnings == 0 then return end
  finding.warnings = finding.warnings or {}
  table.move(source.warnings, 1, #source.warnings, #finding.warnings + 1, finding.warnings)
  source.warnings = {}
end

---@param source tare.Source
---@param emit fun(finding: tare.Finding)
local function parse(source, emit)
  source.format = source.format or detection.detect(source, all_parsers())
  local parser, count, seen = find_parser(source.format), 0, {}
  local directions, has_failure = take_directions(source, parser), false
  options.check(source.with, parser.options or {}, "the format")
  -- A trial's standard error may hold lines of a log, but would spoil a document.
  if not parser.signature or parser.has_documents then source.sequel = nil end

  ---@param finding tare.Finding
  local function take(finding)
    if finding.run then
      emit(finding)
      return
    end
    if count == 0 then emit { run = { name = source.format } } end
    count = count + 1
    if finding.status == "failed" then has_failure = true end
    set_directions(finding, directions, seen, source.format == "tare")
    take_warnings(source, finding)
    emit(finding)
  end
  parser.parse(source, take)
  if source.is_cut_short and not source.is_partial then
    take { status = "failed", message = source.name .. " is cut short, so its later results are lost" }
  end
  -- A trial has an exit code to say whether it crashed.
  local crash = source.is_import and parser.may_crash and not has_failure and last_crash(source, parser.signature)
  if crash then take { status = "failed", message = crash } end
  if count == 0 and not source.is_optional then options.refuse "it holds no result" end

  for _, metric in ipairs(options.keys(directions)) do
    if count > 0 and not seen[metric] then
      local hint = text.suggest(metric, options.keys(seen))
      table.insert(source.warnings, ('%s has no metric "%s" for `better` (%s)'):format(source.name, metric, hint))
    end
  end
  if #source.warnings > 0 then emit { run = { warnings = source.warnings } } end
end

---@param source tare.Source
---@param emit fun(finding: tare.Finding)
function M.parse(source, emit)
  source.warnings, source.with = {}, source.with or {}
  local ok, problem = pcall(parse, setmetatable(source, Source), emit)
  if ok then return end
  local cause = tostring(problem)
  if type(problem) == "string" and cause:find("^tare%.") then
    cause = "it is not laid out as that format is (" .. cause .. ")"
  end
  local names_file = cause:find("^cannot ") and cause:find(source.name, 1, true)
  local subject = source.name .. (source.format and ", read as " .. source.format or "")
  options.refuse(names_file and cause or subject .. ": " .. cause, type(problem) == "table" and problem.hint or nil)
end

return M
