--- What TensorFlow Lite's benchmark_model prints. It gives summaries, never single timings.
local formats = require "tare.formats"
local options = require "tare.options"
local units = require "tare.units"

---@type tare.Parser
local parser = { signature = [[Running benchmark for |= Run Order =]] }

local STATISTICS =
  { count = "n", avg = "mean", std = "stddev", min = "min", max = "max", median = "median", p5 = "p5", p95 = "p95" }
-- The node's type, perhaps its start, and then: first, avg ms, %, cdf%, mem KB, times called, [name].
local NODE = [[^(?:INFO:)?\s*(\S.*?)(?:\s+[-\d.e+]+){1,2}\s+([\d.e+-]+)]]
  .. [[\s+\S+%\s+\S+%\s+[\d.e+]+\s+\d+\s+\[?(.*?)\]?(?::\d+)?\s*$]]

---@param text string such as "count=50 first=9 curr=8 min=7 max=9 avg=8.1 std=1"
---@return table<string, number>
local function read_summary(text)
  local summary = {}
  for key, value in text:gmatch("(%w+)=([^%s(]+)") do
    summary[STATISTICS[key] or key] = formats.number(value)
  end
  local only = summary.curr -- of a single run, or of runs that were all the same
  summary.first, summary.curr = nil, nil
  return summary.mean and summary or { n = summary.n, mean = only, min = only, max = only, stddev = 0 }
end

function parser.parse(source, emit)
  local net, timings, memory, nodes, table_rows, blocks, is_awaited = nil, nil, nil, {}, nil, 0, false
  source:scan {
    {
      "Running benchmark for ",
      function()
        is_awaited, memory = true, nil
      end,
    },
    {
      [[(?<!\): )\bcount=\d+ .*]],
      function(text)
        if is_awaited then
          net, blocks, is_awaited = read_summary(text), blocks + 1, false -- the first is the warm-up
        end
      end,
    },
    { [[Timings \(microseconds\): (count=.*)]], function(text) timings = read_summary(text) end },
    {
      [[={5} (.+?) ={5}]],
      function(heading)
        table_rows = heading == "Run Order" and {} or nil -- likewise; the first may be of the initialisation
        nodes = table_rows or nodes
      end,
    },
    {
      NODE,
      function(kind, mean, name)
        if table_rows then
          table_rows[#table_rows + 1] =
            { kind = kind, name = name, mean = units.convert(formats.number(mean), "ms", "us") }
        end
      end,
    },
    { [[[Mm]emory footprint.*\(MB\):.*overall=(\S+)]], function(text) memory = formats.number(text) end },
  }
  if is_awaited and blocks > 0 then options.refuse "it ends before the timed runs do" end
  if not net and #nodes == 0 then return end

  local metrics, totals =
    { formats.summary("NET latency", net or {}, "us"), formats.metric("memory", memory, "MiB") }, {}
  metrics[#metrics + 1] = not net and timings and formats.summary("profiled latency", timings, "us") or nil
  for _, key in ipairs { "kind", "name" } do
    for _, node in ipairs(nodes) do
      local name = node[key] .. " latency"
      if not totals[name] then
        totals[name] = { mean = 0, key = key }
        metrics[#metrics + 1] = formats.summary(name, totals[name], "us")
      end
      totals[name].mean = totals[name].mean + (totals[name].key == key and node.mean or 0)
    end
  end
  local warning = blocks == 1 and "it has one block of timings, which may be only the warm-up"
    or blocks > 2 and "it holds several runs; the figures are the last one's"
  emit { metrics = metrics, warnings = { warning or nil } }
end

return { parser = parser }
