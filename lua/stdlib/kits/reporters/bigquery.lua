--- A client of one BigQuery table, for a reporter's `send`.
local buckets = require "tare.buckets"
local escape = require "tare.escape"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"
local text = require "tare.text"
local upload = require "tare.upload"

local M = {}

---@class tare.BigQueryTable
---@field ctx tare.ReportContext
---@field project string
---@field dataset string
---@field name string
---@field package token? string
local Table = {}
Table.__index = Table

local PASSING_REASONS = { backendError = true, internalError = true, timeout = true, rateLimitExceeded = true }
local DEFAULT_MAX_WAIT_SECONDS, LONGEST_PAUSE_SECONDS = 300, 30

--- When the wait for each new table ends. All batches and their retries share it, so that it is not waited many times.
local deadlines = {} ---@type table<string, number>

--- `table` may be NAME, DATASET.NAME or PROJECT.DATASET.NAME.
---@param given table<string, any>
---@return string project, string dataset, string name
function M.locate(given)
  local rest, name = ("." .. (given.table or "tare_results")):match("^(.*)%.(.*)$")
  local project, dataset = rest:match("^%.?(.*)%.(.*)$")
  project, dataset = (project or "") ~= "" and project or given.project, dataset or given.dataset
  if not (project and dataset) then
    options.refuse('the reporter "bigquery" needs `project` and `dataset`', "or table: PROJECT.DATASET.NAME")
  end
  if (project .. dataset .. name):find("[`\\/%c]") then options.refuse("BigQuery's names cannot hold `, \\ or /") end
  return project, dataset, name
end

--- The client of the table that the reporter's options name.
---@param ctx tare.ReportContext
---@return tare.BigQueryTable
function M.open(ctx)
  local project, dataset, name = M.locate(ctx.options)
  local token = not ctx.options.token_env and buckets.google_token(not upload.url(ctx)) or nil
  return setmetatable({ ctx = ctx, project = project, dataset = dataset, name = name, token = token }, Table)
end

---@param path string below the project
---@param body table
---@return tare.Response
---@package
function Table:post(path, body)
  local base = (upload.url(self.ctx) or "https://bigquery.googleapis.com"):gsub("/+$", ""):gsub("/bigquery/v2$", "")
  local response = upload.ask(self.ctx, {
    url = ("%s/bigquery/v2/projects/%s/%s"):format(base, escape.url(self.project), path),
    headers = { ["Content-Type"] = "application/json", Authorization = self.token and "Bearer " .. self.token },
    body = json.encode(body),
  })
  if response.status == 403 and response.body:find("rateLimitExceeded") then response.status = 429 end
  return response
end

--- Which of `keys` the table's `column` has. An insert's id guards against a repeat only for about a minute, so a
--- repeat must have the answer. A first try goes on without it.
---@param column string
---@param keys string[]
---@return table<string, boolean> stored, boolean? lacks_table
---@package
function Table:stored(column, keys)
  local wanted, stored = {}, {}
  for i, key in ipairs(self.ctx.options.check_first ~= false and keys or {}) do
    wanted[i] = { value = key }
  end
  if #wanted == 0 then return stored end
  local response = self:post("queries", {
    query = ("SELECT DISTINCT %s FROM `%s.%s.%s` WHERE %s IN UNNEST(@keys)"):format(
      column,
      self.project,
      self.dataset,
      self.name,
      column
    ),
    useLegacySql = false,
    useQueryCache = false,
    timeoutMs = 45000,
    parameterMode = "NAMED",
    queryParameters = {
      {
        name = "keys",
        parameterType = { type = "ARRAY", arrayType = { type = "STRING" } },
        parameterValue = { arrayValues = wanted },
      },
    },
  })
  if response.status == 404 then return stored, true end
  if response.status == 403 then
    local hint = "an account that may only insert needs `check_first: false`"
    if self.ctx.is_repeat then
      options.refuse("BigQuery does not let tare look for rows that are there already", hint)
    end
    system.message("tare: warning: BigQuery does not let tare look for rows that are there already; " .. hint)
    return stored
  end
  local answer = json.decode(upload.accepted(response).body)
  if type(answer) ~= "table" or answer.jobComplete == false or answer.pageToken then
    error("BigQuery did not say which rows it has already", 0)
  end
  for _, row in ipairs(answer.rows or {}) do
    stored[row.f[1].v] = true
  end
  return stored
end

--- BigQuery rejects rows inside an HTTP 200.
---@param answer any
local function check_inserted(answer)
  if type(answer) ~= "table" then options.refuse("the answer is not BigQuery's") end
  local cause, may_pass = nil, true
  for _, rejected in ipairs(answer.insertErrors or {}) do
    for _, fault in ipairs(rejected.errors or {}) do
      if fault.reason ~= "stopped" then
        cause = cause or table.concat({ fault.reason, fault.location or "", fault.message or "" }, " "):gsub("  +", " ")
        may_pass = may_pass and PASSING_REASONS[fault.reason] or false
      end
    end
  end
  if #(answer.insertErrors or {}) == 0 then return end
  local message = ("BigQuery rejected %d row(s): %s"):format(#answer.insertErrors, cause or "no cause was given")
  if may_pass then error(message, 0) end
  options.refuse(message)
end

--- Another upload may have made it meanwhile.
---@param definition table
---@package
function Table:create(definition)
  definition.tableReference = { projectId = self.project, datasetId = self.dataset, tableId = self.name }
  local made = self:post(("datasets/%s/tables"):format(escape.url(self.dataset)), definition)
  if made.status ~= 409 then upload.accepted(made) end
end

---@param rows table[] as insertAll takes them
---@return tare.Response
---@package
function Table:stream(rows)
  local path = ("datasets/%s/tables/%s/insertAll"):format(escape.url(self.dataset), escape.url(self.name))
  return self:post(path, { rows = rows })
end

--- Streaming can take some minutes to learn of a new table, and answers 404 until then.
---@param rows table[]
---@return tare.Response
---@package
function Table:stream_when_ready(rows)
  local id = table.concat({ self.project, self.dataset, self.name }, ".")
  deadlines[id] = deadlines[id] or system.clock() + (self.ctx.options.max_wait or DEFAULT_MAX_WAIT_SECONDS)
  local pause, has_told = 0.25, false
  while true do
    local response = self:stream(rows)
    if response.status ~= 404 then return response end
    local left = deadlines[id] - system.clock()
    if left <= 0 then error("BigQuery's new table takes no rows yet", 0) end
    if not has_told then system.message("tare: waiting until BigQuery's new table takes rows") end
    if not process.sleep(math.min(pause, left)) then options.refuse "interrupted" end
    pause, has_told = math.min(pause * 2, LONGEST_PAUSE_SECONDS), true
  end
end

--- Inserts the rows whose `key` column is not there yet, and makes the table if it is missing.
---@param rows table<string, any>[]
---@param key? string without one, only BigQuery's own short memory of ids keeps a repeat out
---@param definition table `schema`, and whatever else a new table should have
function Table:insert(rows, key, definition)
  local keys, fresh = {}, {}
  for i, row in ipairs(rows) do
    keys[i] = key and row[key] or text.digest(json.encode(row))
  end
  local stored, lacks_table = {}, nil
  if key then
    stored, lacks_table = self:stored(key, keys)
  end
  for i, row in ipairs(rows) do
    if not stored[keys[i]] then table.insert(fresh, { insertId = keys[i], json = row }) end
  end
  if #fresh == 0 then return end
  -- Streaming remembers for a while that a table was missing, so it is not tried where that is known already.
  local response = not lacks_table and self:stream(fresh)
  if not response or response.status == 404 then
    self:create(definition)
    response = self:stream_when_ready(fresh)
  end
  check_inserted((json.decode(upload.accepted(response).body)))
end

return M
