--- What Rust's criterion prints. Of its three figures the middle one is the estimate.
local formats = require "tare.formats"

local RESULT = [[^(.*?)\s*time: +\[\S+ \S*s (\S+) (ps|ns|us|µs|ms|s) \S+ \S*s\]] .. "]"
local SECONDS = { ps = 1e-12, ns = 1e-9, us = 1e-6, ["µs"] = 1e-6, ms = 1e-3, s = 1 }

---@type tare.Parser
local parser = { signature = RESULT }

function parser.parse(source, emit)
  local last_line, begun ---@type string?, string?
  ---@param name string empty where it was so long that it stands on the line before
  ---@param number string
  ---@param unit string
  local function add_result(name, number, unit)
    local seconds = formats.number(number) * SECONDS[unit]
    emit { case = name ~= "" and name or last_line, metrics = { formats.metric("time", seconds, "s") } }
    begun = nil
  end
  source:scan {
    { RESULT, add_result },
    { [[^Benchmarking (.+?)(?:: (?:Warming|Collecting|Analyzing|Profiling).*)?$]], function(name) begun = name end },
    { [[^(\S.*?)\s*$]], function(line) last_line = line end },
    {
      [[^thread '.*panicked at]],
      function() emit { case = begun or "criterion", status = "failed", message = "it panicked" } end,
    },
  }
end

return { parser = parser }
