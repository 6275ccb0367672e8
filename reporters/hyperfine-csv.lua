--- The run as hyperfine's --export-csv writes one.
local escape = require "tare.escape"
local hyperfine = require "tare.hyperfine"
local options = require "tare.options"

---@type tare.Reporter
local M = { ignores_series = true, options = hyperfine.OPTIONS }

function M.report(result, ctx)
  local rows, is_parameter = hyperfine.rows(result, ctx.options.parameters), {}
  for _, row in ipairs(rows) do
    for name in pairs(row.parameters or {}) do
      is_parameter[name] = true
    end
  end
  local names, header = options.keys(is_parameter), { "command", table.unpack(hyperfine.FIGURES) }
  for _, name in ipairs(names) do
    table.insert(header, "parameter_" .. name)
  end
  ctx:write(escape.csv(header))
  for _, row in ipairs(rows) do
    local cells = { row.command }
    for _, figure in ipairs(hyperfine.FIGURES) do
      table.insert(cells, row[figure] or 0)
    end
    for _, name in ipairs(names) do
      table.insert(cells, (row.parameters or {})[name] or "")
    end
    ctx:write(escape.csv(cells))
  end
end

return M
