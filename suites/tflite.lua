--- What TensorFlow Lite's benchmark_model prints. It gives summaries, never single timings.
local formats = require "tare.formats"
local fs = require "tare.fs"
local options = require "tare.options"
local units = require "tare.units"

---@type tare.Parser
local parser = {
  signature = [[Running benchmark for |= Run Order =|Benchmarking failed\.]],
  words = { "Inference timings", "tflite", "STARTING!", "Graph: [" },
}

local STATISTICS =
  { count = "n", avg = "mean", std = "stddev", min = "min", max = "max", median = "median", p5 = "p5", p95 = "p95" }
-- The node's type, perhaps its start, and then: first, avg ms, %, cdf%, mem KB, times called, [name].
local NODE = formats.line [[(?:INFO:)?\s*(\S.*?)(?:,?\s+[-\d.e+]+){1,2},?\s+([\d.e+-]+),?]]
  .. [[\s+\S+%,?\s+\S+%,?\s+[\d.e+]+,?\s+\d+,?\s+\[?(.*?)\]?(?::\d+)?\s*$]]
local SETTING = [[\b(Graph|Num threads|Input shapes|External delegate path|Use [\w ]+?) ?: \[(.+)\]\s*$]]
local GRAPH = [[Primary graph .*profile:|Subgraph \(index: (\d+).*profile:|(Delegate internal):]]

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

--- One invocation of the program. A log may hold many.
---@class tare.TfliteRun
---@field settings table<string, string>
---@field blocks integer of timings, of which the first is the warm-up's
---@field is_awaited? boolean a block has been announced
---@field net? table<string, number>
---@field profiled? table<string, number>
---@field memory? number
---@field nodes { kind: string, name: string, graph: string?, mean: number }[]
---@field failure? string

--- The latency of each kind of node, and then of each node. One whose name an earlier graph has too gets its graph's.
---@param run tare.TfliteRun
---@param metrics tare.Record[]
local function add_nodes(run, metrics)
  local graphs, totals = {}, {}
  for _, node in ipairs(run.nodes) do
    graphs[node.name] = graphs[node.name] or node.graph
    if graphs[node.name] ~= node.graph then node.name = ("%s (%s)"):format(node.name, node.graph) end
  end
  for _, key in ipairs { "kind", "name" } do
    for _, node in ipairs(run.nodes) do
      local name = node[key] .. " latency"
      if not totals[name] then
        totals[name] = { mean = 0, key = key }
        table.insert(metrics, formats.summary(name, totals[name], "us"))
      end
      if totals[name].key == key then totals[name].mean = totals[name].mean + node.mean end
    end
  end
end

---@param run tare.TfliteRun
---@return tare.Finding?
local function finding_of(run)
  local finding = { metrics = {}, extra = { settings = run.settings } }
  if run.failure or run.is_awaited then
    finding.status, finding.message = "failed", run.failure or "it ends before the timed runs do"
    return finding
  end
  if not run.net and not run.nodes[1] then return nil end
  finding.metrics = { formats.summary("NET latency", run.net or {}, "us"), formats.metric("memory", run.memory, "MiB") }
  if not run.net and run.profiled then
    table.insert(finding.metrics, formats.summary("profiled latency", run.profiled, "us"))
  end
  add_nodes(run, finding.metrics)
  if run.blocks == 1 then finding.warnings = { "it has one block of timings, which may be only the warm-up" } end
  if run.blocks > 2 then finding.warnings = { "it holds several runs; the figures are the last one's" } end
  return finding
end

---@param source tare.Source
---@return tare.TfliteRun[]
local function read_runs(source)
  local run = { settings = {}, blocks = 0, nodes = {} } ---@type tare.TfliteRun
  local runs, graph, is_in_table = { run }, nil, false
  local function add_setting(label, value)
    if source.is_import and (run.blocks > 0 or run.failure) then
      run = { settings = {}, blocks = 0, nodes = {} }
      table.insert(runs, run)
    end
    run.settings[label:lower():gsub("%W+", "_")] = label == "Graph" and fs.stem(value) or value
  end
  local function add_block(text)
    if run.is_awaited then
      run.net, run.blocks, run.is_awaited = read_summary(text), run.blocks + 1, false
    end
  end
  -- A profile has a table for each graph, and the first profile may be of the initialisation.
  local function begin_table(heading)
    is_in_table = heading == "Run Order"
    if not is_in_table then graph = nil end
    if is_in_table and (not graph or graph == "primary") then run.nodes = {} end
  end
  local function add_node(kind, milliseconds, name)
    local mean = is_in_table and units.convert(formats.number(milliseconds), "ms", "us")
    if mean then table.insert(run.nodes, { kind = kind, name = name, graph = graph, mean = mean }) end
  end
  local rules = {
    { SETTING, add_setting },
    {
      "Running benchmark for ",
      function()
        run.is_awaited, run.memory = true, nil
      end,
    },
    { [[(?<!\): )\bcount=\d+ .*]], add_block },
    { [[Timings \(microseconds\): (count=.*)]], function(text) run.profiled = read_summary(text) end },
    {
      GRAPH,
      function(index, delegate) graph = index and "subgraph " .. index or delegate and "delegate" or "primary" end,
    },
    { [[={5} (.+?) ={5}]], begin_table },
    { NODE, add_node },
    { [[[Mm]emory footprint.*\(MB\):.*overall=(\S+)]], function(text) run.memory = formats.number(text) end },
    { [[Benchmarking failed\.]], function() run.failure = "benchmark_model reports that it failed" end },
  }
  local crash = formats.watch_for_crash(rules, function() return #runs + run.blocks end)
  source:scan(rules)
  if source.is_import then run.failure = run.failure or crash() end
  return runs
end

function parser.parse(source, emit)
  local runs, findings = read_runs(source), {}
  if not runs[2] and runs[1].is_awaited and not runs[1].failure then
    options.refuse "it ends before the timed runs do"
  end
  for _, run in ipairs(runs) do
    local finding = finding_of(run)
    if finding then table.insert(findings, finding) end
  end
  formats.emit_apart(findings, emit)
end

return { parser = parser }
