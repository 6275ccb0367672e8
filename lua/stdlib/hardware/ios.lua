--- iPhones and iPads on a Mac that is reached over ssh: by devicectl from iOS 17, and by ios-deploy before it.
local devices = require "tare.devices"
local digests = require "tare.remote.digests"
local fs = require "tare.fs"
local options = require "tare.options"
local phones = require "tare.phone"
local process = require "tare.process"
local ssh = require "tare.hardware.ssh"
local system = require "tare.system"

---@type tare.HardwareKind
local M = {
  options = {
    devices = "any",
    exclude = "any",
    names = "table",
    app = "string",
    via = "string",
    options = "table",
    dir = "string",
    reboot = "boolean",
    max_wait = devices.quantity "s",
  },
}

local UNPACK = [[cd "$1" && rm -rf Payload && unzip -q app.ipa && set -- "$PWD"/Payload/*.app &&
  { [ $# = 1 ] || { echo "the archive must hold one app" >&2; exit 1; }; } && echo "$1" &&
  osascript -e 'on run paths' -e 'id of app (item 1 of paths)' -e 'end run' "$1"]]

local mac ---@type tare.Remote
local phone ---@type { serial: string, is_new: boolean, app: string, bundle: string, is_used: boolean? }
local staged = {} ---@type table<string, string> for each path on the phone, the copy on the Mac

---@param words string[]
---@param timeout? number
---@return string stdout
local function on_mac(words, timeout) return mac:run('"$@"', { values = words, timeout = timeout }) end

---@param ... string
---@return string[]
local function tool(...)
  if not phone.is_new then return { "ios-deploy", "--id", phone.serial, "--bundle_id", phone.bundle, ... } end
  local words = { "xcrun", "devicectl", "device", ... }
  return table.move({ "--device", phone.serial }, 1, 2, #words + 1, words)
end

---@param ... string
---@return string stdout
local function in_container(...)
  local words = tool(...)
  local more = { "--domain-type", "appDataContainer", "--domain-identifier", phone.bundle }
  more[5], more[6] = ... == "info" and "--username" or "--user", "mobile"
  return on_mac(table.move(more, 1, #more, #words + 1, words))
end

--- Copies from the phone to the Mac. Raises also if the source is absent, as neither tool tells that from a failure.
---@param from string
---@param folder string on the Mac. It is emptied, and the copy is at `from` below it
local function download(from, folder)
  mac:run('rm -rf "$1"; mkdir -p "$1/$2"', { values = { folder, fs.parent(from) } })
  if phone.is_new then
    in_container("copy", "from", "--source", from, "--destination", folder .. from)
  else
    on_mac(tool("--download=" .. from, "--to", folder))
  end
end

--- Copies from the Mac to the phone. A phone cannot be asked for a digest, so the copy is read back.
---@param from string
---@param to string
local function upload(from, to)
  if phone.is_new then
    in_container("copy", "to", "--source", from, "--destination", to)
  else
    on_mac(tool("--upload", from, "--to", to))
  end
  local folder = mac.directory .. "/read-back"
  download(to, folder)
  local damaged = digests.differing(digests.there(mac, from), digests.there(mac, folder .. to))[1]
  if damaged then options.refuse(("on %s: %s did not arrive whole"):format(phone.serial, fs.join(to, damaged))) end
end

local function install()
  if phone.is_new then
    pcall(on_mac, tool("uninstall", "app", phone.bundle)) -- it may not be there
    on_mac(tool("install", "app", phone.app))
  else
    -- The app is not launched here. Without its arguments that fails, which would hide whether the install did.
    on_mac(tool("--bundle", phone.app, "--uninstall"))
  end
  for to, copy in pairs(staged) do
    upload(copy, to)
  end
end

---@param shell tare.Remote
---@return tare.Device[]
local function detect(shell)
  local seen, is_known = {}, {}
  for serial, details in
    shell
      :run("command -v ios-deploy >&2 && { ios-deploy --detect --timeout 1; true; }")
      :gmatch("Found (%S+) %(([^\n]*)%) a%.k%.a")
  do
    local fields = options.names((details:gsub("%b()", function(part) return (part:gsub(",", ";")) end)))
    local facts =
      { model = fields[1], product = fields[2], abi = fields[4], os = "iOS " .. (fields[5] or "?"), serial = serial }
    seen[#seen + 1], is_known[serial] = not is_known[serial] and { serial = serial, facts = facts } or nil, true
  end
  return seen
end

function M.check(given)
  for _, key in ipairs { "via", "app" } do
    if not given[key] then
      options.refuse(("iOS needs `%s`"):format(key), "`via` is the Mac's ssh host, and `app` an .ipa", key)
    end
  end
end

function M.find(given) return phones.choose(detect(ssh.connect(given.via, given.options)), given) end

function M.prepare(device, ctx)
  device.runs_apps = true
  local given = ctx.options
  mac = ssh.connect(given.via, given.options)
  mac:enter(".cache/tare/ios/" .. device.serial, true)
  mac:push(fs.join(ctx.directory, given.app), mac.directory .. "/app.ipa")
  local app, bundle = mac:run(UNPACK, { values = { mac.directory } }):match("([^\n]*)\n(%S+)")
  local version = tonumber((device.facts or {}).os:match("%d+")) or math.huge
  phone = { serial = device.serial, is_new = version >= 17, app = app, bundle = bundle }
  device.directory = (given.dir or "/tmp"):gsub("/+$", "")
  if given.reboot then
    if phone.is_new then on_mac(tool "reboot") end
    if not phone.is_new then
      mac:run('idevicepair -u "$1" pair && idevicediagnostics -u "$1" restart', { values = { phone.serial } })
    end
    -- It goes on answering for a moment.
    devices.await(
      { options = {} } --[[@as any]],
      function() return pcall(M.diagnose, device, ctx) and "it has not gone down" or nil end,
      20
    )
    local obstacle = devices.await(
      ctx,
      function() return not pcall(install) and device.name .. " is not back from its reboot" or nil end
    )
    if not obstacle then return end
  end
  install()
end

function M.push(_, from, to)
  local copy = mac.directory .. "/files" .. to
  mac:push(from, copy)
  staged[to] = copy
  upload(copy, to)
end

function M.pull(_, from, to)
  local folder = mac.directory .. "/pulled"
  local ok, problem = pcall(download, from, folder)
  -- A failure that has left something behind was not for want of a source.
  if not ok and next(digests.there(mac, folder .. from)) then
    options.refuse(("%s did not arrive whole from %s: %s"):format(from, phone.serial, problem))
  end
  mac:pull(folder .. from, to)
end

--- The app writes /tmp/BENCH_LOG, and then /tmp/BENCH_DONE.
---@param device tare.Device
---@param command table
---@param ctx tare.HardwareContext
---@return boolean is_done
local function launch(device, command, ctx)
  if in_container("info", "files"):find("BENCH_DONE") then
    options.refuse "an old BENCH_DONE has outlasted the app's install"
  end
  local words = tool("process", "launch", "--no-activate", "--terminate-existing", "--user", "mobile")
  words[#words + 1] = phone.bundle
  on_mac(table.move(command.arguments, 2, #command.arguments, #words + 1, words))
  local is_late = devices.await(
    { options = {} } --[[@as any]],
    function() return not in_container("info", "files"):find("BENCH_DONE") and "the app is running" or nil end,
    command.timeout or 86400
  )
  M.pull(device, "/tmp/BENCH_LOG", command.log .. ".part", ctx)
  local log = fs.read(command.log .. ".part")
    or is_late and ""
    or options.refuse "the app is done, but has no BENCH_LOG"
  assert(fs.append(command.log, log))
  os.remove(command.log .. ".part")
  return not is_late
end

--- ios-deploy pastes its --args between single quotes in a Python script, which splits them as a shell would. It then
--- fills in the script's other {placeholders}.
---@param words string[]
---@return string
local function quote_for_ios_deploy(words)
  if not words[1] then return "" end
  return (process.quote(words):gsub("[\\'{%c]", function(character) return ("\\x%02x"):format(character:byte()) end))
end

function M.run(device, command, ctx)
  if command.is_hook then options.refuse "an iPhone has no shell, so a hook needs `host: true`" end
  -- Only a new install takes away the last trial's BENCH_DONE.
  if phone.is_used and phone.is_new then install() end
  phone.is_used = true
  mac:run(
    'printf %s "$1" > "$2"',
    { values = { phones.arguments(command.arguments), mac.directory .. "/benchmark.json" } }
  )
  upload(mac.directory .. "/benchmark.json", device.directory .. "/benchmark.json")
  local start, outcome = system.clock(), { basis = "the host's clock, with the app's start and the wait for its log" }
  if phone.is_new then
    outcome.timed_out = not launch(device, command, ctx)
  else
    local arguments = quote_for_ios_deploy { table.unpack(command.arguments, 2) }
    local words = tool("--bundle", phone.app, "--noninteractive", "--noinstall", "--unbuffered", "--args", arguments)
    local ok, said =
      pcall(mac.run, mac, '"$@" 2>&1; echo " $?"', { values = words, timeout = command.timeout or 86400 })
    outcome.timed_out = not ok and system.clock() - start >= (command.timeout or math.huge)
    if not (ok or outcome.timed_out) then error(said) end
    outcome.exit_code = ok and tonumber(said:match("(%d+)\n$")) or nil
    assert(fs.append(command.log, ok and said:gsub(" %d+\n$", "") or ""))
  end
  outcome.wall_time = system.clock() - start
  return outcome
end

function M.diagnose(device)
  for _, seen in ipairs(detect(mac)) do
    if seen.serial == device.serial then return end
  end
  options.refuse(device.name .. " is no longer connected")
end

return M
