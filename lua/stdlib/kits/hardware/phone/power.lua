--- A trial's power, from an outside meter's trace: a CSV whose first column is seconds and whose last is milliwatts.
local devices = require "tare.devices"
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local scan = require "tare.scan"
local system = require "tare.system"

local M = {}

local CLEAR_OF_NOISE = 6 -- standard errors, since the stretch was picked for standing out
local WINDOW_SECONDS, METER_START_SECONDS = 10, 60

--- A window slides over the trace. The work starts where its later half most exceeds its earlier half, and ends where
--- it falls most short of it.
---@param times number[]|tare.Series
---@param powers number[]|tare.Series
---@param window number seconds
---@return { power: number, baseline: number, seconds: number }
local function analyse(times, powers, window)
  local count, sums = #powers, { [0] = 0 }
  local half = count > 1 and math.ceil(window / 2 * (count - 1) / (times[count] - times[1])) or 0
  if not (half >= 1 and count > 2 * half) then options.refuse "the meter's trace is shorter than its window" end
  for i = 1, count do
    sums[i] = sums[i - 1] + powers[i]
  end
  local first, last, rise, fall = 0, 0, 0.0, 0.0
  for centre = half, count - half do
    local score = sums[centre + half] - 2 * sums[centre] + sums[centre - half]
    if score >= rise then
      first, rise = centre, score
    end
    if score < fall then
      last, fall = centre, score
    end
  end
  local baseline, squares = (sums[count] - sums[last]) / (count - last), 0
  for i = last + 1, count do
    squares = squares + (powers[i] - baseline) ^ 2
  end
  local above = last > first and (sums[last] - sums[first]) / (last - first) - baseline or 0
  local noise = math.sqrt(squares / (count - last) * (1 / (count - last) + 1 / math.max(last - first, 1)))
  if above <= CLEAR_OF_NOISE * noise then options.refuse "the meter's trace shows no clear rise and fall" end
  return { power = above, baseline = baseline, seconds = times[last] - times[first] }
end

--- Starts the meter, and lets it see the phone at rest. The function that it gives ends the measurement.
---@param given table<string, any> the option `power`
---@param device tare.Device
---@param trial tare.TrialInfo
---@param ctx tare.HardwareContext
---@return fun(): tare.Record[]
function M.begin(given, device, trial, ctx)
  local path, window, monsoon = trial.output_dir .. "/power.csv", given.window or WINDOW_SECONDS, given.monsoon
  local words = { table.unpack(given.meter or { "python3", system.placeholder "tare.phone.monsoon.py" }) }
  words[#words + 1] = path
  local env = { PHONE = device.serial }
  if monsoon then
    env.MONSOON, env.VOLTAGE, env.WITH_USB =
      (monsoon.serials or {})[device.serial], monsoon.voltage, monsoon.usb and 1 or nil
  end
  local meter = process.start(words, { env = env, cwd = ctx.directory })
  devices.await(
    { options = {} } --[[@as any]],
    function() return not (fs.kind(path) or meter:has_ended()) and "the meter is starting" or nil end,
    METER_START_SECONDS
  )
  if not fs.kind(path) then options.refuse("the meter did not start: " .. devices.complaint(meter:stop())) end
  process.sleep(window * 0.7)
  local start = system.clock()
  return function()
    local busy_seconds = system.clock() - start -- a window that is wider than the work cannot find its edges
    local has_died = meter:has_ended(window * 0.7)
    local done = meter:stop()
    if has_died and not done.ok then options.refuse("the meter failed: " .. devices.complaint(done)) end
    local rows =
      { [[^\s*(?<time>[\d.eE+-]+)\s*,(?:.*,)?\s*(?<power>[\d.eE+-]+)\s*$]], columns = { time = "", power = "" } }
    scan.lines(path, { rows })
    local found, iterations =
      analyse(rows.time, rows.power, math.min(window, busy_seconds)), tonumber((trial.vars or {}).iterations)
    return {
      { name = "power", value = found.power, unit = "mW", better = "lower" },
      { name = "baseline_power", value = found.baseline, unit = "mW" },
      { name = "latency", value = 1000 * found.seconds / math.max(iterations or 1, 1), unit = "ms", better = "lower" },
    }
  end
end

return M
