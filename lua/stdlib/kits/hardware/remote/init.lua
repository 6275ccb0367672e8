--- A device that is reached through a shell: its scripts, its files and its probe.
local devices = require "tare.devices"
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"
local transfer = require "tare.remote.transfer"

local M = {}

local ASKING_SECONDS = 600 -- a digest of large data takes minutes
local ARCHITECTURES = { arm64 = "aarch64", amd64 = "x86_64", armv8l = "armv7l" }
-- A login may print a banner first, and adb exits with 0 when a phone vanishes, so a script marks its start and its
-- end, on both of its streams.
local START, ENDING = "TareStart", "TareEndedWith"
local MARKED = [[echo %s >&2; printf '\n%s\n'; (%s
); code=$?; echo %s; echo "%s $code" >&2]]
-- For this machine: prints the script's first line, and keeps all that follows it in the file $0.
local INTO_FILE = ([["$@" | { while IFS= read -r line && [ "$line" != %s ]; do :; done
  read -r line; echo "$line"; cat > "$0"; }]]):format(START)

---@class tare.Remote
---@field name string
---@field transport fun(line: string): string[] the command on this machine that has the device's shell run a line
---@field end_mark string follows all that a script prints. It is random, so that no file holds it
---@field directory string
---@field is_own? boolean the directory is tare's
---@field probe_path? string
local Remote = {}
Remote.__index = Remote

--- A device that is reached through a shell. `transport(line)` returns the words that run a line there.
---@param name string
---@param transport fun(line: string): string[]
---@return tare.Remote
function M.new(name, transport)
  local end_mark = ("TareEnd%x"):format(math.random(0))
  return setmetatable({ name = name, transport = transport, end_mark = end_mark }, Remote)
end

--- `values` are $1 and on. `pipe` is a script for this machine, in which "$@" is the transport and $0 is `own`.
---@alias tare.ScriptOptions { values: string[]?, pipe: string?, own: string?, timeout: number? }

---@param remote tare.Remote
---@param stdout string
---@return string? printed what lies between the marks
local function between_marks(remote, stdout) return stdout:match(START .. "\n(.*)" .. remote.end_mark) end

---@param remote tare.Remote
---@param script string
---@param given tare.ScriptOptions
---@return string stdout with any banner and the marks
local function run_marked(remote, script, given)
  local marked = MARKED:format(START, START, script, remote.end_mark, ENDING)
  local words = remote.transport(process.quote { "sh", "-c", marked, "sh", table.unpack(given.values or {}) })
  local timeout = given.timeout
  if given.pipe then
    words = { "sh", "-c", given.pipe, given.own, table.unpack(words) }
  else
    timeout = timeout or ASKING_SECONDS
  end
  local done = process.run(words, { timeout = timeout })
  if done.stdout:find(START .. "\r", 1, true) and not done.stdout:find(START .. "\n", 1, true) then
    options.refuse(
      ("the connection to %s turns line ends into CRLF, which would corrupt files"):format(remote.name),
      "a phone needs Android 7 or later, and a recent adb for Linux"
    )
  end

  local code = done.stderr:match(ENDING .. " (%d+)")
  local complaints, starts = done.stderr:gsub(ENDING .. " %d+", ""):gsub(START .. "\n", "")
  if starts > 1 then options.refuse(("the connection to %s broke, and ran a command again"):format(remote.name)) end
  if code == "0" and done.ok then return done.stdout end
  done.stdout, done.stderr = between_marks(remote, done.stdout) or "", complaints
  if not code then options.refuse(("%s does not answer: %s"):format(remote.name, devices.complaint(done))) end
  done.message = done.message or ("a command there exited with code " .. code)
  return options.refuse(("on %s: %s"):format(remote.name, devices.complaint(done)))
end

--- Runs a script there. Raises if it fails or the device does not answer.
---@param script string
---@param given? tare.ScriptOptions
---@return string stdout
function Remote:run(script, given)
  given = given or {}
  local printed = between_marks(self, run_marked(self, script, given))
  -- A pipe may have taken the output for itself.
  if not printed and not given.pipe then options.refuse(("the answer of %s was cut short"):format(self.name)) end
  return printed or ""
end

--- The same, for output of any size. All but its first line goes to a file, which ends with `end_mark` if it is whole.
---@param path string
---@param script string
---@param values string[]
---@return string first_line
function Remote:run_into(path, script, values)
  return run_marked(self, script, { values = values, own = path, pipe = INTO_FILE }):match("[^\n]*")
end

--- `has(from, to, is_exact)` says whether the device has every file already.
Remote.has = transfer.has
--- `send(from, to)` copies without asking whether the device has the files.
Remote.send = transfer.send
--- `pull(from, to)` copies a file or a folder from the device.
Remote.pull = transfer.pull

--- Copies a file or a folder to the device.
---@param from string
---@param to string
function Remote:push(from, to)
  -- What an older version had must not stay in a folder, unless that may be the user's.
  local sort = to:sub(#self.directory + 1):match("^/(%a+)%.[^/]+/")
  local is_inside = to:sub(#self.directory + 1):find("^/[^/]*[^./]")
  local is_own = sort == "data" or sort == "repos" or self.is_own and is_inside ~= nil
  if self:has(from, to, is_own) then return end
  if is_own and fs.kind(from) == "directory" then self:run('rm -rf "$1"', { values = { to } }) end
  self:send(from, to)
  if to:find("/tare%.program/program$") then
    local ok, problem = pcall(self.run, self, '"$1" --version', { values = { to } })
    if not ok then options.refuse(("a Lua class needs tare itself, and that cannot run %s"):format(problem)) end
  end
end

--- Makes the working folder.
---@param folder string absolute, or below the login's home
---@param is_own boolean tare has chosen it
---@return table<string, any> facts
function Remote:enter(folder, is_own)
  local script =
    [[cd 2> /dev/null; mkdir -p "$1" && cd "$1" || exit; pwd; uname -m; uname -sr; uname -n; nproc 2> /dev/null || echo
    sed -n 's/^model name[^:]*: //p' /proc/cpuinfo 2> /dev/null | head -n 1
    find . -maxdepth 1 -name '.tare-*' -mtime +7 -exec rm -rf {} + 2> /dev/null; true]] -- what killed runs have left
  local answer = self:run(script, { values = { (folder:gsub("^~/", "")) } })
  local directory, machine, kernel, host, cpus, cpu = answer:match(("([^\n]*)\n?"):rep(6))
  self.directory, self.is_own = directory, is_own
  return { architecture = machine, kernel = kernel, host = host, cpus = tonumber(cpus), cpu = cpu ~= "" and cpu or nil }
end

--- The same, and brings the probe there unless it is there already.
---@param folder string
---@param is_own boolean
---@param ctx tare.HardwareContext
---@return table<string, any> facts
function Remote:prepare(folder, is_own, ctx)
  local facts = self:enter(folder, is_own)
  local kernel, machine = facts.kernel, facts.architecture
  local _ <close>, scratch = fs.temporary()
  local own = ctx.options.probe and fs.join(ctx.directory, ctx.options.probe) or scratch .. "/probe"
  if not ctx.options.probe then
    local probe = kernel:find("^Linux") and system.embedded("probe/" .. (ARCHITECTURES[machine] or machine))
    if not probe then
      options.refuse(
        ("this tare has no probe for %s on %s"):format(kernel:match("%S*"), machine),
        "build tare where a compiler for it is installed, or name a probe with the option `probe`"
      )
    end
    assert(fs.write(own, probe --[[@as string]]))
    process.run { "chmod", "755", own } -- hosts may share the folder, so it must arrive ready to run
  end
  self.probe_path = ("%s/.probe-%s"):format(self.directory, assert(fs.digest(own)):sub(1, 12))
  self:push(own, self.probe_path)
  self:run('chmod 755 "$1"', { values = { self.probe_path } })
  return facts
end

--- The command line that starts the probe there.
---@param role "trials"|"hooks"
---@param ctx tare.HardwareContext
---@return string[]
function Remote:probe(role, ctx)
  local words = devices.probe_words(self.probe_path, role, ctx)
  return self.transport(process.quote(words))
end

--- Removes this run's logs and output folders. A device that is gone keeps them.
---@param ctx tare.HardwareContext
function Remote:tidy(ctx)
  if self.directory then
    pcall(self.run, self, 'rm -rf "$1/$2"*', { values = { self.directory, ctx.prefix }, timeout = 30 })
  end
end

--- Gives a kind its `probe`, `push` and `pull`. Each device has a Lua state of its own, so a kind has one remote, or
--- one for each worker.
---@param kind tare.HardwareKind
---@param current fun(ctx: tare.HardwareContext): tare.Remote
function M.serve(kind, current)
  kind.probe = kind.probe or function(_, role, ctx) return current(ctx):probe(role, ctx) end
  function kind.push(_, from, to, ctx) current(ctx):push(from, to) end
  function kind.pull(_, from, to, ctx) current(ctx):pull(from, to) end
end

return M
