--- What Glow's benchmarks print, and their trace of Chrome's events.
local formats = require "tare.formats"
local json = require "tare.json"
local observer = require "tare.suites.observer"
local options = require "tare.options"

local RUNTIME_FIELDS = { GemmBench = 12, BatchGemmBench = 12, GemmParallelBench = 11, TransposeBench = 11 }

---@param source tare.Source
---@param emit fun(finding: tare.Finding)
return function(source, emit)
  local heading, errors_of
  ---@param kind string
  ---@param metric string
  ---@param value any
  ---@param unit string
  ---@param name? string
  local function add(kind, metric, value, unit, name)
    local record = observer.record_of(kind, metric, { value = value, unit = unit })
    record.name = name or record.name
    emit { metrics = { record } }
  end
  ---@param implementation string
  ---@return string
  local function kind_of(implementation) return implementation == "glow" and "NET" or "SECONDARY" end
  source:scan {
    {
      [[^\s*(\{.*\})\s*,?\s*$]],
      function(text)
        local line = json.decode(text) or {}
        if line.type and line.metric then
          for _, value in ipairs(line.values or { line.value or false }) do
            line.value = value or nil
            emit { metrics = { observer.record_of(line.type, line.metric, line) } }
          end
        elseif line.name and line.dur then
          add(line.name == "inference_e2e" and "NET" or "SECONDARY", line.name, line.dur, "microsecond")
        end
      end,
    },
    {
      [[(BenchResult,([^,]+),.*)]],
      function(text, name)
        local fields, at = {}, (RUNTIME_FIELDS[name] or 10) + 1
        for field in (text .. ","):gmatch("(.-),") do
          fields[#fields + 1] = field
        end
        if not fields[at + 1] then options.refuse(("a BenchResult line of %s has too few fields"):format(name)) end
        add("NET", name .. ":runtime", formats.number(fields[at]:match("%S+") or ""), "second")
        add("SECONDARY", name .. ":throughput", formats.number(fields[at + 1]:match("%S+") or ""), "Gb/second")
      end,
    },
    {
      [=[individual inference latency \[(\w+)\]: (\d+) us]=],
      function(which, value) add(kind_of(which), which .. " net_runner inference", value, "microsecond") end,
    },
    {
      [=[^(.*)latency per (.+?) \[(\w+)\]:]=],
      function(before, what, which) heading = { which, (before ~= "" and "card " or "") .. what } end,
    },
    {
      [[latency\((\w+)\): (p[\d.]+): (\S+)]],
      function(unit, percentile, value)
        if heading then
          add(kind_of(heading[1]), ("%s net_runner %s %s"):format(heading[1], heading[2], percentile), value, unit)
        end
      end,
    },
    { [[: (\S+) vs ([^\s(]+)\(.*\)]], function(a, b) errors_of = a < b and a .. " vs " .. b or b .. " vs " .. a end },
    {
      [[abs error (p[\d.]+): (\S+)]],
      function(percentile, value)
        if errors_of then add("NET", errors_of .. " abs error " .. percentile, value, "scalar") end
      end,
    },
    {
      [[((?:Total|Avg) inference (?:duration|per second))(?: \(ms\))?: (\S+)]],
      function(label, value) add("NET", label, value, label:find("^Total") and "ms" or "scalar", label) end,
    },
  }
end
