--- Finds a file's parser and runs it.
local json = require "tare.json"
local modules = require "tare.internal.modules"
local options = require "tare.options"
local scan = require "tare.scan"
local text = require "tare.text"

local M = {}

local HEAD_BYTES = 64 * 1024

--- The file that a parser is given. It is also a tare.File, for `tare.scan` and `tare.csv`.
---@class tare.Source
---@field path string
---@field name string
---@field is_partial? boolean the program that wrote it did not end well
---@field is_import? boolean and not the output of a trial
---@field with table<string, any> the options for the format
---@field is_optional? boolean it may hold no result
---@field package format? string
---@field package sequel? string
---@field package warnings string[]
local Source = {}
Source.__index = Source

---@return string
function Source:text() return scan.text(self) end

--- The file as one JSON document. Lines before it, as a driver or a build prints them, are passed over.
---@param content? string in place of the file's
---@return table
function Source:json(content)
  content = content or self:text()
  local start = content:find("^%s*{")
    or content:find('^%s*%[%s*[{%]"]')
    or content:find("\n{")
    or content:find("\n%[%s*[{\n]")
    or 1
  local lines_before = content:sub(1, start - 1):gsub("[^\n]", "")
  local document, problem = json.decode(start == 1 and content or lines_before .. content:sub(start))
  if type(document) ~= "table" then options.refuse(problem or "it is no JSON object or list") end
  return document
end

---@param rules tare.ScanRule[]
function Source:scan(rules) self.warnings[#self.warnings + 1] = scan.lines(self, rules) end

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

--- The start of a file decides if some parser is sure of it. Otherwise the first line that only one tool prints does,
--- however far down, and only then a guess.
---@param source tare.Source
---@return string?
local function detect(source)
  local head, parsers = scan.head(source, HEAD_BYTES), all_parsers()
  if not head:find("%S") and #head < HEAD_BYTES then options.refuse "it is empty" end
  local best, confidence, rules, signed = nil, 0.0, {}, nil
  for _, name in ipairs(options.keys(parsers)) do
    local parser = parsers[name]
    local answer = parser.detect and parser.detect(head)
    local own = type(answer) == "number" and answer or answer and 1 or 0
    if own > confidence then
      best, confidence = name, own
    end
    rules[#rules + 1] = parser.signature
        and {
          parser.signature,
          function()
            signed = name
            return true
          end,
        }
      or nil
  end
  if confidence < 1 then scan.lines(source, rules) end
  return signed or best
end

---@param source tare.Source
---@param emit fun(finding: tare.Finding)
local function parse(source, emit)
  source.format = source.format or detect(source)
  if not source.format then
    options.refuse("it is in no known format", "name one with --format; `tare import --help` lists them")
  end
  local parser, count = find_parser(source.format), 0
  options.check(source.with, parser.options or {}, "the format")
  -- A trial's standard error may hold lines of a log, but would spoil a document.
  source.sequel = parser.signature and source.sequel
  parser.parse(source, function(finding)
    if not finding.run then
      if count == 0 then emit { run = { name = source.format } } end
      count = count + 1
    end
    if not finding.run and #source.warnings > 0 then
      finding.warnings =
        table.move(source.warnings, 1, #source.warnings, #(finding.warnings or {}) + 1, finding.warnings or {})
      source.warnings = {}
    end
    emit(finding)
  end)
  if count == 0 and not source.is_optional then options.refuse "it holds no result" end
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
