--- Tests that drive the real binary, each in a folder of its own. The folder's name has a space and a quote in it.
local fs = require "tare.fs"
local json = require "tare.json"
local process = require "tare.process"
local system = require "tare.system"
local testing = require "testing"

local Box = {}
Box.__index = Box

function Box:__close() process.run { "sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', self.dir } end

function Box:path(name) return fs.join(self.dir, name) end

--- Text loses the indentation of its first line.
function Box:write(name, content)
  local indent = content:match("^ +")
  if indent then content = ("\n" .. content):gsub("\n" .. indent, "\n"):gsub("\n *$", "\n"):sub(2) end
  assert(fs.write(self:path(name), content))
  testing.keep_as_seed(content)
  return self:path(name)
end

function Box:read(name) return fs.read(self:path(name)) or "" end
function Box:has(name) return fs.kind(self:path(name)) ~= nil end

function Box:execute(words, code)
  local done = process.run(words, { cwd = self.dir, env = self.env, timeout = 120 })
  if done.exit_code ~= (code or 0) then
    error(
      ("%s: %s, want code %d\n%s%s"):format(process.quote(words), done.message, code or 0, done.stdout, done.stderr),
      3
    )
  end
  self.last = done
  return done
end

--- A shell script, in which `tare` is the binary under test. Gives what it printed.
function Box:sh(script, code) return self:execute({ "sh", "-c", script }, code).stdout end

--- Runs `script` while a server does, and ends that by its id. The server writes its port to the file `port`.
function Box:with_server(server, script, code)
  return self:sh(
    ([[rm -f port; %s > server.log 2>&1 & server=$!
    for i in $(seq 1200); do [ -s port ] && break; sleep 0.05; done; export PORT=$(cat port)
    (set -e; %s); code=$?; kill $server 2> /dev/null; wait $server 2> /dev/null; exit $code]]):format(
      server,
      script
    ),
    code
  )
end

--- Skips the test unless a program is on the sandbox's PATH, or where servers are installed.
function Box:needs(program)
  testing.needs(
    program,
    ("PATH=%s:/usr/sbin:$(echo /usr/lib/postgresql/*/bin); command -v %s"):format(
      process.quote { self.env.PATH },
      program
    )
  )
end

--- `code` among the arguments is the exit code that is expected.
function Box:tare(arguments) return self:execute({ system.program(), table.unpack(arguments) }, arguments.code) end

local Result = {}

function Result:case(id, variant)
  for _, case in ipairs(self.cases) do
    if case.id == id and (not variant or case.variant == variant) then return case end
  end
  error(("no case %s among %s"):format(id, json.encode(testing.pluck(self.cases, "id"))), 2)
end

function Result:values(id, metric) return (self:case(id).metrics[metric] or {}).values end
function Result:all(field) return testing.pluck(self.cases, field) end

function Box:result(arguments)
  os.remove(self:path "result.json")
  self:tare { code = arguments.code, arguments[1], "-r", "json=result.json", table.unpack(arguments, 2) }
  return setmetatable(assert(json.decode(self:read "result.json")), { __index = Result })
end

function Box:run(recipe, arguments)
  self:write("tare.yaml", recipe)
  return self:result { code = (arguments or {}).code, "run", table.unpack(arguments or {}) }
end

--- The message with which a recipe is refused.
function Box:refusal(recipe, ...)
  self:write("tare.yaml", recipe)
  return self:tare({ code = 2, "run", ... }).stderr
end

function Box:lines(arguments)
  local lines = {}
  for line in self:tare(arguments).stdout:gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  return lines
end

--- Runs a Lua chunk in a tare of its own, and gives the value that it returns.
function Box:lua(chunk)
  self:write("chunk.lua", chunk)
  self:write("main.lua", 'require("tare.fs").write("value.json", require("tare.json").encode((dofile "chunk.lua")))')
  self:tare { "lua", "main.lua" }
  return assert(json.decode(self:read "value.json"))
end

--- Adds the kind of hardware `boards`, whose devices all run their commands on this machine.
function Box:add_boards()
  self:write(
    "hardware/boards.lua",
    [[
    local M = { options = { names = "table" }, probe = require("tare.hardware.local").probe }
    function M.find(options)
      local devices = {}
      for _, name in ipairs(options.names) do
        table.insert(devices, { name = name })
      end
      return devices
    end
    return M
  ]]
  )
end

--- Whether the process whose id is in a file still runs.
function Box:is_alive(name)
  local status = fs.read("/proc/" .. assert(self:read(name):match("%d+"), "no process id") .. "/stat")
  return status ~= nil and not status:find("%) Z ")
end

local M = setmetatable({ source = os.getenv("TARE_SOURCE") }, { __index = testing })

--- A result's verdicts, each under the values that its comparison has for `fields`, as in `{ ["A.m cost"] = "worse" }`.
function M.verdicts(result, fields)
  local verdicts = {}
  for _, comparison in ipairs(result.comparisons) do
    local words = {}
    for _, field in ipairs(fields) do
      table.insert(words, comparison[field])
    end
    local key = table.concat(words, " ")
    assert(not verdicts[key], "there are two comparisons of " .. key)
    verdicts[key] = comparison.verdict
  end
  return verdicts
end

--- Holds decoded JSON to what an earlier version wrote. Maps may have gained keys, and numbers may differ by rounding.
--- Nothing else may change. `place` names the value in the message.
function M.within(got, want, place)
  if type(got) == "table" and type(want) == "table" and #got == #want then
    for key, value in pairs(want) do
      M.within(got[key], value, place .. "." .. key)
    end
    return
  end
  if type(got) == "number" and type(want) == "number" and math.abs(got - want) <= 1e-9 * math.abs(want) then return end
  if got ~= want then error(("%s: got %s\nwant %s"):format(place, json.encode(got), json.encode(want)), 0) end
end

--- A program that is built beside the tests.
function M.built(name) return fs.parent(system.program()) .. "/tests/" .. name end

--- The command that starts a real server, for `with_server`.
function M.server(name) return process.quote { "sh", M.source .. "/tests/support/serve", name } end

function M.test(name, action)
  testing.test(name, function()
    local dir = process.run({ "mktemp", "-d", "-t", "tare's test XXXXXX" }).stdout:match("[^\n]+")
    local env = { TARE_WORKSPACE = dir .. "/ws", TARE_CACHE = dir .. "/cache", TARE_PATH = "", LC_ALL = "C.UTF-8" }
    env.HOME, env.no_proxy, env.NO_PROXY = dir, "*", "*"
    env.PATH = ("%s:%s/build/tools/bin:/usr/bin:%s"):format(fs.parent(system.program()), M.source, os.getenv("PATH"))
    for _, role in ipairs { "AUTHOR", "COMMITTER" } do
      env["GIT_" .. role .. "_NAME"], env["GIT_" .. role .. "_EMAIL"] = "tests", "tests@example.org"
    end
    local box <close> = setmetatable({ dir = dir, env = env }, Box)
    action(box)
  end)
end

return M
