--- Inserts the run's rows into ClickHouse, over its HTTP interface.
local escape = require "tare.escape"
local json = require "tare.json"
local options = require "tare.options"
local rows = require "tare.rows"
local text = require "tare.text"
local upload = require "tare.upload"

---@type tare.Reporter
local M = {
  ignores_series = true,
  options = upload.options { database = "string", table = "string" },
  check = upload.needs_http,
  report = rows.upload,
}

local TYPES = {
  text = "String",
  json = "String",
  time = "DateTime",
  count = "UInt64",
  number = "Nullable(Float64)",
  numbers = "Array(Float64)",
}
local UNKNOWN_TABLE, UNKNOWN_DATABASE = "60", "81"
local LASTING_FAULTS = { ["16"] = true, ["26"] = true, ["27"] = true, ["117"] = true, ["164"] = true, ["497"] = true }
local KEYS_IN_A_QUERY = 5000 -- a query may be 256 KiB

---@param raw string
---@param mark string ` for a name, ' for a string
---@return string
local function quote(raw, mark) return mark .. raw:gsub("[\\`']", "\\%0") .. mark end

--- Every query for a batch has the same id. A lost connection does not stop an insert, but while that one runs the
--- server refuses the next try.
---@param ctx tare.ReportContext
---@param id string
---@param body string
---@param insert? string the statement, where the body is its data
---@return tare.Response response, string? fault ClickHouse's code
local function query(ctx, id, body, insert)
  local url = assert(upload.url(ctx))
  url = url .. (url:find("?", 1, true) and "&" or "?") .. "wait_end_of_query=1&query_id=tare-" .. id
  if insert then
    url = url .. "&input_format_skip_unknown_fields=0&date_time_input_format=best_effort&query=" .. escape.url(insert)
  end
  local response = upload.ask(ctx, { url = url, body = body })
  local fault = response.body:match("Code: (%d+)")
  if LASTING_FAULTS[fault] or fault and response.status == 200 then response.status = 400 end
  return response, fault
end

function M.send(payload, ctx)
  local database = ctx.options.database and quote(ctx.options.database, "`")
  local name = (database and database .. "." or "") .. quote(ctx.options.table or "tare_results", "`")
  local id, all, stored = text.digest(name .. payload), rows.decode(payload), {}
  for first = 1, #all, KEYS_IN_A_QUERY do
    local keys = {}
    for i = first, math.min(first + KEYS_IN_A_QUERY - 1, #all) do
      keys[#keys + 1] = quote(all[i].row_key, "'")
    end
    local select = "SELECT row_key FROM %s WHERE run_id = %s AND row_key IN (%s) FORMAT TabSeparated"
    local response, fault = query(ctx, id, select:format(name, quote(all[1].run_id, "'"), table.concat(keys, ",")))
    if fault == UNKNOWN_TABLE or fault == UNKNOWN_DATABASE and database then
      if fault == UNKNOWN_DATABASE then
        upload.accepted((query(ctx, id, "CREATE DATABASE IF NOT EXISTS " .. database)))
      end
      local create = "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = ReplacingMergeTree ORDER BY (run_id, row_key)"
      upload.accepted((query(ctx, id, create:format(name, rows.declare(TYPES, "`%s` %s")))))
      break
    end
    for key in upload.accepted(response).body:gmatch("[^\n]+") do
      stored[key] = key:find("^%x+$")
        or options.refuse("the answer is not ClickHouse's", "`url` is its HTTP port, such as 8123")
    end
  end
  local lines = rows.decode(payload, stored)
  for i, row in ipairs(lines) do
    lines[i] = json.encode(row) --[[@as any]]
  end
  if #lines == 0 then return end
  upload.accepted((query(ctx, id, table.concat(lines, "\n"), ("INSERT INTO %s FORMAT JSONEachRow"):format(name))))
end

return M
