--- Posts the result's JSON.
local json = require "tare.json"
local text = require "tare.text"
local upload = require "tare.upload"

---@type tare.Reporter
local M = { options = upload.options(), check = upload.needs_http }

function M.report(result, ctx) ctx:upload { json.encode(result) } end

--- An answer may be lost after the server has stored the run. The key lets it tell the repeat.
function M.send(payload, ctx)
  local headers = { ["Content-Type"] = "application/json", ["Idempotency-Key"] = '"' .. text.digest(payload) .. '"' }
  upload.request(ctx, { headers = headers, body = payload })
end

return M
