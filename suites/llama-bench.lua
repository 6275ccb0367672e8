--- llama-bench's -o json and -o jsonl.
local formats = require "tare.formats"
local options = require "tare.options"

---@type tare.Parser
local parser = { signature = [["n_prompt": ?\d]] }

-- Every other key is a setting.
local NO_SETTING = "^build_ ^test_time$ ^avg_ ^stddev_ ^samples_ ^n_prompt$ ^n_gen$ ^n_depth$"

function parser.detect(head) return formats.has_keys(head, "n_prompt", "avg_ts") end

--- As llama-bench's own table names it: pp512, tg128, pp512+tg128, tg128 @ d512.
---@param row table
---@return string
local function test_name(row)
  local parts = {}
  parts[#parts + 1] = formats.need(row, "n_prompt", "number") > 0 and "pp" .. row.n_prompt or nil
  parts[#parts + 1] = formats.need(row, "n_gen", "number") > 0 and "tg" .. row.n_gen or nil
  return table.concat(parts, "+") .. ((row.n_depth or 0) > 0 and " @ d" .. row.n_depth or "")
end

---@param row table
---@return table<string, any>
local function settings_of(row)
  local settings = {}
  for key, value in pairs(row) do
    settings[key] = type(value) == "boolean" and (value and 1 or 0) or value -- builds differ in which they write
    for pattern in NO_SETTING:gmatch("%S+") do
      settings[key] = not key:find(pattern) and settings[key] or nil
    end
  end
  return settings
end

function parser.parse(source, emit)
  local findings = {}
  -- Each row is found by its braces: driver messages, a list left open and JSON Lines are all alike.
  local content = source:text()
  if content:find('{%s*"[^}]*$') and not source.is_partial then options.refuse "its last row is cut short" end
  for text in content:gmatch("%b{}") do
    local row = text:find('"n_prompt"', 1, true) and source:json(text)
    if row then
      local git = row.build_commit and { commit = row.build_commit }
      local run = { started = row.test_time, environment = { cpu = row.cpu_info, gpu = row.gpu_info, git = git } }
      if not findings[1] then emit { run = run } end
      local name, extra, rates = test_name(row), { settings = settings_of(row) }, row.samples_ts or {}
      for i, rate in ipairs(rates) do
        local time = formats.metric("time", (row.samples_ns or {})[i], "ns")
        findings[#findings + 1] =
          { case = name, extra = extra, metrics = { formats.metric("throughput", rate, "tokens/s"), time } }
      end
      if #rates == 0 then
        local rate = formats.summary(
          "throughput",
          { mean = formats.need(row, "avg_ts", "number", name), stddev = row.stddev_ts },
          "tokens/s"
        )
        findings[#findings + 1] = { case = name, extra = extra, metrics = { rate } }
      end
    end
  end
  formats.emit_apart(findings, emit)
end

return { parser = parser }
