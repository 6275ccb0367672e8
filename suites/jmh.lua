--- JMH's JSON, in which a fork is a trial, and the summaries of its CSV and its table.
local formats = require "tare.formats"
local json = require "tare.json"
local scan = require "tare.scan"
local stats = require "tare.stats"

local HEADER = [[Benchmark\s+(.*?)Mode\s+(?:Cnt|Samples)\s+Score]]
local ROW = [[(\S+)\s+(.*?)\b(thrpt|avgt|sample|ss)\s+(?:(\d+)\s+)?(\d+[.,]\d+|≈ \S+)\s+(?:\S+\s+\S+\s+)?(\S+)\s*$]]
local ALLOCATED = "gc.alloc.rate.norm"

---@type tare.Parser
local parser = {
  may_crash = true,
  signature = formats.line(HEADER),
  has_documents = true,
  words = { "JMH", "Warmup Iteration", "# Fork", "thrpt" },
}

---@param head string
---@return boolean
local function is_csv(head) return head:find '^"?Benchmark"?[,;]"?Mode"?[,;]' ~= nil end

function parser.detect(head) return formats.has_keys(head, "benchmark", "primaryMetric") or is_csv(head) end

--- A profiler's figures have no direction, but for the bytes of an operation: a faster benchmark allocates more
--- each second.
---@param mode string
---@param secondary? string
---@param unit? string
---@return tare.Record
local function record_of(mode, secondary, unit)
  if not secondary then return { name = mode == "thrpt" and "throughput" or "time", unit = unit } end
  local name = secondary:gsub("·", "")
  return { name = name, unit = unit, better = name == ALLOCATED and "lower" }
end

--- Each fork's mean. The mode `sample` has a histogram of {value, count} for each iteration.
---@param metric table
---@return number[]
local function fork_means(metric)
  local means = {}
  for i, iterations in ipairs(metric.rawData or {}) do
    means[i] = type(iterations[1]) == "number" and stats.reduce(iterations, "mean") or 0 / 0
  end
  for i, iterations in ipairs(metric.rawDataHistogram or {}) do
    local sum, count = 0, 0
    for _, histogram in ipairs(iterations) do
      for _, bin in ipairs(histogram) do
        sum, count = sum + bin[1] * bin[2], count + bin[2]
      end
    end
    means[i] = sum / count
  end
  return means[1] and means or { tonumber(metric.score) }
end

---@param source tare.Source
---@return tare.Finding[]
local function json_findings(source)
  local findings = {}
  for i, row in ipairs(source:json()) do
    local name = formats.need(row, "benchmark", "string", "benchmark " .. i)
    local arguments = table.concat(row.jvmArgs or {}, " ")
    local extra = { settings = { mode = row.mode, threads = row.threads, jdk = row.jdkVersion, jvm_args = arguments } }
    local first = #findings
    ---@param metric table
    ---@param secondary? string
    local function add(metric, secondary)
      for fork, mean in ipairs(fork_means(metric)) do
        local finding = findings[first + fork]
        if not finding then
          finding = { case = name, params = json.object(row.params), extra = extra, metrics = {} }
          table.insert(findings, finding)
        end
        local record = record_of(row.mode, secondary, metric.scoreUnit)
        record.value = mean
        table.insert(finding.metrics, record)
      end
    end
    add(formats.need(row, "primaryMetric", "table", name))
    for secondary, metric in pairs(row.secondaryMetrics or {}) do
      add(metric, secondary)
    end
  end
  return findings
end

--- A row whose name has a colon is a further figure of the row before it.
---@param findings tare.Finding[]
---@param row table<string, any> its name, mode, threads, count, score, unit and params
local function add_summary(findings, row)
  local name, secondary = row.name:match "^([^:]*):?(.*)$"
  local record = record_of(row.mode, secondary ~= "" and secondary or nil, row.unit)
  -- JMH writes its locale's decimal mark, and no thousands. Its table rounds the least figures away, as in ≈ 10⁻⁴.
  record.summary = {
    mean = row.score:find "^≈" and 0 or scan.number(row.score, row.score:match "[.,]"),
    n = tonumber(row.count or ""),
  }
  if secondary == "" or not findings[1] or findings[#findings].case ~= name then
    local extra = { settings = { mode = row.mode, threads = row.threads } }
    table.insert(findings, { case = name, params = row.params, extra = extra, metrics = {} })
  end
  table.insert(findings[#findings].metrics, record)
end

---@param source tare.Source
---@return tare.Finding[]
local function csv_findings(source)
  local findings = {}
  for _, cells in ipairs(formats.csv_records(source, "benchmark")) do
    local row =
      { name = cells.Benchmark, mode = cells.Mode, threads = cells.Threads, count = cells.Samples, params = {} }
    row.score, row.unit = formats.need(cells, "Score", "string", cells.Benchmark), cells.Unit
    for heading, cell in pairs(cells) do
      if heading:find "^Param: " then row.params[heading:sub(#"Param: " + 1)] = cell end
    end
    add_summary(findings, row)
  end
  return findings
end

--- Parameters may hold spaces, so they are cut where their headings end.
---@param header string
---@param line string
---@param name string
---@return table<string, string>
local function params_in_columns(header, line, name)
  local params, start = {}, utf8.len(name) + 1
  for key, stop in header:gmatch "%((%S+)%)()" do
    local value =
      line:sub(utf8.offset(line, start) or #line, (utf8.offset(line, stop) or #line) - 1):match "^%s*(.-)%s*$"
    params[key], start = value ~= "N/A" and value or nil, stop
  end
  return params
end

--- A benchmark that throws is left out of the table, and shows only in the log above it.
---@param source tare.Source
---@param settings table<string, string> gains what the log says of the whole run
---@return tare.Finding[]
local function table_findings(source, settings)
  local findings, failures, header, running = {}, {}, nil, nil
  local function add_row(line, name, _, mode, count, score, unit)
    if not header then return end
    local params = params_in_columns(header, line, name)
    add_summary(
      findings,
      { name = name, mode = mode, count = count or nil, score = score, unit = unit, params = params }
    )
  end
  local function add_failure()
    local extra = { settings = {} }
    table.insert(
      failures,
      { case = running or "jmh", status = "failed", message = "JMH reports a failure", extra = extra }
    )
  end
  local function add_setting(label, value) settings[label:lower():gsub(" ", "_")] = value end
  source:scan {
    { [[# (VM version|Threads): (.*\S)]], add_setting },
    { formats.line("(" .. HEADER .. ")"), function(line) header = line end },
    { formats.line("(" .. ROW .. ")"), add_row },
    { [[# Benchmark: (\S+)]], function(name) running = name end },
    { [[<failure>|<forked VM failed]], add_failure },
  }
  return table.move(failures, 1, #failures, #findings + 1, findings)
end

function parser.parse(source, emit)
  local head = formats.without_stamps(scan.head(source, 64 * 1024))
  local read = head:find '"benchmark"%s*:' and json_findings or is_csv(head) and csv_findings or table_findings
  local settings = {}
  local findings = read(source, settings)
  emit { run = { settings = settings } }
  formats.emit_namesakes_apart(findings, emit)
end

return { parser = parser }
