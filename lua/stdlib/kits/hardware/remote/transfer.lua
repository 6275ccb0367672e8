--- Copies files and folders to and from a device that has a shell. A copy that is not whole is an error.
local devices = require "tare.devices"
local digests = require "tare.remote.digests"
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"

local M = {}

local TAIL_BYTES = 4096 -- of a pulled stream, in which its end mark is looked for

-- The file gets its name last, since a running program cannot be written to, and half a file must not pass for it.
local RECEIVE_FILE = digests.CHOOSE_PROGRAM
  .. [[to=$1 part=$2 mode=$3 digest=$4
  mkdir -p "${to%/*}" && cat > "$part" && found=$($md5 < "$part") || { rm -f "$part"; exit 1; }
  [ "${found%% *}" = "$digest" ] || { rm -f "$part"; echo "$to did not arrive whole" >&2; exit 1; }
  chmod "$mode" "$part" && mv -f "$part" "$to"]]
-- Without -o, the tar of Android 9 and earlier tries to give each file its owner here, and fails.
local RECEIVE_FOLDER = 'mkdir -p "$1" && tar -C "$1" -xof -'
local SEND = [[if [ -d "$1" ]; then echo folder; cd "$1" && tar -cf - .
  elif [ -e "$1" ]; then echo file; cat "$1"; else echo nothing; fi]]
local LIST_PROGRAMS = 'cd "$1" 2> /dev/null && find -L . -type f -perm -100 || { [ ! -x "$1" ] || echo program; }'

---@return string
local function part_suffix() return ".part-" .. math.random(1 << 30) end

--- Whether each file that may be run here may be run there.
---@param remote tare.Remote
---@param from string
---@param to string
---@return boolean
local function has_programs(remote, from, to)
  local theirs = "\n" .. remote:run(LIST_PROGRAMS, { values = { to } })
  for name in process.run({ "sh", "-c", LIST_PROGRAMS, "sh", from }).stdout:gmatch("[^\n]+") do
    if not theirs:find("\n" .. name .. "\n", 1, true) then return false end
  end
  return true
end

--- Whether the device has every file already. Its own digests say so, as a trial may have changed them.
---@param remote tare.Remote
---@param from string
---@param to string
---@param is_exact? boolean a folder there must have no other files
---@return boolean
function M.has(remote, from, to, is_exact)
  local theirs = digests.there(remote, to)
  if not next(theirs) then return false end
  local own = digests.here(from)
  if digests.differing(own, theirs)[1] then return false end
  if is_exact and digests.differing(theirs, own)[1] then return false end
  return has_programs(remote, from, to)
end

---@param remote tare.Remote
---@param from string
---@param to string
local function send_file(remote, from, to)
  local mode = process.run({ "test", "-x", from }).ok and "755" or "644"
  local values = { to, to .. part_suffix(), mode, digests.here(from)[""] }
  remote:run(RECEIVE_FILE, { values = values, own = from, pipe = '"$@" < "$0"' })
end

---@param remote tare.Remote
---@param from string
---@param to string
local function send_folder(remote, from, to)
  local own = digests.here(from)
  remote:run(RECEIVE_FOLDER, { values = { to }, own = from, pipe = 'tar -C "$0" -chf - . | "$@"' })
  for _, name in ipairs(digests.differing(own, digests.there(remote, to))) do
    -- A file that is being written here, such as a log, has no one content to arrive with.
    local is_steady = fs.digest(fs.join(from, name), "md5") == own[name]
    if is_steady then options.refuse(("on %s: %s/%s did not arrive whole"):format(remote.name, to, name)) end
  end
end

---@param remote tare.Remote
---@param from string a file or a folder
---@param to string
function M.send(remote, from, to)
  if fs.kind(from) == "directory" then
    send_folder(remote, from, to)
  else
    send_file(remote, from, to)
  end
end

---@param words string[]
local function run_here(words)
  local done = process.run(words)
  if not done.ok then options.refuse(devices.complaint(done)) end
end

--- A log may grow while it is pulled, so no digest can vouch for it. The mark that follows its last byte does.
---@param remote tare.Remote
---@param from string
---@param to string
function M.pull(remote, from, to)
  to = fs.absolute(to)
  local part = to .. part_suffix()
  local _ <close> = setmetatable({}, { __close = function() os.remove(part) end })
  assert(fs.mkdir(fs.parent(to)))
  local sort = remote:run_into(part, SEND, { from })
  local tail = fs.read_end(part, TAIL_BYTES)
  local mark_position = tail:find(remote.end_mark, 1, true)
  if not mark_position then options.refuse(("%s did not arrive whole from %s"):format(from, remote.name)) end
  if sort == "nothing" then return end

  run_here { "truncate", "-s", "-" .. #tail - mark_position + 1, part }
  if sort == "file" then
    assert(os.rename(part, to))
    return
  end
  assert(fs.mkdir(to))
  run_here { "tar", "-C", to, "--no-same-owner", "-xf", part }
end

return M
