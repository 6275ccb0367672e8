--- BenchmarkDotNet's JSON, whose iterations are the trials, and the summaries of its CSV and its Markdown.
local formats = require "tare.formats"
local scan = require "tare.scan"

---@type tare.Parser
local parser = {
  may_crash = true,
  signature = [[\|\s*Method\s*\|.*\s(?:Mean|Median)\s*\|\s*(?:Error|StdErr|StdDev)\s*\|]],
  has_documents = true,
  words = { "BenchmarkDotNet", "RyuJIT", "DefaultJob" },
}

local FIRST_FIGURE = "Mean" -- The columns before it describe the benchmark.
local BYTES = { B = 1, KB = 1024, MB = 1024 ^ 2, GB = 1024 ^ 3 }
-- The CSV has a column for each of a job's settings, which end with this one.
local LAST_OF_JOB = "WarmupCount"

---@param head string
---@return boolean
local function is_csv(head) return head:find "^Method[,;]Job[,;][^\n]*[,;]Mean[,;]" ~= nil end

function parser.detect(head) return formats.has_keys(head, "HostEnvironmentInfo") or is_csv(head) end

---@param source tare.Source
---@param emit fun(finding: tare.Finding)
local function parse_json(source, emit)
  local file, findings = source:json(), {}
  local host = file.HostEnvironmentInfo or {}
  local environment = { os = host.OsVersion, cpu = host.ProcessorName, cpus = host.LogicalCoreCount }
  local started = tostring(file.Title):gsub("^.*%-(%d%d%d%d)(%d%d)(%d%d)%-(%d%d)(%d%d)(%d%d)$", "%1-%2-%3T%4:%5:%6")
  emit { run = { started = started, environment = environment, settings = { cpu = host.ProcessorName } } }
  for i, row in ipairs(formats.need(file, "Benchmarks", "table")) do
    local name = formats.need(row, "FullName", "string", "benchmark " .. i)
    -- A job without a name gets a random one, and then its settings tell it.
    local job = tostring(row.DisplayInfo):match ": (.*)":gsub(" %[.*%]$", ""):gsub("^Job%-%u+", "")
    local extra, figures = { settings = { job = job } }, row.Statistics
    local allocated = formats.metric("memory", (row.Memory or {}).BytesAllocatedPerOperation, "B/op")
    if not figures then
      table.insert(
        findings,
        { case = name, extra = extra, status = "failed", message = "BenchmarkDotNet has no figures for it" }
      )
    elseif not figures.OriginalValues then
      local summary =
        { n = figures.N, mean = figures.Mean, median = figures.Median, stddev = figures.StandardDeviation }
      table.insert(
        findings,
        { case = name, extra = extra, metrics = { formats.summary("time", summary, "ns"), allocated } }
      )
    end
    for _, nanoseconds in ipairs(figures and figures.OriginalValues or {}) do
      table.insert(
        findings,
        { case = name, extra = extra, metrics = { formats.metric("time", nanoseconds, "ns"), allocated } }
      )
    end
  end
  formats.emit_namesakes_apart(findings, emit)
end

--- Its tables have decimal points and commas between thousands, whatever the locale.
---@param cell? string
---@return number?, string?
local function read_quantity(cell) return scan.number(cell or "", ".") end

---@param cells table<string, string>
---@param headings string[]
---@return tare.Finding
local function table_finding(cells, headings)
  local finding = {
    case = cells.Method:gsub("^&#39;(.*)&#39;$", "%1"):gsub("^'(.*)'$", "%1"),
    params = {},
    extra = { settings = {} },
  }
  local is_of_job = cells[LAST_OF_JOB] ~= nil and cells.AnalyzeLaunchVariance ~= nil
  for _, heading in ipairs(headings) do
    if heading == FIRST_FIGURE then break end
    local cell = cells[heading]
    if cell and cell ~= "?" and heading ~= "Method" and not cell:find "^Job%-%u+$" then
      (is_of_job and finding.extra.settings or finding.params)[heading] = cell
    end
    if heading == LAST_OF_JOB then is_of_job = false end
  end
  local mean, unit = read_quantity(cells.Mean)
  if not mean then
    finding.status, finding.message = "failed", "BenchmarkDotNet has no figures for it"
    return finding
  end
  local bytes, size = read_quantity(cells.Allocated == "-" and "0 B" or cells.Allocated)
  finding.metrics = {
    formats.summary(
      "time",
      { mean = mean, median = read_quantity(cells.Median), stddev = (read_quantity(cells.StdDev)) },
      unit
    ),
    formats.metric("memory", bytes and BYTES[size] and bytes * BYTES[size], "B/op"),
  }
  return finding
end

function parser.parse(source, emit)
  local head, findings = formats.without_stamps(scan.head(source, 64 * 1024)), {}
  if head:find '"HostEnvironmentInfo"' then return parse_json(source, emit) end
  emit { run = { settings = { file = source.title } } } -- Only that tells its class.
  local rows, headings = (is_csv(head) and formats.csv_records or formats.markdown_records)(source, "method")
  for i, cells in ipairs(rows) do
    if cells.Method and cells.Mean then table.insert(findings, table_finding(cells, headings[i])) end
  end
  formats.emit_namesakes_apart(findings, emit)
end

return { parser = parser }
