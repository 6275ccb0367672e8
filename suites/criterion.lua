--- What Rust's criterion prints. Of its three figures the middle one is the estimate.
local formats = require "tare.formats"

local RESULT = formats.line [[(.*?)\s*time: +\[\S+ \S*s (\S+) (ps|ns|us|µs|ms|s) \S+ \S*s\]] .. "]"
local SECONDS = { ps = 1e-12, ns = 1e-9, us = 1e-6, ["µs"] = 1e-6, ms = 1e-3, s = 1 }

---@type tare.Parser
local parser =
  { may_crash = true, signature = RESULT, words = { "Benchmarking ", "Warming up", "Collecting", "Gnuplot" } }

function parser.parse(source, emit)
  local last_line, begun, has_failure ---@type string?, string?, boolean?
  ---@param name string empty where it was so long that it stands on the line before
  ---@param number string
  ---@param unit string
  local function add_result(name, number, unit)
    local seconds = formats.number(number) * SECONDS[unit]
    emit { case = name ~= "" and name or last_line, metrics = { formats.metric("time", seconds, "s") } }
    begun = nil
  end
  ---@param message string
  local function add_failure(message)
    if begun or not has_failure then emit { case = begun or "cargo bench", status = "failed", message = message } end
    begun, has_failure = nil, true
  end
  local function begin(name) begun = name end
  source:scan {
    { RESULT, add_result },
    { formats.line [[Benchmarking (.+?)(?:: (?:Warming|Collecting|Analyzing).*)$]], begin },
    { formats.line [[(\S.*?)\s*$]], function(line) last_line = line end },
    { formats.line [[thread '.*panicked at]], function() add_failure "it panicked" end },
    { formats.line [[error: (could not compile.*|bench failed.*)]], add_failure },
  }
  if begun and source.is_import then add_failure "the log ends before its figures" end
end

return { parser = parser }
