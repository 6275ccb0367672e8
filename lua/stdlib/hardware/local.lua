--- This machine.
local devices = require "tare.devices"
local fs = require "tare.fs"
local process = require "tare.process"
local system = require "tare.system"

---@type tare.HardwareKind
local M = { options = { cpus = devices.check_cpus, probe = "string" } }

function M.find(given)
  return { { identity = "host " .. system.machine().host, facts = { cpus = devices.cpu_list(given.cpus) } } }
end

--- Starts the probe on this machine. Another kind whose commands run here can use it as its own `probe`.
function M.probe(_, role, ctx)
  local program = ctx.options.probe and fs.join(ctx.directory, ctx.options.probe) or assert(process.probe())
  return devices.probe_words(program, role, ctx)
end

return M
