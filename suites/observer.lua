--- The lines of JSON that PyTorch's and Caffe2's mobile benchmarks print. A metric is named "TYPE METRIC".
local formats = require "tare.formats"
local json = require "tare.json"

---@type tare.Parser
local parser = { may_crash = true, signature = [[(?:PyTorch|Caffe2)Observer [^{]*\{]], options = { marker = "string" } }

local STATISTICS =
  { p0 = "min", p50 = "median", p100 = "max", stdev = "stddev", MAD = "mad", mean = "mean", p10 = "p10", p90 = "p90" }

--- A record whose `basis` is the type, which its name alone cannot show.
---@param kind any
---@param metric any
---@param given table
---@return tare.Record
local function record_of(kind, metric, given)
  local value = type(given.value) == "string" and formats.number(given.value) or given.value
  local record = formats.metric(("%s %s"):format(kind, metric), value, given.unit)
  record.text, record.basis = given.info_string, tostring(kind)
  if type(given.summary) == "table" and not record.value then
    record.summary = { n = given.num_runs }
    for key, statistic in pairs(STATISTICS) do
      record.summary[statistic] = tonumber(given.summary[key])
    end
  end
  return record
end

function parser.parse(source, emit)
  local metrics, seen, custom, bad_lines = {}, {}, {}, 0
  --- A repetition ends where a metric comes round again.
  ---@param record tare.Record
  local function add(record)
    if seen[record.name] then
      emit { metrics = metrics }
      metrics, seen = {}, {}
    end
    metrics[#metrics + 1], seen[record.name] = record, true
  end
  source:scan {
    {
      (source.with.marker and "\\Q" .. source.with.marker .. "\\E" or "(?:PyTorch|Caffe2)Observer ") .. [[[^{]*(\{.*)]],
      function(text)
        local line = json.decode(text:match("^.*}") or text)
        if not line then
          bad_lines = bad_lines + 1
        elseif line.type and line.metric then
          add(record_of(line.type, line.metric, line))
        elseif line.custom_output then
          local name = line.table_name or "Custom Output"
          custom[name] = custom[name] or {}
          table.insert(custom[name], line.custom_output)
        else -- the older form: {TYPE: {METRIC: {unit, value}}}
          for kind, figures in pairs(line) do
            for name, given in pairs(type(figures) == "table" and figures or {}) do
              if type(given) == "table" then add(record_of(kind, name, given)) end
            end
          end
        end
      end,
    },
  }
  metrics[#metrics + 1] = next(custom) and { name = "custom_output", text = json.encode(custom) }
  local warning = bad_lines > 0 and ("%d observer line(s) are not JSON, and are left out"):format(bad_lines) or nil
  if metrics[1] then emit { metrics = metrics, warnings = { warning } } end
end

return { parser = parser, record_of = record_of, STATISTICS = STATISTICS }
