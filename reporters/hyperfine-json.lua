--- The run as hyperfine's --export-json writes one, for the scripts that read that.
local hyperfine = require "tare.hyperfine"
local json = require "tare.json"

---@type tare.Reporter
local M = { ignores_series = true, options = hyperfine.OPTIONS }

function M.report(result, ctx)
  ctx:write(json.encode({ results = hyperfine.rows(result, ctx.options.parameters) }, 2), "\n")
end

return M
