--- One Android phone, through adb.
local devices = require "tare.devices"
local fs = require "tare.fs"
local options = require "tare.options"
local phones = require "tare.phone"
local process = require "tare.process"
local remotes = require "tare.remote"
local system = require "tare.system"

local M = {}

local STATES =
  { unauthorized = "it is unauthorised; accept this machine's key on its screen", offline = "it is offline" }
local LEAST_MICROAMPERE_HOURS = 100000 -- of a full battery
local PROPERTIES = {
  "ro.product.model",
  "ro.build.version.release",
  "ro.build.version.sdk",
  "ro.build.version.incremental",
  "ro.product.cpu.abi",
  "ro.soc.model",
  "ro.board.platform",
}

---@class tare.AndroidPhone
---@field serial string
---@field shell tare.Remote
---@field su? string[] what runs a script as root, once that is known
local Phone = {}
Phone.__index = Phone

--- adb's server must outlive the command that starts it, which nothing that tare.process runs does.
local function start_server() os.execute "adb start-server < /dev/null > /dev/null 2>&1" end

---@param serial string
---@return tare.Remote
local function open_shell(serial)
  return remotes.new(serial, function(line) return { "adb", "-s", serial, "shell", "-T", line } end)
end

--- adb lists a phone on Wi-Fi by its address, or by the name that it announces.
---@param serial string
---@return boolean
local function is_on_network(serial) return serial:find(":%d+$") ~= nil or serial:find("%._tcp%.?$") ~= nil end

--- Cheap phones share a serial number, so it takes the boot id too to tell one from another.
---@param serial string adb's
---@return string? fingerprint the phone's serial number and boot id, each on a line; nil if it gives no serial number
local function ask_fingerprint(serial)
  local shell = open_shell(serial)
  local script = 'echo "$(getprop ro.serialno)"; cat /proc/sys/kernel/random/boot_id; true'
  local has_answered, answer = pcall(shell.run, shell, script, { timeout = 20 })
  if has_answered and answer:find("^[^\n]") then return answer end
end

--- Gives the entries of one phone the same identity. Emulators from one snapshot have the same fingerprint, so only an
--- entry on a network is ever taken for another's phone.
---@param seen tare.Device[] those on a network come last
local function identify(seen)
  local by_fingerprint, is_taken = {}, {}
  for _, device in ipairs(seen) do
    local fingerprint = not device.problem and ask_fingerprint(device.serial)
    device.identity = "phone " .. device.serial
    if fingerprint and is_on_network(device.serial) then
      -- An address may change from run to run, and the serial number does not.
      local lasting = "phone " .. fingerprint:match("[^\n]+")
      if not is_taken[lasting] then device.identity = lasting end
      device.identity = by_fingerprint[fingerprint] or device.identity
    end
    if fingerprint and not by_fingerprint[fingerprint] then by_fingerprint[fingerprint] = device.identity end
    is_taken[device.identity] = true
  end
end

--- One phone may have several entries, which then have the same `identity`. The one on USB comes first.
---@return tare.Device[]
function M.list()
  start_server()
  local done, seen = process.run({ "adb", "devices", "-l" }, { timeout = 60 }), {}
  if not done.ok then options.refuse(devices.complaint(done)) end
  for serial, state in (done.stdout:match("attached[^\n]*(\n.*)") or ""):gmatch("\n(%S+)[ \t]+([^\r\n]*)") do
    local device = { serial = serial }
    local is_usable = state:find("^device%f[%A]")
    if not is_usable then device.problem = STATES[state:match("%a*")] or ("adb says: " .. state) end
    table.insert(seen, device)
  end
  table.sort(seen, function(a, b)
    if is_on_network(a.serial) ~= is_on_network(b.serial) then return is_on_network(b.serial) end
    return a.serial < b.serial
  end)
  if seen[1] and is_on_network(seen[#seen].serial) then identify(seen) end
  return seen
end

--- The phone with that serial.
---@param serial string
---@return tare.AndroidPhone
function M.open(serial)
  start_server()
  return setmetatable({ serial = serial, shell = open_shell(serial) }, Phone)
end

--- Runs adb with these arguments for this phone.
---@param ... string
---@return string stdout
function Phone:adb(...)
  local done = process.run({ "adb", "-s", self.serial, ... }, { timeout = 600 })
  return done.ok and done.stdout or options.refuse(("adb %s: %s"):format(..., devices.complaint(done)))
end

--- What a run records about the phone.
---@param models? table<string, string> product names, by model
---@return table<string, any>
function Phone:facts(models)
  local answer = self.shell:run('for key; do echo "$(getprop $key)"; done', { values = PROPERTIES })
  local model, release, sdk, build, abi, chip, board = answer:match(("([^\n]*)\n?"):rep(#PROPERTIES))
  local facts = { model = model, product = (models or {})[model], os = "Android " .. release, sdk = sdk, build = build }
  facts.abi, facts.chip = abi, chip ~= "" and chip or board
  return facts
end

--- Magisk's su takes -c, and that of Android's own debug builds a user.
---@return boolean
function Phone:is_rooted()
  for _, words in ipairs(self.su and {} or { { "sh", "-c" }, { "su", "-c" }, { "su", "0", "sh", "-c" } }) do
    local ok, id = pcall(self.shell.run, self.shell, '"$@" "id -u"', { values = words, timeout = 20 })
    self.su = self.su or ok and id == "0\n" and words or nil
    if self.su then break end
  end
  return self.su ~= nil
end

--- Runs a script on the phone as root.
---@param script string
---@return string stdout
function Phone:as_root(script)
  if not self:is_rooted() then options.refuse(self.serial .. " is not rooted, or does not answer") end
  return self.shell:run(process.quote(self.su) .. ' "$1"', { values = { script } })
end

---@class tare.Battery
---@field level? number in %
---@field temperature? number in °C
---@field charge? number in mAh
---@field volts? number
---@field is_powered boolean
---@field is_fresh boolean false if the figures are from Android's cache, which may be ten minutes old

--- The counter is meant to be in µAh, but some phones give mAh. No phone's battery is near the bound in either unit.
---@param counter? number
---@param level? number
---@return number? charge in mAh; nil if the phone has no counter, for which it prints 0 or less
local function charge_of(counter, level)
  if not counter or counter <= 0 then return nil end
  local when_full = counter * 100 / math.max(level or 100, 1)
  if when_full < LEAST_MICROAMPERE_HOURS then return counter end
  return counter / 1000
end

--- Reads the state of the battery.
---@return tare.Battery
function Phone:battery()
  -- `get -f` has the hardware read again, and prints a number. Older versions do not know it.
  local said = self.shell:run "dumpsys battery get -f level 2>&1; dumpsys battery"
  ---@param name string
  ---@param divisor number
  ---@return number?
  local function figure(name, divisor)
    local value = tonumber(said:match("\n *" .. name .. ": (%-?%d+)") or "")
    return value and value / divisor
  end
  local is_powered = said:find("powered: true") ~= nil
  return {
    level = figure("level", 1),
    temperature = figure("temperature", 10),
    charge = charge_of(figure("Charge counter", 1), figure("level", 1)),
    volts = figure("voltage", 1000),
    is_powered = is_powered,
    is_fresh = said:find("^%d+\n") ~= nil and not said:find("UPDATES STOPPED"),
  }
end

--- Waits until it has started again, which a new boot id shows.
---@param ctx tare.HardwareContext
function Phone:reboot(ctx)
  local ask = "cat /proc/sys/kernel/random/boot_id; getprop ro.runtime.firstboot; getprop sys.boot_completed"
  local before = self.shell:run(ask)
  if not pcall(self.adb, self, "reboot") then pcall(self.shell.run, self.shell, "reboot", { timeout = 60 }) end
  local obstacle = devices.await(ctx, function()
    local ok, now = pcall(self.shell.run, self.shell, ask, { timeout = 20 })
    return not (ok and now ~= before and now:find("\n1\n$")) and self.serial .. " is not back from its reboot" or nil
  end)
  if obstacle then options.refuse(obstacle) end
end

--- Starts the app's activity, and follows the log until the app says that it is done.
---@param app { package: string, activity: string }
---@param command table as a kind's `run` gets it
---@return table outcome
function Phone:run_app(app, command)
  local component = app.package .. "/" .. app.activity
  local values = { phones.arguments(command.arguments), component }
  self.shell:run('printf %s "$1" > /data/local/tmp/benchmark.json; logcat -b all -c; true', { values = values })
  local log <close> = process.start { "adb", "-s", self.serial, "shell", "logcat" } --[[@as any]]
  local start, position = system.clock(), 1
  local said = self.shell:run('am start -S -W "$2" 2>&1', { values = values })
  local exit_code = said:find("Error") and 1 or nil
  while not exit_code and system.clock() - start < (command.timeout or math.huge) and process.sleep(0.2) do
    local has_ended = log:has_ended()
    for line, next_position in log:printed():gmatch("([^\n]*)\n()", position) do
      local is_its = line:find(app.package, 1, true)
      -- `am start -S` itself stops the last instance.
      local is_dead = line:find("ActivityManager: Killing") and not line:find("stop ") or line:find("has died")
      position, exit_code = next_position, exit_code or is_its and (line:find("BENCHMARK_DONE") and 0 or is_dead and 1)
    end
    if has_ended and not exit_code then options.refuse(self.serial .. " does not answer: its log has ended") end
  end
  assert(fs.append(command.log, said .. log:printed()))
  pcall(self.shell.run, self.shell, 'am force-stop "$1"', { values = { app.package } })
  return {
    exit_code = exit_code,
    timed_out = not exit_code and system.clock() - start >= (command.timeout or math.huge),
    basis = "the host's clock, with the app's start",
  }
end

return M
