--- What `go test -bench` prints, as text or with -json.
local formats = require "tare.formats"
local fs = require "tare.fs"
local json = require "tare.json"
local scan = require "tare.scan"
local units = require "tare.units"

local line = formats.line

local RESULT = [[(Benchmark\S*)\s+\d+((?:\s+[-+.,\dNI]\S*\s+\S+)+)\s*$]]
-- What a benchmark prints comes between its name and its figures.
local LATE_FIGURES = [[\d(\s+[\d.]+ ns/op(?:\s+[-+.\de]+\s+\S+)*)\s*$]]
local PACKAGE_END = [[(ok|FAIL)\s+(\S+)\s+(?:[\d.]+s|\(cached\)|\[(\w+ failed)\])]]
local NAMES = { ["ns/op"] = "time", ["MB/s"] = "throughput", ["B/op"] = "memory", ["allocs/op"] = "allocations" }
local ENDS = { pass = true, fail = true, skip = true }
local NO_SETTINGS = { panic = true, signal = true }

---@type tare.Parser
local parser = {
  signature = line(("(?:%s|%s|--- FAIL: Benchmark|goarch: \\w+$)"):format(RESULT, PACKAGE_END)),
  words = { "ns/op", "Benchmark", "goos", "allocs/op", "PASS" },
  options = { only = "string" },
}

function parser.detect(head) return formats.has_keys(head, "Action", "Output") end

---@class tare.GoLog
---@field findings tare.Finding[]
---@field settings table<string, string> of the `key: value` lines so far
---@field directions table<string, "lower"|"higher"> by unit
---@field public package? string of the last `pkg:` line
---@field has_package_line boolean the package in hand has one
---@field package_start integer where that package's findings begin
---@field begun? string the benchmark whose figures are still to come
---@field is_running boolean its line has begun; a bare name may be only a parent's
---@field cause? string a line that tells why the package in hand has failed
---@field has_failed? boolean a bare FAIL has come
local Log = {}
Log.__index = Log

---@param name string
---@param finding tare.Finding
function Log:add(name, finding)
  finding.case, finding.params, finding.extra = name, { pkg = self.package }, { settings = self.settings }
  table.insert(self.findings, finding)
  self.begun, self.is_running = nil, false
end

---@param name string|false|nil
---@param message string
function Log:fail(name, message) self:add(name or self.begun or "go test", { status = "failed", message = message }) end

---@param name string
---@param rest string of its line
function Log:begin(name, rest)
  if self.is_running then self:fail(nil, "its figures are missing") end
  self.begun, self.is_running = name, rest:find "^ *\t" ~= nil
end

---@param name string
---@param figures string
function Log:add_result(name, figures)
  local metrics = {}
  for value, unit in figures:gmatch("(%S+)%s+(%S+)") do
    table.insert(metrics, { name = NAMES[unit] or unit, value = formats.number(value), unit = unit })
  end
  self:add(name, { metrics = metrics })
end

--- Findings share their settings, so a change makes a copy.
---@param settings table<string, string>
---@param key string
---@param value string
---@return table<string, string>
local function with_setting(settings, key, value)
  local changed = {}
  for name, old in pairs(settings) do
    changed[name] = old
  end
  changed[key] = value
  return changed
end

---@param key string
---@param value string
function Log:add_setting(key, value)
  if key == "pkg" then
    self.package, self.has_package_line = value, true
  elseif not NO_SETTINGS[key] and self.settings[key] ~= value then
    self.settings = with_setting(self.settings, key, value)
  end
end

---@param first integer
---@return boolean
function Log:has_failure_from(first)
  for i = first, #self.findings do
    if self.findings[i].status == "failed" then return true end
  end
  return false
end

--- The line that ends a package is the only one to name it in old logs, and in those of a failed build.
---@param verdict string
---@param package string
---@param step string|false such as "build failed"
function Log:end_package(verdict, package, step)
  if verdict == "FAIL" and (self.is_running or not self:has_failure_from(self.package_start)) then
    self:fail(nil, ("go test failed in %s: %s"):format(package, step or self.cause or "see its log"))
    if not self.has_package_line then self.findings[#self.findings].params.pkg = package end
  end
  for i = self.package_start, self.has_package_line and 0 or #self.findings do
    local finding = self.findings[i]
    if finding.params.pkg then finding.params.pkg = package end
    if not finding.params.pkg then finding.extra.settings = with_setting(finding.extra.settings, "pkg", package) end
  end
  self.package_start, self.has_package_line = #self.findings + 1, false
  self.begun, self.cause = nil, nil
end

---@param log tare.GoLog
---@return tare.ScanRule[]
local function rules_of(log)
  local function skip(name) log:add(name, { status = "skipped", message = "it skipped itself" }) end
  local function note_cause(text) log.cause = log.cause or text end
  return {
    { line [[(Benchmark[^a-z\s]\S*)(.*)]], function(name, rest) log:begin(name, rest) end },
    { line(RESULT), function(name, figures) log:add_result(name, figures) end },
    { LATE_FIGURES, function(figures) return log.begun and log:add_result(log.begun, figures) end },
    { [[--- FAIL: (Benchmark\S*)]], function(name) log:fail(name, "go test reports that it failed") end },
    { [[--- SKIP: (Benchmark\S*)]], skip },
    { line [[(?:(Benchmark\S*)\s+)?(?:panic|fatal error): ]], function(name) log:fail(name, "go test crashed") end },
    {
      line [[(?:Benchmark\S*\s+)?(exit status \d+|signal: [a-z ]+|\*\*\* Test killed.*|--- FAIL: Test.*)$]],
      note_cause,
    },
    { line [[FAIL$]], function() log.has_failed = true end },
    { line [[PASS$]], function() log.cause = nil end },
    { line(PACKAGE_END), function(...) log:end_package(...) end },
    { line [[Unit\s+(\S+)\s.*?\bbetter=(higher|lower)]], function(unit, better) log.directions[unit] = better end },
    { line [[([a-z][^\sA-Z:]*):[ \t]+(.*?)\s*$]], function(key, value) log:add_setting(key, value) end },
  }
end

--- With -json the packages' lines are mixed, and cut into pieces. This gives the text as it is without that flag.
---@param source tare.Source
---@return string
local function text_of_events(source)
  local packages, by_name, unfinished = {}, {}, {}
  ---@param text string
  local function add_line(text)
    local event = text:find "^{" and json.decode(text)
    if text:find '^{"' and not event then source.is_cut_short = true end
    event = event or { Output = "\n" .. text .. "\n" }
    local name = event.Package or ""
    if event.Action == "start" then unfinished[name] = true end
    if ENDS[event.Action] and not event.Test then unfinished[name] = nil end
    if not by_name[name] then
      by_name[name] = {}
      table.insert(packages, by_name[name])
    end
    if type(event.Output) == "string" then table.insert(by_name[name], event.Output) end
  end
  source:scan { { line [[\s*(\S.*)]], add_line } }
  if next(unfinished) then source.is_cut_short = true end
  local texts = {}
  for i, pieces in ipairs(packages) do
    texts[i] = table.concat(pieces)
  end
  return table.concat(texts, "\n")
end

---@param source tare.Source
---@return tare.GoLog
local function read_log(source)
  local log = setmetatable({ findings = {}, settings = {}, package_start = 1 }, Log)
  log.directions = { ["allocs/op"] = "lower" }
  if parser.detect(formats.without_stamps(scan.head(source, 64 * 1024))) then
    local _ <close>, folder = fs.temporary()
    assert(fs.write(folder .. "/text", text_of_events(source)))
    scan.lines({ path = folder .. "/text", name = source.name }, rules_of(log))
  else
    source:scan(rules_of(log))
  end
  if log.is_running then log:fail(nil, "the log ends before its figures") end
  if log.cause and not log:has_failure_from(log.package_start) then log:fail(nil, log.cause) end
  if log.has_failed and not log:has_failure_from(1) then log:fail(nil, "go test reports a failure") end
  return log
end

function parser.parse(source, emit)
  local log, only, wanted = read_log(source), source.with.only, {}
  for _, finding in ipairs(log.findings) do
    for _, record in ipairs(finding.metrics or {}) do
      -- A benchmark's own unit, such as p99-ns or heap-bytes/op, may end in a time or a size.
      record.better = log.directions[record.unit]
        or formats.direction(record.unit)
        or units.of_name(record.unit:match "^[^/]*") and "lower"
        or nil
    end
    local is_other = only and finding.case ~= only and finding.case:gsub("%-%d+$", "") ~= only
    if not is_other or finding.status == "failed" then table.insert(wanted, finding) end
  end
  local settings = log.settings
  local git = settings.commit and { commit = settings.commit }
  emit { run = { environment = { os = settings.goos, architecture = settings.goarch, cpu = settings.cpu, git = git } } }
  -- A `key: value` line may be something that a test printed, so settings tell apart only results of one name.
  formats.emit_namesakes_apart(wanted, emit)
end

return parser
