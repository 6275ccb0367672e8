--- How much of a time budget each case uses.
local tables = require "tare.table"
local units = require "tare.units"

---@type tare.Reporter
local M = { options = { limit = "string|number" } }

--- Optional: called as soon as a case has finished.
function M.on_case(case, ctx) ctx:write("finished ", case.id, "\n") end

function M.report(result, ctx)
  local limit = assert(units.parse(ctx.options.limit or 1, "s"), "the limit must be a duration")
  local shares = tables.new { "case", { "median", align = "unit" }, { "of budget", align = "right" } }
  for _, case in ipairs(result.cases) do
    local time = case.metrics.wall_time -- nil if no trial succeeded
    if time then
      local share = ("%.0f%%"):format(100 * time.median / limit)
      local style = time.median > limit and "red" or "green"
      shares:add { case.id, units.format(time.median, "s"), { share, style = style } }
    end
  end
  ctx:write(shares:text(ctx))
end

return M
