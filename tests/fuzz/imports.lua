--- Imports mutated copies of the tests' own files. libFuzzer cannot see into the parsers in Lua, so this goes blind.
--- An import may refuse a file, but must not crash, hang or blame the system. Usage: imports.lua SECONDS CORPUS
local fs = require "tare.fs"
local process = require "tare.process"
local system = require "tare.system"

local seconds, corpus = tonumber(arg[1]), arg[2]
local ODD_WORDS =
  { "null", "[]", "{}", '""', "-1", "0", "1e999", "NaN", "true", "9007199254740993", "\255", "\0", "\n" }
local IS_ALLOWED = { [0] = true, [1] = true, [2] = true, [4] = true }

local function mutate(text)
  local at = math.random(#text + 1)
  local kind = math.random(4)
  if kind == 1 then return text:sub(1, at) end
  if kind == 2 then return text:sub(1, at) .. text:sub(math.max(at + math.random(-40, 40), 1)) end
  local first, last = text:find(kind == 3 and "%d[%d.]*" or '"[^"]*"', at)
  if not first then return text end
  return text:sub(1, first - 1) .. ODD_WORDS[math.random(#ODD_WORDS)] .. text:sub(last + 1)
end

local _ <close>, folder = fs.temporary()

local function import(text)
  assert(fs.write(folder .. "/input", text))
  local words = { system.program(), "import", "--workspace", "ws", "input", "-r", "table", "-r", "json=out.json" }
  return process.run(
    words,
    { cwd = folder, timeout = 20, env = { ASAN_OPTIONS = "exitcode=99", UBSAN_OPTIONS = "exitcode=99" } }
  )
end

local seeds = {}
for _, name in ipairs(fs.list(corpus)) do
  local text = fs.read(fs.join(corpus, name))
  if import(text).exit_code ~= 2 then table.insert(seeds, text) end
end
assert(seeds[1], "no file of the corpus can be imported")

local count, stop = 0, system.clock() + seconds
while system.clock() < stop do
  local text = seeds[math.random(#seeds)]
  for _ = 1, math.random(3) do
    text = mutate(text)
  end
  local done = import(text)
  if not IS_ALLOWED[done.exit_code] then
    assert(fs.write(corpus .. "-broken", text))
    error(("%s-broken: %s\n%s"):format(corpus, done.message, done.stderr))
  end
  count = count + 1
end
io.stderr:write("stat::number_of_executed_units: ", count, "\n")
