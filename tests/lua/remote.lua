--- Copies over a transport that loses bytes and still exits with 0. The device is a folder of this machine.
local fs = require "tare.fs"
local process = require "tare.process"
local remotes = require "tare.remote"
local t = require "sandbox"

local LARGE = ("0123456789"):rep(10000)

--- `transport` is a script in which $0 is the line for the device.
local function open(box, transport)
  local remote = remotes.new("far", function(line) return { "sh", "-c", transport, line } end)
  remote.directory = box:path "far"
  return remote
end

local function refusal(action, ...)
  local ok, problem = pcall(action, ...)
  assert(not ok, "it was not refused")
  return tostring(problem)
end

t.test("a pushed file that arrives cut short is an error, and leaves the older one", function(box)
  local remote = open(box, 'head -c 70000 | sh -c "$0"')
  box:write("far/model", "older")
  t.holds(refusal(remote.push, remote, box:write("model", LARGE), box:path "far/model"), "did not arrive whole")
  t.same({ fs.list(box:path "far"), box:read "far/model" }, { { "model" }, "older" })
end)

t.test("a pushed folder that lacks a file, or has one changed, is an error", function(box)
  box:write("set/only", LARGE)
  -- Cut between two members, an archive is still a sound one.
  for _, damage in ipairs { "{ head -c 512; cat > /dev/null; }", "sed s/6789/6780/" } do
    local remote = open(box, damage .. ' | sh -c "$0"')
    t.holds(refusal(remote.push, remote, box:path "set", box:path "far/set"), "set/only did not arrive whole")
  end
end)

t.test("odd names and links arrive, and are not pushed again, whichever program gives the digests", function(box)
  box:needs "toybox"
  for _, name in ipairs { "a\nb", "back\\slash", " space", "*", "deep/empty" } do
    box:write("set/" .. name, name == "deep/empty" and "" or name)
  end
  box:sh [[ln -s deep set/link; mkdir toy mac; ln -s "$(command -v toybox)" toy/md5sum
    for name in sh cat chmod find mkdir mv tar sed; do ln -s "$(command -v $name)" mac; done]]
  box:write("mac/md5", '#!/bin/sh\nshift; /usr/bin/toybox md5sum "$@" | sed "s/  -$//; s/  / /"')
  box:sh "chmod +x mac/md5"
  for i, path in ipairs { box.env.PATH, box:path "toy" .. ":" .. box.env.PATH, box:path "mac" } do
    local remote = open(box, ('PATH=%s; sh -c "$0"'):format(process.quote { path }))
    local folder, file = box:path("far/folder" .. i), box:path("far/file" .. i)
    remote:push(box:path "set", folder)
    remote:push(box:path "set/a\nb", file)
    t.same({ remote:has(box:path "set", folder, true), remote:has(box:path "set/a\nb", file) }, { true, true })
  end
end)

t.test("a pull that arrives cut short is an error, and leaves nothing", function(box)
  box:write("far/out/log", LARGE)
  for _, bytes in ipairs { 0, 530, 70000 } do
    local remote = open(box, ('sh -c "$0" | { head -c %d; cat > /dev/null; }'):format(bytes))
    for _, from in ipairs { "far/out", "far/out/log" } do
      t.holds(refusal(remote.pull, remote, box:path(from), box:path "near/copy"), "did not arrive whole")
    end
    t.holds(refusal(remote.run, remote, 'cat "$1"', { values = { box:path "far/out/log" } }), "cut short")
  end
  t.same(fs.list(box:path "near"), {})
end)

t.test("a pull gives the very bytes, whatever the login prints around them", function(box)
  local remote = open(box, 'echo Welcome; sh -c "$0"; echo Goodbye')
  box:write("far/log", "\0no line end")
  for _, name in ipairs { "log", "absent" } do
    remote:pull(box:path("far/" .. name), box:path("near/" .. name))
  end
  t.same({ fs.list(box:path "near"), box:read "near/log" }, { { "log" }, "\0no line end" })
end)

t.test("a transport that runs a command again is an error", function(box)
  local remote = open(box, 'sh -c "$0" | head -c 70000; sh -c "$0"')
  t.holds(refusal(remote.pull, remote, box:write("far/log", LARGE), box:path "log"), "ran a command again")
end)

t.finish()
