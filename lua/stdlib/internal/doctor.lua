--- What `tare doctor` prints: the machine's sources of noise, and the smallest difference that it can resolve.
local fs = require "tare.fs"
local process = require "tare.process"
local system = require "tare.system"
local tables = require "tare.table"
local tare = require "tare"
local units = require "tare.units"

local M = {}

local CPU = "/sys/devices/system/cpu"
local BUSY_LOAD, HOT_CELSIUS = 0.5, 80
local STYLES = { ok = "green", noisy = "yellow", unknown = "dim" }

--- tare itself is the one program that every such machine has. The loop calls nothing and allocates nothing.
---@param rounds integer
---@return string[]
local function loop_of(rounds)
  local loop = ("local x = 0 for i = 1, %d do x = (x * 31 + i) %% 1000003 end"):format(rounds)
  return { "{{tare.program}}", "lua", "-e", loop }
end

local SHORT_JOB = loop_of(600000)
local LONG_JOB = loop_of(8000000) -- A duet needs many of the scheduler's turns.
-- Under valgrind, tare's own start would take seconds.
local COUNTED_JOB = { "sh", "-c", "i=0; while [ $i -lt 1000 ]; do i=$((i + 1)); done" }
local WARM_UP_PAIRS = 4
local LEAST_PAIRS = 10 -- under 6 there is no 95% interval at all

---@param path string
---@return string? line nil if the kernel does not tell
local function read_line(path) return (fs.read(path) or ""):match("^[^\n]+") end

---@param path string
---@return number?
local function read_number(path) return tonumber(read_line(path) or "") end

---@param directory string
---@param pattern string
---@return string[] paths
local function entries(directory, pattern)
  local paths = {}
  for _, name in ipairs(fs.list(directory) or {}) do
    if name:find(pattern) then paths[#paths + 1] = fs.join(directory, name) end
  end
  return paths
end

--- Gives what it found and whether that is noisy, or nothing if the kernel does not tell.
---@alias tare.NoiseCheck fun(root: string): string?, boolean?

---@type tare.NoiseCheck
local function governor(root)
  local names, seen = {}, {}
  for _, cpu in ipairs(entries(root .. CPU, "^cpu%d+$")) do
    local name = read_line(cpu .. "/cpufreq/scaling_governor")
    if name and not seen[name] then
      names[#names + 1], seen[name] = name, true
    end
  end
  if #names > 0 then return table.concat(names, ", "), #names > 1 or not seen.performance end
end

---@type tare.NoiseCheck
local function turbo(root)
  local no_turbo = read_number(root .. CPU .. "/intel_pstate/no_turbo")
  local boost = no_turbo and 1 - no_turbo or read_number(root .. CPU .. "/cpufreq/boost")
  if boost then return boost == 0 and "off" or "on", boost ~= 0 end
end

---@type tare.NoiseCheck
local function load(root)
  local average = tonumber((read_line(root .. "/proc/loadavg") or ""):match("^%S*"))
  if average then return ("%.2f over the last minute"):format(average), average >= BUSY_LOAD end
end

---@type tare.NoiseCheck
local function swap(root)
  local memory = fs.read(root .. "/proc/meminfo") or ""
  local total, free = tonumber(memory:match("SwapTotal:%s*(%d+)")), tonumber(memory:match("SwapFree:%s*(%d+)"))
  if not (total and free) then return end
  if free >= total then return total == 0 and "none" or "none in use", false end
  return units.format(1024 * (total - free), "B") .. " in use", true
end

---@type tare.NoiseCheck
local function battery(root)
  local supplies, found = root .. "/sys/class/power_supply", "none"
  if not fs.list(supplies) then return end
  for _, supply in ipairs(entries(supplies, ".")) do
    -- A wireless mouse has a battery too, with the scope "Device".
    if read_line(supply .. "/type") == "Battery" and read_line(supply .. "/scope") ~= "Device" then
      local status = (read_line(supply .. "/status") or "unknown"):lower()
      if status == "discharging" then return status, true end
      if found ~= "unknown" then found = status end
    end
  end
  if found ~= "unknown" then return found, false end
end

---@type tare.NoiseCheck
local function heat(root)
  local hottest, is_throttled = 0, false
  -- Thermal zones show among the monitors on most kernels, but AMD's sensors show only there.
  for class, pattern in pairs { thermal = "^temp$", hwmon = "^temp%d+_input$" } do
    for _, device in ipairs(entries(root .. "/sys/class/" .. class, ".")) do
      for _, sensor in ipairs(entries(device, pattern)) do
        hottest = math.max(hottest, (read_number(sensor) or 0) / 1000)
      end
    end
  end
  for _, cpu in ipairs(entries(root .. CPU, "^cpu%d+$")) do
    for _, counter in ipairs(entries(cpu .. "/thermal_throttle", "_throttle_count$")) do
      is_throttled = is_throttled or (read_number(counter) or 0) > 0
    end
  end
  local found = hottest > 0 and ("%.0f °C"):format(hottest) or nil
  if is_throttled then return (found and found .. ", " or "") .. "throttled since boot", true end
  return found, hottest >= HOT_CELSIUS
end

---@type tare.NoiseCheck
local function virtualisation(root)
  -- Only x86 has these flags, so elsewhere the lack of one says nothing.
  local flags = (fs.read(root .. "/proc/cpuinfo") or ""):match("\nflags%s*:([^\n]*)")
  if flags and (flags .. " "):find(" hypervisor ") or read_line(root .. "/sys/hypervisor/type") then
    return "under a hypervisor", true
  end
  if flags then return "no hypervisor", false end
end

---@type { [1]: string, [2]: tare.NoiseCheck, [3]: string }[]
local SOURCES = {
  { "governor", governor, "hold the frequency steady: sudo cpupower frequency-set -g performance" },
  { "turbo", turbo, "as root, write 1 to intel_pstate/no_turbo or 0 to cpufreq/boost, in " .. CPU },
  { "load", load, "end other work, or wait for it; `top` shows what runs" },
  { "swap", swap, "free some memory, then: sudo swapoff -a" },
  { "battery", battery, "plug the machine in" },
  { "heat", heat, "let the machine cool, turn turbo off, or set `cooldown` in the recipe" },
  { "virtualisation", virtualisation, "use bare metal or dedicated cores; here, compare only within one run" },
}

--- A table of the sources of noise, and the remedy of each that is noisy.
---@param root string the folder that holds proc and sys; "" for this machine's
---@return string
function M.sources(root)
  local width, colour = system.terminal()
  local listed, remedies = tables.new { "source", "state", "found" }, {}
  for _, source in ipairs(SOURCES) do
    local name, check, remedy = source[1], source[2], source[3]
    local found, is_noisy = check(root)
    local state = not found and "unknown" or is_noisy and "noisy" or "ok"
    listed:add { name, { state, style = STYLES[state] }, found or "" }
    if state == "noisy" then remedies[#remedies + 1] = ("%s: %s\n"):format(name, remedy) end
  end
  return listed:text { width = width, colour = colour } .. (#remedies > 0 and "\n" or "") .. table.concat(remedies)
end

--- What the job's comparison with itself says of a minute.
---@param found tare.Comparison
---@param seconds number how long its pairs took
---@return string
function M.resolution(found, seconds)
  local half_width, factor = 100 * (found.high - found.low) / 2, math.sqrt(seconds / 60)
  local took = units.format(seconds, "s")
  return table.concat {
    ("The smallest difference this machine can resolve in a minute is about %.2f%%.\n"):format(half_width * factor),
    ("Measured: a job of %s against itself, %d pairs in %s, gave a 95%% interval of ±%.2f%%.\n"):format(
      units.format(found.control_median, found.unit),
      found.pairs,
      took,
      half_width
    ),
    ("Scaled to a minute: multiplied by √(%s / 60 s) = %.2f, which assumes steady noise.\n"):format(took, factor),
  }
end

---@param found tare.Comparison
---@param seconds number
---@return string
local function scaled_to_minute(found, seconds)
  local half_width = 100 * (found.high - found.low) / 2
  return ("about %.2f%% (%d pairs in %s gave ±%.2f%%)"):format(
    half_width * math.sqrt(seconds / 60),
    found.pairs,
    units.format(seconds, "s"),
    half_width
  )
end

--- A job's comparison with itself. A fixed number of pairs is one look, so its interval is a plain 95% one.
---@param workspace string
---@param method table the job, and the settings that it is measured with
---@param count integer
---@return tare.Result? result nil if the run did not pass
---@return integer exit_code
local function run_pairs(workspace, method, count)
  local class = { compare = { by = "method" }, methods = { first = method, second = method } }
  local recipe = { name = "doctor", trials = count, output = "discard", reporters = {}, benchmarks = { noise = class } }
  local result, exit_code = tare.run(recipe, { workspace = workspace })
  return exit_code == 0 and result or nil, exit_code
end

--- A few pairs warm up, and tell how many will fit.
---@param workspace string
---@param method table
---@param seconds number
---@return tare.Comparison? found
---@return number seconds_or_exit_code
local function fill_time(workspace, method, seconds)
  local result, exit_code = run_pairs(workspace, method, WARM_UP_PAIRS)
  if not result then return nil, exit_code end
  local first = result.comparisons[1]
  local count = math.floor(seconds / (first.control_median + first.treatment_median))
  local start = system.clock()
  result, exit_code = run_pairs(workspace, method, math.max(count, LEAST_PAIRS))
  if not result then return nil, exit_code end
  return result.comparisons[1], system.clock() - start
end

---@param workspace string
---@return string? resolution nil if the run did not pass
---@return integer exit_code
local function resolution_of_counts(workspace)
  local has_counter = system.counters().instructions
  if not has_counter and not process.run({ "valgrind", "--version" }).ok then
    return "nothing, since there is neither a counter of instructions nor valgrind", 0
  end
  local method =
    { run = COUNTED_JOB, measure = "instructions", compare = { metrics = "instructions", threshold = "0%" } }
  local start = system.clock()
  local result, exit_code = run_pairs(workspace, method, has_counter and 10 * LEAST_PAIRS or 1)
  if not result then return nil, exit_code end
  local found, seconds = result.comparisons[1], system.clock() - start
  if not (found and found.low) then return "unknown, since the job gave no count that repeats", 0 end
  local basis = result.cases[1].metrics.instructions.basis
  if has_counter then return ("%s, by the %s"):format(scaled_to_minute(found, seconds), basis), 0 end
  return ("%g%% (one pair in %s repeated exactly), by %s"):format(
    100 * found.threshold,
    units.format(seconds, "s"),
    basis
  ),
    0
end

---@param exit_code number
---@return integer
local function give_up(exit_code)
  system.message("tare: the measurement did not finish")
  return math.floor(exit_code)
end

---@param workspace string a temporary one, which the caller removes
---@param seconds number
---@return integer exit_code
function M.command(workspace, seconds)
  assert(system.write(M.sources("") .. "\n")) -- first, since measuring adds to the load and the heat
  local in_turn, took = fill_time(workspace, { run = SHORT_JOB }, seconds / 2)
  if not in_turn then return give_up(took) end
  assert(system.write(M.resolution(in_turn, took)))

  local in_duet, duet_took = fill_time(workspace, { run = LONG_JOB, compare = { duet = true } }, seconds / 2)
  if not in_duet then return give_up(duet_took) end
  local by_counts, exit_code = resolution_of_counts(workspace)
  if not by_counts then return give_up(exit_code) end
  assert(system.write(table.concat {
    "\nIn a minute, each method resolves:\n",
    ("  back to back  %s\n"):format(scaled_to_minute(in_turn, took)),
    ("  duet          %s\n"):format(scaled_to_minute(in_duet, duet_took)),
    ("  instructions  %s\n"):format(by_counts),
  }))
  return 0
end

return M
