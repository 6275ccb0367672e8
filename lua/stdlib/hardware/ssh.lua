--- Linux hosts behind ssh, each over one shared connection.
local connections = require "tare.connection"
local devices = require "tare.devices"
local options = require "tare.options"
local remotes = require "tare.remote"

---@class tare.SshKind: tare.HardwareKind
local M = {
  options = { hosts = "string|table", options = "table", dir = "string", cpus = devices.check_cpus, probe = "string" },
}

local remote ---@type tare.Remote
local connection ---@type tare.Connection?

---@param host string
---@param given? any[] the user's options for ssh
---@param ... string tare's own
---@return string[]
local function ssh(host, given, ...)
  local words = { "ssh", "-T", ... }
  -- ssh takes the first value that it is given, so the defaults follow the user's options.
  for _, list in ipairs { given or {}, connections.OPTIONS, { "--", host } } do
    table.move(list, 1, #list, #words + 1, words)
  end
  return words
end

--- Opens the shared connection, which lasts as long as the device that is given.
---@param host string
---@param given? any[]
---@return tare.Remote
function M.connect(host, given)
  local opened = connections.start(host, function(...) return ssh(host, given, ...) end)
  connection = opened
  opened:await()
  return remotes.new(host, function(line)
    opened:ensure()
    local words = ssh(host, given, "-S" .. opened.socket, "-oControlMaster=no")
    table.insert(words, line)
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
  if connection then connection:close() end
end

remotes.serve(M, function() return remote end)

return M
