--- The side of a Lua class that runs in the child process.
local fs = require "tare.fs"
local json = require "tare.json"
local loader = require "tare.loader"
local options = require "tare.options"
local stats = require "tare.stats"
local system = require "tare.system"
local units = require "tare.units"

local M = {}

local BATCH_SECONDS = 0.005 -- long enough that reading the clock is under a ten-thousandth of it
local DEFAULT_SECONDS = 0.1

--- What a method is given.
---@class tare.Bench
---@field params table<string, any>
---@field vars table<string, any>
---@field data table<string, string>
---@field repos table<string, string>
---@field output_dir string
---@field trial integer 0 in a warm-up
---@field device string
local Bench = {}
Bench.__index = Bench

---@class tare.MetricOptions
---@field unit? string
---@field better? "lower"|"higher"
---@field step? number
---@field min? number
---@field max? number
---@field case? string
---@field params? table<string, any>

---@param record table
local function send(record) assert(fs.append(assert(os.getenv("TARE_METRICS")), json.encode(record) .. "\n")) end

--- Reports a number or a word. Several under one name are a series.
---@param name string
---@param value number|string
---@param given? tare.MetricOptions
function Bench.metric(_, name, value, given)
  if type(name) ~= "string" or (type(value) ~= "number" and type(value) ~= "string") then
    error("b:metric takes a name and a number or a string", 2)
  end
  local number = units.parse(value)
  local record = { name = name, value = number and number + 0.0, text = not number and value or nil }
  for key, option in pairs(given or {}) do
    record[key] = option
  end
  send(record)
end

---@param action function
---@param calls integer
---@return number seconds
local function time_calls(action, calls)
  local clock = system.clock
  local start = clock()
  for _ = 1, calls do
    action()
  end
  return clock() - start
end

--- Reports the time of one call of `action`: the median over batches, whose size is found first.
---@param name string
---@param action function
---@param given? { seconds: number? } how long to measure for
---@return number seconds
function Bench:time(name, action, given)
  if type(name) ~= "string" or type(action) ~= "function" then error("b:time takes a name and a function", 2) end
  local budget = given and given.seconds or DEFAULT_SECONDS
  collectgarbage() -- what was made before is not the action's to pay for
  action() -- the first call may fill a cache
  local calls, times, spent = 1, {}, 0
  repeat
    local seconds = time_calls(action, calls)
    if seconds < BATCH_SECONDS / 2 then -- too short to trust, and so were those before it
      calls, times, spent = math.ceil(calls * math.min(BATCH_SECONDS / math.max(seconds, 1e-9), 10)), {}, 0
    else
      times[#times + 1], spent = seconds / calls, spent + seconds
    end
  until spent > budget
  local median = stats.reduce(times, "median") --[[@as number]]
  self:metric(name, median, { unit = "s", better = "lower" })
  return median
end

---@param file string
---@return table
local function load_class(file)
  local class = loader.run_file(file)
  if type(class) ~= "table" then options.refuse("it must return a table of functions") end
  return class
end

--- Prints the names of the methods, inherited ones too.
---@param file string
function M.list(file)
  local names, level, seen = {}, load_class(file), {}
  while type(level) == "table" and not seen[level] do
    seen[level] = true
    for name, member in pairs(level) do
      local is_method = type(name) == "string" and type(member) == "function" and not name:find("^_")
      if is_method and name ~= "setup" and name ~= "teardown" then names[name] = true end
    end
    level = (getmetatable(level) or {}).__index
  end
  print("\n" .. json.encode(options.keys(names)))
end

---@param class table
---@param method string
---@param bench tare.Bench
local function call(class, method, bench)
  local _ <close> = setmetatable({}, { __close = function() return class.teardown and class:teardown(bench) end })
  if class.setup then class:setup(bench) end
  local action = class[method]
  system.mark_method()
  local start = system.clock()
  action(class, bench)
  local seconds = system.clock() - start
  system.mark_method()
  bench:metric("method_time", seconds, { unit = "s", better = "lower" })
end

---@param file string
---@param method string
---@param context string JSON
function M.run(file, method, context)
  local class, bench = load_class(file), setmetatable(json.decode(context) --[[@as table]], Bench)

  local ok, trace = xpcall(
    call,
    function(problem) return debug.traceback(tostring(problem), 2) end,
    class,
    method,
    bench
  )
  if ok then return end
  trace = tostring(trace)
  io.stderr:write(trace:match("^(.-)\n%s*tare%.suites%.lua%.child:%d+: in function <") or trace, "\n")
  send { error = trace:match("[^\n]*") }
  os.exit(1, true)
end

return M
