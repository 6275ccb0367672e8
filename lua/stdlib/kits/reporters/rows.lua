--- A run as rows for a database: one for each metric of each case, and one with no metric for a case that has none.
local json = require "tare.json"
local text = require "tare.text"
local upload = require "tare.upload"

local M = {}

---@alias tare.ColumnKind "text"|"json"|"time"|"count"|"number"|"numbers"

--- Only a `number` can be null. Tables that users have made hold these columns, so none may be added or changed.
---@type { [1]: string, [2]: tare.ColumnKind }[]
M.COLUMNS = {
  { "row_key", "text" },
  { "run_id", "text" },
  { "run_name", "text" },
  { "started", "time" },
  { "git_commit", "text" },
  { "git_branch", "text" },
  { "host", "text" },
  { "labels", "json" },
  { "case_id", "text" },
  { "class", "text" },
  { "method", "text" },
  { "params", "json" },
  { "device", "text" },
  { "variant", "text" },
  { "status", "text" },
  { "metric", "text" },
  { "unit", "text" },
  { "better", "text" },
  { "n", "count" },
  { "mean", "number" },
  { "median", "number" },
  { "min", "number" },
  { "max", "number" },
  { "stddev", "number" },
  { "trial_values", "numbers" },
  { "extra", "json" },
}

local NAMES = {}
for i, column in ipairs(M.COLUMNS) do
  NAMES[i] = column[1]
end

---@param run tare.Run
---@param case tare.Case
---@param name string
---@param metric tare.Metric|{}
---@return string
local function encode(run, case, name, metric)
  local git = run.environment.git or {}
  local row = {
    run_id = run.id,
    run_name = run.name,
    started = run.started or "1970-01-01T00:00:00Z",
    git_commit = git.commit,
    git_branch = git.branch,
    host = run.environment.host,
    labels = run.labels,
    case_id = case.id,
    class = case.class,
    method = case.method,
    params = case.params,
    device = case.device,
    variant = case.variant,
    status = case.status,
    metric = name,
    trial_values = metric.values or {},
    n = math.floor(metric.n or 0),
    extra = json.object { texts = metric.texts, message = case.message, parent = case.parent },
  }
  for _, column in ipairs(M.COLUMNS) do
    local key, kind = column[1], column[2]
    local value = row[key] or metric[key]
    row[key] = kind == "json" and json.encode(value) or kind == "text" and (value or "") or value
  end
  -- A row never changes. A case that a resumed run finishes has another status, and so gets new rows.
  row.row_key = text.digest(json.encode { run.id, case.id, row.device, row.variant, name, case.status }):sub(1, 32)
  return json.encode(json.object(row, NAMES))
end

--- A reporter's `report`: puts the rows in the outbox, as batches of JSON lines.
---@param result tare.Result
---@param ctx tare.ReportContext
function M.upload(result, ctx)
  local lines = {}
  for _, case in ipairs(result.cases) do
    for name, metric in pairs(next(case.metrics) and case.metrics or { [""] = {} }) do
      if case.status ~= "running" then table.insert(lines, encode(result.run, case, name, metric)) end
    end
  end
  ctx:upload(upload.batches(lines, ctx))
end

--- The rows of a batch, less those whose keys are in `stored`.
---@param payload string
---@param stored? table<string, boolean>
---@return table<string, any>[]
function M.decode(payload, stored)
  local rows = {}
  for line in payload:gmatch("[^\n]+") do
    local row = assert(json.decode(line))
    if not (stored and stored[row.row_key]) then table.insert(rows, row) end
  end
  return rows
end

--- The columns, as `form` spells a name and its type.
---@param types table<tare.ColumnKind, string>
---@param form string
---@return string
function M.declare(types, form)
  local columns = {}
  for i, column in ipairs(M.COLUMNS) do
    columns[i] = form:format(column[1], types[column[2]])
  end
  return table.concat(columns, ", ")
end

return M
