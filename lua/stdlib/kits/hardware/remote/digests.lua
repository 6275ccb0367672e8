--- The MD5 digests of a file or of a folder's files, here and on a device. They show whether a copy is whole.
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"

local M = {}

--- By each file's path below the folder. A lone file has the empty name.
---@alias tare.Digests table<string, string>

--- A script's first line, which puts the device's program for digests in $md5. A Mac may have only BSD's.
M.CHOOSE_PROGRAM = 'md5=md5sum; command -v md5sum > /dev/null || md5="md5 -r"\n'

local LIST = M.CHOOSE_PROGRAM
  .. 'if [ -d "$1" ]; then cd "$1" && find . -type f -exec $md5 {} +; elif [ -e "$1" ]; then $md5 < "$1"; fi; true'
local ESCAPES = { n = "\n", r = "\r", ["\\"] = "\\" }

--- Links are followed, as they are when a folder is pushed.
---@param path string on this machine
---@return tare.Digests
function M.here(path)
  if fs.kind(path) ~= "directory" then return { [""] = assert(fs.digest(path, "md5")) } end
  local digests = {}
  local listed = process.run({ "find", "-L", ".", "-type", "f", "-print0" }, { cwd = path })
  if not listed.exit_code then options.refuse(("cannot list %s: %s"):format(path, listed.message)) end
  for name in listed.stdout:gmatch("%./([^\0]*)\0") do
    digests[name] = assert(fs.digest(fs.join(path, name), "md5"))
  end
  return digests
end

--- What is absent has none.
---@param remote tare.Remote
---@param path string on the device
---@return tare.Digests
function M.there(remote, path)
  local digests, last_name = {}, nil
  for line in remote:run(LIST, { values = { path } }):gmatch("([^\n]*)\n") do
    local escape, digest, rest = line:match("^(\\?)(" .. ("%x"):rep(32) .. ")(.*)")
    if digest then
      last_name = rest:match("^ +%*?%./(.*)") or ""
      -- GNU's md5sum escapes an odd name, and says so at the start of the line.
      if escape ~= "" then last_name = last_name:gsub("\\(.)", ESCAPES) end
      digests[last_name] = digest
    elseif last_name then
      -- The others print a name as it is, even if it holds a line end.
      local name = last_name .. "\n" .. line
      digests[name], digests[last_name] = digests[last_name], nil
      last_name = name
    end
  end
  return digests
end

--- The names that the copy lacks, or has with other content.
---@param original tare.Digests
---@param copy tare.Digests
---@return string[]
function M.differing(original, copy)
  local names = {}
  for _, name in ipairs(options.keys(original)) do
    if copy[name] ~= original[name] then table.insert(names, name) end
  end
  return names
end

return M
