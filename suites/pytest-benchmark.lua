--- pytest-benchmark's --benchmark-json, and its saved runs, which may hold only summaries.
local formats = require "tare.formats"

---@type tare.Parser
local parser = { words = { "machine_info", "commit_info", "fullname", "IQR", "Outliers", "Rounds" } }

function parser.detect(head)
  return formats.has_keys(head, "machine_info") or formats.has_keys(head, "benchmarks", "fullname")
end

function parser.parse(source, emit)
  local file = source:json()
  local machine, commit = file.machine_info or {}, file.commit_info or {}
  local git = tostring(commit.id):find("^%x+$") and { commit = commit.id, branch = commit.branch, dirty = commit.dirty }
    or nil
  local environment =
    { host = machine.node, architecture = machine.machine, cpu = (machine.cpu or {}).brand_raw, git = git }
  local settings = { commit = git and git.commit, cpu = environment.cpu, python = machine.python_version }
  emit { run = { started = file.datetime, environment = environment, settings = settings } }
  for i, row in ipairs(formats.need(file, "benchmarks", "table")) do
    local name = formats.need(row, "fullname", "string", "benchmark " .. i)
    local stats = formats.need(row, "stats", "table", name)
    local extra = { group = row.group, params = row.params, info = row.extra_info }
    for round, seconds in ipairs(stats.data or {}) do
      emit { case = name, extra = round == 1 and extra or nil, metrics = { formats.metric("time", seconds, "s") } }
    end
    if #(stats.data or {}) == 0 then
      local summary = {
        n = stats.rounds,
        mean = formats.need(stats, "mean", "number", name),
        median = stats.median,
        min = stats.min,
        max = stats.max,
      }
      summary.stddev, summary.p25, summary.p75 = stats.stddev, stats.q1, stats.q3
      emit { case = name, extra = extra, metrics = { formats.summary("time", summary, "s") } }
    end
  end
end

return { parser = parser }
