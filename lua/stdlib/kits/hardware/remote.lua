--- A device that is reached through a shell: its scripts, its files and its probe.
local devices = require "tare.devices"
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

local ASKING_SECONDS = 600 -- a digest of large data takes minutes
local ARCHITECTURES = { arm64 = "aarch64", amd64 = "x86_64", armv8l = "armv7l" }
-- A login may print a banner first, and adb exits with 0 when a phone vanishes, so a script marks its start and end.
local START, ENDING = "TareStart", "TareEndedWith"
local PAST_BANNER = ('while IFS= read -r line && [ "$line" != %s ]; do :; done'):format(START)

---@class tare.Remote
---@field name string
---@field transport fun(line: string): string[] the command on this machine that has the device's shell run a line
---@field directory string
---@field is_own? boolean the directory is tare's
---@field probe_path? string
local Remote = {}
Remote.__index = Remote

---@param name string
---@param transport fun(line: string): string[]
---@return tare.Remote
function M.new(name, transport) return setmetatable({ name = name, transport = transport }, Remote) end

--- Runs a script there. Raises if it fails or the device does not answer.
---@param script string
---@param given? { values: string[]?, pipe: string?, own: string?, timeout: number? } `values` are $1 and on. `pipe` is
--- a script for this machine, in which "$@" is the transport and $0 is `own`
---@return string stdout
function Remote:run(script, given)
  given = given or {}
  local marked = ("printf '\\n%s\\n'; (%s\n); echo \"%s $?\" >&2"):format(START, script, ENDING)
  local words = self.transport(process.quote { "sh", "-c", marked, "sh", table.unpack(given.values or {}) })
  if given.pipe then words = { "sh", "-c", given.pipe, given.own, table.unpack(words) } end
  local done = process.run(words, { timeout = given.timeout or not given.pipe and ASKING_SECONDS or nil })
  local code = done.stderr:match(ENDING .. " (%d+)")
  done.stdout, done.stderr = done.stdout:match(START .. "\r?\n(.*)") or "", done.stderr:gsub(ENDING .. " %d+", "")
  if code == "0" and done.ok then return done.stdout end
  done.message = done.message or code and "a command there exited with code " .. code
  return options.refuse(
    ("%s %s"):format(code and "on " .. self.name .. ":" or self.name .. " does not answer:", devices.complaint(done))
  )
end

--- Whether the device has every file already. Its own digests say so, as a trial may have changed them.
---@param from string
---@param to string
---@param is_exact? boolean a folder there must have no other files
---@return boolean
function Remote:has(from, to, is_exact)
  local is_folder, digests = fs.kind(from) == "directory", {}
  local script = is_folder and 'cd "$1" && find . -type f -exec md5sum {} +' or 'md5sum < "$1"'
  for digest, name in self:run(script .. "; true", { values = { to } }):gmatch("(%x+) +%*?([^\n]*)") do
    digests[is_folder and name:sub(3) or ""] = digest
  end
  local paths = is_folder and fs.files(from) or { from }
  if is_exact and #paths ~= #options.keys(digests) then return false end
  for _, path in ipairs(paths) do
    local digest = digests[is_folder and path:sub(#fs.join(from, "x")) or ""]
    if not digest or digest ~= fs.digest(path, "md5") then return false end
  end
  -- Which may be run is part of what a file is.
  local programs = 'cd "$1" 2> /dev/null && find -L . -type f -perm -100 || { [ ! -x "$1" ] || echo program; }'
  local theirs = next(digests) and "\n" .. self:run(programs, { values = { to } })
  for name in process.run({ "sh", "-c", programs, "sh", from }).stdout:gmatch("[^\n]+") do
    theirs = theirs and theirs:find("\n" .. name .. "\n", 1, true) and theirs
  end
  return theirs ~= nil
end

---@param from string
---@param to string
function Remote:send(from, to)
  if fs.kind(from) == "directory" then
    self:run(
      'mkdir -p "$1" && tar -C "$1" -xf -',
      { values = { to }, own = from, pipe = 'tar -C "$0" -chf - . | "$@"' }
    )
  else
    self:run('mkdir -p "${1%/*}" && cat > "$1"', { values = { to }, own = from, pipe = '"$@" < "$0"' })
  end
end

---@param from string
---@param to string
function Remote:push(from, to)
  local part = to .. ".part-" .. math.random(1 << 30)
  -- What an older version had must not stay in a folder, unless that may be the user's.
  local sort = to:sub(#self.directory + 1):match("^/(%a+)%.[^/]+/")
  local is_inside = to:sub(#self.directory + 1):find("^/[^/]*[^./]")
  local is_own = sort == "data" or sort == "repos" or self.is_own and is_inside ~= nil
  if self:has(from, to, is_own) then return end
  if fs.kind(from) == "directory" then
    if is_own then self:run('rm -rf "$1"', { values = { to } }) end
    self:send(from, to)
  else
    -- A program that is running cannot be written to, and half a file must not pass for it.
    local mode = process.run({ "test", "-x", from }).ok and "755" or "644"
    self:send(from, part)
    self:run('chmod "$3" "$1" && mv -f "$1" "$2"', { values = { part, to, mode } })
  end
  if to:find("/tare%.program/program$") then
    local ok, problem = pcall(self.run, self, '"$1" --version', { values = { to } })
    if not ok then options.refuse(("a Lua class needs tare itself, and that cannot run %s"):format(problem)) end
  end
end

---@param from string
---@param to string
function Remote:pull(from, to)
  local script = [[if [ -d "$1" ]; then echo folder; cd "$1" && tar -cf - .
    elif [ -e "$1" ]; then echo file; cat "$1"; fi]]
  local receive = [[read -r sort; case $sort in
    folder) mkdir -p "$0" && tar -C "$0" --no-same-owner -xf - ;; file) mkdir -p "${0%/*}" && cat > "$0" ;; esac]]
  self:run(
    script,
    { values = { from }, own = fs.absolute(to), pipe = ('"$@" | { %s; %s; }'):format(PAST_BANNER, receive) }
  )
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

--- Gives a kind its `probe`, `push` and `pull`. Each device has a Lua state of its own, so a kind has one remote.
---@param kind tare.HardwareKind
---@param current fun(): tare.Remote
function M.serve(kind, current)
  kind.probe = kind.probe or function(_, role, ctx) return current():probe(role, ctx) end
  function kind.push(_, from, to) current():push(from, to) end
  function kind.pull(_, from, to) current():pull(from, to) end
end

return M
