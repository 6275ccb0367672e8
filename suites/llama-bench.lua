--- llama-bench's -o json and -o jsonl, and its Markdown table.
local formats = require "tare.formats"

---@type tare.Parser
local parser = {
  may_crash = true,
  signature = [["n_prompt": ?\d|\| *test *\| *t/s *\|]],
  words = { "n_prompt", "avg_ts", "t/s", "tg128", "pp512" },
}

-- Every other key is a setting.
local NO_SETTING = "^build_number$ ^test_time$ ^avg_ ^stddev_ ^samples_ ^n_prompt$ ^n_gen$ ^n_depth$"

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

--- Each row is found by its braces: driver messages, a list left open and JSON Lines are all alike.
---@param source tare.Source
---@param content string
---@param emit fun(finding: tare.Finding)
---@return tare.Finding[]
local function json_findings(source, content, emit)
  local findings = {}
  source.is_cut_short = content:find('{%s*"[^}]*$') ~= nil
    or (content:find "%[%s*{" ~= nil and not content:find "}%s*%]")
  for text in content:gmatch("%b{}") do
    local row = text:find('"n_prompt"', 1, true) and source:json(text)
    if row then
      local git = row.build_commit and { commit = row.build_commit }
      local run = { started = row.test_time, environment = { cpu = row.cpu_info, gpu = row.gpu_info, git = git } }
      if not findings[1] then emit { run = run } end
      local name, extra, rates = test_name(row), { settings = settings_of(row) }, row.samples_ts or {}
      for i, rate in ipairs(rates) do
        local metrics =
          { formats.metric("throughput", rate, "tokens/s"), formats.metric("time", (row.samples_ns or {})[i], "ns") }
        table.insert(findings, { case = name, extra = extra, metrics = metrics })
      end
      if #rates == 0 then
        local summary = { mean = formats.need(row, "avg_ts", "number", name), stddev = row.stddev_ts }
        table.insert(
          findings,
          { case = name, extra = extra, metrics = { formats.summary("throughput", summary, "tokens/s") } }
        )
      end
    end
  end
  return findings
end

--- A table's build stands below it.
---@param source tare.Source
---@return tare.Finding[]
local function table_findings(source)
  local function add_build(rows, commit)
    for _, row in ipairs(rows) do
      row.build_commit = row.build_commit or commit
    end
  end
  local findings = {}
  for _, row in
    ipairs((formats.markdown_records(source, "t/s", { { [[\bbuild: ([0-9a-f]+) \(\d+\)\s*$]], add_build } })))
  do
    local test, mean, stddev = row.test, (row["t/s"] or ""):match "^([%d.]+)[^%d]*([%d.]*)"
    row.test, row["t/s"] = nil, nil
    if test and mean then
      local rate = formats.summary("throughput", { mean = formats.number(mean), stddev = tonumber(stddev) }, "tokens/s")
      table.insert(
        findings,
        { case = test:gsub("([pg]) (%d)", "%1%2"), extra = { settings = row }, metrics = { rate } }
      )
    end
  end
  return findings
end

function parser.parse(source, emit)
  local content = formats.without_stamps(source:text())
  local findings = content:find '"n_prompt"' and json_findings(source, content, emit) or table_findings(source)
  formats.emit_apart(findings, emit)
  local failure = content:match "error: (failed to [^\r\n]*)" or content:match "(GGML_ASSERT[^\r\n]*failed)"
  if not failure and not findings[1] and content:find "|%s*t/s%s*|" then failure = "its table ends before any row" end
  if failure then emit { status = "failed", message = "llama-bench: " .. failure } end
end

return { parser = parser }
