--- Google Benchmark's JSON from 2018 on, its CSV and its console.
local formats = require "tare.formats"
local regex = require "tare.regex"
local scan = require "tare.scan"
local tables = require "tare.suites.gbench.tables"

---@type tare.Parser
local parser = {
  may_crash = true,
  signature = formats.line(("(?:%s|%s)"):format(tables.CONSOLE_HEADER, tables.CSV_HEADER)),
  has_documents = true,
  words = { "cpu_time", "real_time", "iterations", "time_unit", "CPU Caches" },
}

local CSV_HEADER = assert(regex.compile("(?i)" .. tables.CSV_HEADER))

-- Every other number in a row is a figure.
local BOOKKEEPING = {
  family_index = true,
  per_family_instance_index = true,
  repetitions = true,
  repetition_index = true,
  threads = true,
  iterations = true,
}
local UNITS = {
  bytes_per_second = "B/s",
  items_per_second = "items/s",
  max_bytes_used = "B",
  total_allocated_bytes = "B",
  net_heap_growth = "B",
}
local STATISTICS = { mean = true, median = true, stddev = true, min = true, max = true }

function parser.detect(head)
  return formats.has_keys(head, "benchmarks", "cpu_time") or formats.has_keys(head, "context", "num_cpus")
end

---@param row table
---@return tare.Record[]
local function figures(row)
  local records = {}
  for key, value in pairs(row) do
    local unit = (key == "real_time" or key == "cpu_time") and (row.time_unit or "ns") or UNITS[key]
    records[#records + 1] = type(value) == "number" and not BOOKKEEPING[key] and formats.metric(key, value, unit) or nil
  end
  return records
end

--- The benchmark that a row belongs to, and the statistic that it holds if it is no repetition. Files from 2018 show
--- that only in the name, which a benchmark of its own may also end in.
---@param row table
---@param names table<string, true>
---@return string, string?
local function identify(row, names)
  if row.run_type then
    return row.run_name or row.name, row.run_type == "aggregate" and (row.aggregate_name or "") or nil
  end
  local stem, statistic = row.name:match("^(.*)_(%a+)$")
  local is_aggregate = stem and (names[stem] or (names[stem .. "_mean"] and names[stem .. "_stddev"]))
  if is_aggregate and (STATISTICS[statistic] or statistic == "cv") then return stem, statistic end
  return row.name, not (row.real_time or row.error_occurred or row.skipped) and "complexity" or nil
end

---@param source tare.Source
---@return table[] rows, table context
local function read_rows(source)
  local head = formats.without_stamps(scan.head(source, 64 * 1024))
  if head:find '"benchmarks"%s*:' or head:find '"context"%s*:' then
    local file = source:json()
    return formats.need(file, "benchmarks", "table"), file.context or {}
  end
  if CSV_HEADER:match((head:gsub('[\128-\255"]', ""))) then return tables.csv_rows(source), {} end
  return tables.console_rows(source)
end

function parser.parse(source, emit)
  local rows, context = read_rows(source)
  local environment = { host = context.host_name, cpus = context.num_cpus }
  local settings = { program = context.executable, build_type = context.library_build_type }
  emit { run = { started = context.date, environment = environment, settings = settings } }
  local names = {}
  for i, row in ipairs(rows) do
    names[formats.need(row, "name", "string", "benchmark " .. i)] = true
  end
  local repeated, summaries, by_metric, families = {}, {}, {}, {}
  for _, row in ipairs(rows) do
    local name, statistic = identify(row, names)
    if not statistic then
      -- Two benchmarks may have been registered under one name.
      local family = row.family_index and row.family_index .. "." .. tostring(row.per_family_instance_index)
      families[name], repeated[name] = families[name] or family, true
      local status = row.error_occurred and "failed" or row.skipped and "skipped" or nil
      local finding = {
        case = name,
        status = status,
        message = row.error_message or row.skip_message,
        metrics = status and {} or figures(row),
      }
      finding.params, finding.extra =
        family ~= families[name] and { family = family } or nil, row.label and { label = row.label }
      emit(finding)
    elseif STATISTICS[statistic] and not repeated[name] then
      summaries[name] = summaries[name] or {}
      for _, record in ipairs(figures(row)) do
        local key = name .. "\n" .. record.name
        if not by_metric[key] then
          by_metric[key] = { n = row.repetitions }
          table.insert(summaries[name], formats.summary(record.name, by_metric[key], record.unit))
        end
        by_metric[key][statistic] = record.value
      end
    end
  end
  for _, row in ipairs(rows) do
    local name = identify(row, names)
    if summaries[name] and not repeated[name] then emit { case = name, metrics = summaries[name] } end
    summaries[name] = nil
  end
end

return parser
