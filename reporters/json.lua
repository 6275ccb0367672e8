--- The whole result as JSON, with a line for each case.
local json = require "tare.json"

---@type tare.Reporter
local M = { options = { indent = "integer" } }

function M.report(result, ctx)
  if ctx.options.indent then return ctx:write(json.encode(result, ctx.options.indent), "\n") end
  local separator = "{"
  for key, part in pairs(result) do
    ctx:write(separator, json.encode(key), ":")
    separator = ",\n"
    if type(part) == "userdata" then
      ---@cast part tare.Cases
      ctx:stream(function(add) part:write_json(add) end)
    elseif type(part) == "table" and part[1] then
      for i, item in ipairs(part) do
        ctx:write(i == 1 and "[\n" or ",\n", json.encode(item))
      end
      ctx:write("]")
    else
      ctx:write(json.encode(part))
    end
  end
  ctx:write("}\n")
end

M.loads_on_demand = M.report

function M.history(history, ctx) ctx:write(json.encode(history, ctx.options.indent), "\n") end

return M
