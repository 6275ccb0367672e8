--- Sends each case's medians to InfluxDB 1. `report` fills the outbox, and `send` delivers one payload from it.
local text = require "tare.text"
local units = require "tare.units"
local upload = require "tare.upload"

---@type tare.Reporter
local M = { ignores_series = true, options = upload.options(), check = upload.needs_url }

--- A tag cannot be empty, hold a line end or end in a backslash.
---@param name string
---@param value? string
---@return string
local function tag(name, value)
  if (value or "") == "" then return "" end
  return ("," .. name .. "=") .. text.printable(value or ""):gsub("\\", "/"):gsub("[, =]", "\\%0")
end

function M.report(result, ctx)
  local lines, run = {}, result.run
  for _, case in ipairs(result.cases) do
    local tags = tag("case", case.id)
      .. tag("device", case.device)
      .. tag("variant", case.variant)
      .. tag("run", run.id)
    for name, metric in pairs(case.status == "ok" and case.metrics or {}) do
      if metric.median then
        -- A point that is sent twice has the same tags and time, so it takes its own place.
        local point = "tare" .. tags .. tag("metric", name) .. tag("unit", metric.unit)
        lines[#lines + 1] = ("%s median=%s %d000000000"):format(
          point,
          units.exact(metric.median),
          units.time(run.started)
        )
      end
    end
  end
  ctx:upload(upload.batches(lines, ctx))
end

function M.send(payload, ctx) upload.request(ctx, { body = payload }) end

return M
