--- XCTest's `measured` lines. Their lists of values are read, since the average beside them has only three decimals.
local formats = require "tare.formats"

local TEST = [[Test [Cc]ase '(?:-\[)?(.+?)\]?' ]]
local POLARITIES = { smaller = "lower", larger = "higher" }

---@type tare.Parser
local parser = {
  may_crash = true,
  signature = TEST .. [[(?:measured \[|failed)]],
  words = { "measured [", "Test Suite", "Test Case" },
}

---@class tare.XCTestMeasurement
---@field test string such as "Tests test_load"
---@field metric string
---@field unit? string
---@field average? number as printed
---@field values number[]
---@field better? "lower"|"higher"

--- A rule for the scanner.
---@param take fun(measurement: tare.XCTestMeasurement)
---@return tare.ScanRule
local function measurements(take)
  return {
    TEST .. [=[measured \[(.+?)(?:, ([^,]*?))?\] average: (.*?), .*?values: \[(.*?)\](?:.*polarity: prefers (\w+))?]=],
    function(test, metric, unit, average, listed, polarity)
      local values = {}
      for value in listed:gmatch("[^%s]+") do
        values[#values + 1] = formats.number((value:gsub(",$", "")))
      end
      take {
        test = test,
        metric = metric,
        unit = unit or nil,
        average = tonumber(average),
        values = values,
        better = POLARITIES[polarity] or formats.direction(unit or nil),
      }
    end,
  }
end

function parser.parse(source, emit)
  local tests, order = {}, {}
  ---@param name string
  ---@return { trials: tare.Record[][], counts: table<string, integer>, failure: string? }
  local function test(name)
    order[#order + 1], tests[name] = not tests[name] and name or nil, tests[name] or { trials = {}, counts = {} }
    return tests[name]
  end
  local running = nil
  ---@param name string|nil of the test that starts now, if any
  local function start(name)
    if running then test(running).failure = "it started and never ended" end
    running = name
  end
  ---@param name string
  ---@param outcome string
  local function finish(name, outcome)
    running = nil
    if outcome == "failed" then test(name).failure = "XCTest reports that it failed" end
  end
  source:scan {
    measurements(function(found)
      local own = test(found.test)
      for _, value in ipairs(found.values) do
        local number = (own.counts[found.metric] or 0) + 1
        own.counts[found.metric], own.trials[number] = number, own.trials[number] or {}
        table.insert(
          own.trials[number],
          { name = found.metric, value = value, unit = found.unit, better = found.better }
        )
      end
    end),
    { TEST .. "started", start },
    { TEST .. "(passed|failed|skipped)", finish },
  }
  start(nil)
  for _, name in ipairs(order) do
    local case = name:gsub(" ", ".", 1)
    for _, metrics in ipairs(tests[name].trials) do
      emit { case = case, metrics = metrics }
    end
    if tests[name].failure then emit { case = case, status = "failed", message = tests[name].failure } end
  end
end

return { parser = parser, measurements = measurements }
