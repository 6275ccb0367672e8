--- XCTest's `measured` lines. Their lists of values are read, since the average beside them has only three decimals.
local formats = require "tare.formats"

local TEST = [[Test [Cc]ase '(?:-\[)?(.+?)\]?' ]]
local POLARITIES = { smaller = "lower", larger = "higher" }

---@type tare.Parser
local parser = { signature = TEST .. [[measured \[]] }

function parser.parse(source, emit)
  local tests, order = {}, {}
  ---@param name string
  ---@return { trials: tare.Record[][], counts: table<string, integer>, has_failed: boolean? }
  local function test(name)
    order[#order + 1], tests[name] = not tests[name] and name or nil, tests[name] or { trials = {}, counts = {} }
    return tests[name]
  end
  source:scan {
    {
      TEST .. [=[measured \[(.+?)(?:, ([^,]*?))?\] average: .*?values: \[(.*?)\](?:.*polarity: prefers (\w+))?]=],
      function(name, metric, unit, values, polarity)
        local own = test(name)
        for value in values:gmatch("[^%s]+") do
          local record = formats.metric(metric, formats.number((value:gsub(",$", ""))), unit or nil)
          record.better = POLARITIES[polarity] or record.better
          local number = (own.counts[metric] or 0) + 1
          own.counts[metric], own.trials[number] = number, own.trials[number] or {}
          table.insert(own.trials[number], record)
        end
      end,
    },
    { TEST .. "failed", function(name) test(name).has_failed = true end },
  }
  for _, name in ipairs(order) do
    local case = name:gsub(" ", ".", 1)
    for _, metrics in ipairs(tests[name].trials) do
      emit { case = case, metrics = metrics }
    end
    if tests[name].has_failed then
      emit { case = case, status = "failed", message = "XCTest reports that it failed" }
    end
  end
end

return { parser = parser }
