--- One kept ssh connection, which all of a device's commands share through OpenSSH's control socket.
local devices = require "tare.devices"
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

local RECONNECT_SECONDS = 60 -- gcloud would go on trying for minutes

--- For ssh. A connection is dropped after 50 s of silence, and a new one may take 20 s.
M.OPTIONS = { "-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=10", "-oServerAliveCountMax=4" }

---@class tare.Connection
---@field name string
---@field command fun(...: string): string[]
---@field folder_owner any removes the socket's folder once the connection is collected
---@field socket string
---@field master? any the process that holds the connection
---@field loss? string why the device was given up
local Connection = {}
Connection.__index = Connection

---@param connection tare.Connection
local function start_master(connection)
  connection.master = process.start(connection.command("-M", "-N", "-S" .. connection.socket, "-oControlPersist=no"))
end

--- Starts to connect, and does not wait. The connection lasts until it is closed or collected.
---@param name string the device's
---@param command fun(...: string): string[] the command line that runs ssh to the device with these options
---@return tare.Connection
function M.start(name, command)
  local owner, folder = fs.temporary "/tmp" -- a socket's path must be short
  local connection = { name = name, command = command, folder_owner = owner, socket = folder .. "/socket" }
  start_master(connection)
  return setmetatable(connection, Connection)
end

--- Waits until it is open. If that fails, the device is given up.
---@param seconds? number by default, as long as the command tries
function Connection:await(seconds)
  local deadline = system.clock() + (seconds or math.huge)
  while not fs.kind(self.socket) do
    if self.master:has_ended() or system.clock() > deadline then
      self.loss = ("%s does not answer: %s"):format(self.name, devices.complaint(self.master:stop()))
      self.master = nil
      options.refuse(self.loss)
    end
    if not process.sleep(0.01) then options.refuse "interrupted" end
  end
end

---@return boolean
function Connection:is_open()
  if not (self.master and fs.kind(self.socket)) then return false end
  return not self.master:has_ended()
end

--- Call it before each command. A connection that has broken is opened again. If that fails, every later call raises
--- at once, so that each step of the clean-up does not wait for the dead device in its turn.
function Connection:ensure()
  if self.loss then options.refuse(self.loss) end
  if self:is_open() then return end
  self:close()
  start_master(self)
  self:await(RECONNECT_SECONDS)
end

--- Ends the connection.
function Connection:close()
  if self.master then self.master:stop() end
  self.master = nil
  os.remove(self.socket) -- an ssh that was killed leaves it behind
end

return M
