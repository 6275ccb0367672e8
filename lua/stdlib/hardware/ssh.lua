--- Linux hosts behind ssh, each over one shared connection.
local devices = require "tare.devices"
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local remotes = require "tare.remote"

---@class tare.SshKind: tare.HardwareKind
local M = {
  options = { hosts = "string|table", options = "table", dir = "string", cpus = devices.check_cpus, probe = "string" },
}

-- They follow the user's own, and ssh takes the first value that it is given.
local DEFAULTS = { "BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15", "ServerAliveCountMax=4" }

local remote ---@type tare.Remote
local held = {} -- the connection and the folder of its socket, until they are restored

---@param host string
---@param given? any[] the user's options for ssh
---@param ... string tare's own
---@return string[]
local function ssh(host, given, ...)
  local words = { "ssh", "-T", ... }
  table.move(given or {}, 1, #(given or {}), #words + 1, words)
  for _, option in ipairs(DEFAULTS) do
    words[#words + 1] = "-o" .. option
  end
  return table.move({ "--", host }, 1, 2, #words + 1, words)
end

--- Opens the shared connection, which lasts as long as this Lua state. If it breaks, each command makes its own.
---@param host string
---@param given? any[]
---@return tare.Remote
function M.connect(host, given)
  local owner, folder = fs.temporary "/tmp" -- a socket's path must be short
  local socket = "-S" .. folder .. "/socket"
  local master = process.start(ssh(host, given, "-M", "-N", socket, "-oControlPersist=no"))
  held = { owner, master }
  while not fs.kind(folder .. "/socket") do
    if master:has_ended() then
      options.refuse(("%s does not answer: %s"):format(host, devices.complaint(master:stop())))
    end
    if not process.sleep(0.01) then options.refuse "interrupted" end
  end
  return remotes.new(host, function(line)
    local words = ssh(host, given, socket, "-oControlMaster=no")
    words[#words + 1] = line
    return words
  end)
end

function M.check(given)
  if not options.names(given.hosts or {})[1] then options.refuse("ssh needs `hosts`", nil, "hosts") end
end

function M.find(given)
  local found = {}
  for i, host in ipairs(options.names(given.hosts)) do
    found[i] = { name = host }
  end
  return found
end

function M.survey(device, given) return M.connect(device.name, given.options):run("uname -srm"):match("[^\n]*") end

function M.prepare(device, ctx)
  remote = M.connect(device.name, ctx.options.options)
  device.facts = remote:prepare(
    ctx.options.dir or (".cache/tare/hosts/" .. device.name:gsub("[^%w.-]", "_")),
    not ctx.options.dir,
    ctx
  )
  device.directory = remote.directory
end

function M.diagnose() remote:run("true", { timeout = 60 }) end

function M.restore(_, ctx)
  if remote then remote:tidy(ctx) end
  if held[2] then held[2]:stop() end
end

remotes.serve(M, function() return remote end)

return M
