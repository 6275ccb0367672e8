--- The Bencher Metric Format: {BENCHMARK: {MEASURE: {value, lower_value, upper_value}}}.
local formats = require "tare.formats"

---@type tare.Parser
local parser = {}

local UNITS = { latency = "ns", throughput = "ops/s", ["build-time"] = "s", ["file-size"] = "B" }

function parser.detect(head) return head:find('^%s*{%s*".-"%s*:%s*{%s*"[^"]*"%s*:%s*{[^{}]*"value"%s*:') and 0.5 end

function parser.parse(source, emit)
  for name, measures in pairs(source:json()) do
    local metrics, bounds = {}, {}
    for measure, given in pairs(formats.need({ [name] = measures }, name, "table")) do
      metrics[#metrics + 1] =
        formats.metric(measure, formats.need(given, "value", "number", name .. ", " .. measure), UNITS[measure:lower()])
      -- They have no fixed meaning, and need not enclose the value.
      bounds[measure] = (given.lower_value or given.upper_value)
        and { lower = given.lower_value, upper = given.upper_value }
    end
    emit { case = name, metrics = metrics, extra = next(bounds) and { bounds = bounds } }
  end
end

return { parser = parser }
