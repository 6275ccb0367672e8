--- This machine.
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"

---@type tare.HardwareKind
local M = { options = { cpus = "any", probe = "string" } }

---@param cpus any such as 2, "2-3" or { 0, "2-3" }
---@return string
local function cpu_list(cpus)
  return ((type(cpus) == "table" and table.concat(cpus, ",") or tostring(cpus)):gsub(" ", ""))
end

function M.check(given)
  if given.cpus == nil then return end
  for range in (cpu_list(given.cpus) .. ","):gmatch("(.-),") do
    local first, last = range:match("^(%d+)%-(%d+)$")
    if not range:find("^%d+$") and not (first and tonumber(first) <= tonumber(last)) then
      options.refuse('"cpus" must be a list of CPUs such as 2, "2-3" or "0,4-7"', nil, "cpus")
    end
  end
end

function M.find(given)
  return { { identity = "host " .. system.machine().host, facts = { cpus = given.cpus and cpu_list(given.cpus) } } }
end

function M.probe(_, role, ctx)
  local program = ctx.options.probe and fs.join(ctx.directory, ctx.options.probe) or assert(process.probe())
  if role == "hooks" or not ctx.options.cpus then return { program } end
  return { program, "--cpus", cpu_list(ctx.options.cpus) }
end

return M
