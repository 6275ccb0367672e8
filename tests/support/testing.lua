--- A file of tests: `test(name, function)` for each, then `finish()`. An argument runs only the names that hold it.
local json = require "tare.json"
local process = require "tare.process"

local M = {}

local passed, failed, skipped = 0, 0, 0
local SKIP = {}

function M.test(name, action)
  if arg[1] and not name:find(arg[1], 1, true) then return end
  local ok, problem = xpcall(
    action,
    function(raised) return type(raised) == "string" and debug.traceback(raised, 2) or raised end
  )
  if ok then
    passed = passed + 1
  elseif getmetatable(problem) == SKIP then
    skipped = skipped + 1
    print(("SKIP %s: %s"):format(name, problem.reason))
  else
    failed = failed + 1
    print(("FAIL %s\n%s\n"):format(name, problem))
  end
end

function M.finish()
  print(("%d passed, %d failed, %d skipped"):format(passed, failed, skipped))
  os.exit(failed == 0 and passed + skipped > 0, true)
end

--- Skips the test unless a shell command succeeds. In CI it fails instead.
function M.needs(what, command)
  if process.run({ "sh", "-c", command or "command -v " .. what }).ok then return end
  if os.getenv("CI") then error("CI must provide " .. what, 2) end
  error(setmetatable({ reason = "it needs " .. what }, SKIP))
end

--- scripts/fuzz starts from the small files that the tests write.
function M.keep_as_seed(content)
  local corpus = os.getenv "TARE_CORPUS"
  if not corpus or #content > 8192 then return end
  local name = require("tare.text").digest((content:gsub("\0", "")))
  assert(require("tare.fs").write(corpus .. "/" .. name, content))
end

local function is_same(left, right)
  if type(left) ~= "table" or type(right) ~= "table" then return left == right end
  for key, value in pairs(left) do
    if not is_same(value, right[key]) then return false end
  end
  for key in pairs(right) do
    if left[key] == nil then return false end
  end
  return true
end

function M.same(got, want)
  if not is_same(got, want) then error(("got %s\nwant %s"):format(json.encode(got), json.encode(want)), 2) end
end

function M.near(got, want, tolerance)
  if not (got and math.abs(got - want) <= (tolerance or 1e-9) * math.abs(want)) then
    error(("got %s, want %s"):format(got, want), 2)
  end
end

--- Each part is in the text, which may be given as a list of lines.
function M.holds(text, ...)
  text = type(text) == "table" and table.concat(text, "\n") or text or ""
  for _, part in ipairs { ... } do
    if not text:find(part, 1, true) then error(("%q is not in:\n%s"):format(part, text), 2) end
  end
end

function M.lacks(text, part)
  text = type(text) == "table" and table.concat(text, "\n") or text
  if text:find(part, 1, true) then error(("%q is in:\n%s"):format(part, text), 2) end
end

--- The same field of each item.
function M.pluck(items, field)
  local values = {}
  for i, item in ipairs(items) do
    values[i] = item[field] == nil and json.null or item[field]
  end
  return values
end

return M
