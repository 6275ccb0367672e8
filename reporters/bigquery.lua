--- Streams the run's rows into BigQuery.
local bigquery = require "tare.bigquery"
local rows = require "tare.rows"
local upload = require "tare.upload"

---@type tare.Reporter
local M = {
  ignores_series = true,
  options = upload.options {
    project = "string",
    dataset = "string",
    table = "string",
    check_first = "boolean",
    max_wait = "number",
  },
  check = function(given) bigquery.locate(given) end,
  report = rows.upload,
}

local TYPES =
  { text = "STRING", json = "STRING", time = "TIMESTAMP", count = "INTEGER", number = "FLOAT", numbers = "FLOAT" }

function M.send(payload, ctx)
  local fields = {}
  for i, column in ipairs(rows.COLUMNS) do
    fields[i] =
      { name = column[1], type = TYPES[column[2]], mode = column[2] == "numbers" and "REPEATED" or "NULLABLE" }
  end
  bigquery.open(ctx):insert(rows.decode(payload), "row_key", { schema = { fields = fields } })
end

return M
