--- What Rust's built-in harness prints under `cargo bench`.
local formats = require "tare.formats"

local RESULT = formats.line [[test (.+?) +\.\.\. bench: +([\d,.]+) ns/iter \(\+/- [\d,.]+\)(?: = (\d+) MB/s)?]]

---@type tare.Parser
local parser = { may_crash = true, signature = RESULT, words = { "ns/iter", "bench:", "test result:", "measured;" } }

function parser.parse(source, emit)
  local has_failure = false
  ---@param name string
  ---@param nanoseconds string with commas between its thousands
  ---@param throughput string|false
  local function add_result(name, nanoseconds, throughput)
    local metrics = { formats.metric("time", formats.number((nanoseconds:gsub(",", ""))), "ns") }
    if throughput then table.insert(metrics, formats.metric("throughput", formats.number(throughput), "MB/s")) end
    emit { case = name, metrics = metrics }
  end
  ---@param name string
  local function add_failure(name)
    has_failure = true
    emit { case = name, status = "failed", message = "the harness reports that it failed" }
  end
  ---@param name string
  local function add_ignored(name)
    -- `cargo bench` prints the same of every plain test, so only a trial's own benchmark counts as skipped.
    if not source.is_import then emit { case = name, status = "skipped", message = "it is marked #[ignore]" } end
  end
  ---@param message string
  local function add_error(message)
    if not has_failure then emit { case = "cargo bench", status = "failed", message = message } end
    has_failure = true
  end
  local function add_unfinished(name)
    if source.is_import then add_error(name .. " did not end") end
  end
  source:scan {
    { formats.line [[test (\S+) +\.\.\. *$]], add_unfinished },
    { formats.line [[error: (could not compile.*|bench failed.*)]], add_error },
    { RESULT, add_result },
    { formats.line [[test (.+?) +\.\.\. FAILED]], add_failure },
    { formats.line [[test (.+?) +\.\.\. ignored]], add_ignored },
  }
end

return { parser = parser }
