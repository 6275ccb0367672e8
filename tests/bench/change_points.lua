--- How often `changepoints` reports a step where there is none, how well it finds real ones, and how fast.
--- Usage: build/tare lua tests/bench/change_points.lua [SEED]
local changepoints = require("tare.stats").changepoints

local seed = tonumber((...)) or 1
local random = math.random

local function normal() return math.sqrt(-2 * math.log(1 - random())) * math.cos(2 * math.pi * random()) end

-- A kind of history gives the value at an index from the one before, in standard deviations of the noise.
local function student() return normal() / math.sqrt(normal() ^ 2 + normal() ^ 2 + normal() ^ 2) end
local function exponential() return -math.log(1 - random()) end
local function walk(_, previous) return previous + normal() end

local function modes(share, height)
  return function() return normal() + (random() < share and height or 0) end
end

local function correlated(correlation)
  return function(_, previous) return correlation * previous + math.sqrt(1 - correlation ^ 2) * normal() end
end

local function trend(curve)
  return function(time) return curve(time) + normal() end
end

local line = trend(function(time) return 5 * time end)

---@param steps table<integer, number> the size of the step at each index that has one
local function history(kind, count, steps)
  local values, noise, level = {}, normal(), 0
  for i = 1, count do
    noise, level = kind(i / count, noise), level + (steps[i] or 0)
    values[i] = math.exp(0.03 * (level + noise))
  end
  return values
end

-- Each figure starts from the seed, so that adding one leaves the others as they are.
local function mean(rounds, measure)
  math.randomseed(seed)
  local sum = 0
  for _ = 1, rounds do
    sum = sum + measure()
  end
  return sum / rounds
end

print("With any change reported, of 3,000 histories of 100 values and 300 of 1,000:")
for _, row in ipairs {
  { "Normal noise", normal },
  { "Student's t, 3 degrees of freedom", student },
  { "Exponential noise", exponential },
  { "Two modes: 20% of values 6 sd higher", modes(0.2, 6) },
  { "Two modes: 7% of values 10 sd higher", modes(0.07, 10) },
  { "AR(1), correlation 0.5", correlated(0.5) },
  { "AR(1), correlation 0.8", correlated(0.8) },
  { "Random walk", walk },
  { "Line rising 5 sd", line },
  { "Parabola rising 30 sd", trend(function(time) return 30 * time ^ 2 end) },
  {
    "S-curve rising 10 sd, 80% of it in the middle 35%",
    trend(function(time) return 10 / (1 + math.exp((0.5 - time) / 0.08)) end),
  },
  {
    "Sine wave, amplitude 4 sd, period 70% of the history",
    trend(function(time) return 4 * math.sin(2 * math.pi * time / 0.7) end),
  },
} do
  local function flagged(rounds, count)
    return mean(rounds, function() return #changepoints(history(row[2], count, {})) > 0 and 100 or 0 end)
  end
  print(("| %s | %.1f%% | %.1f%% |"):format(row[1], flagged(3000, 100), flagged(300, 1000)))
end

-- The start of the series counts as a change that is always found, and a report can match one change only.
local function f1(reports, steps)
  local hits, total = 1, 2 + #reports
  for place in pairs(steps) do
    total = total + 1
    for i, report in ipairs(reports) do
      if math.abs(report - place) <= 5 then
        hits = hits + 1
        table.remove(reports, i)
        break
      end
    end
  end
  return 2 * hits / total
end

local function four_steps(size)
  local steps = { [41] = size, [81] = -size, [121] = size, [161] = -size }
  return mean(1000, function() return f1(changepoints(history(normal, 200, steps)), steps) end)
end

local function scattered_steps(kind)
  return mean(500, function()
    local steps, place = {}, random(11, 101)
    while place <= 291 do
      steps[place] = (3 + 5 * random()) * (random(2) == 1 and 1 or -1)
      place = place + random(11, 100)
    end
    return f1(changepoints(history(kind, 300, steps)), steps)
  end)
end

print("\nMean F1:")
print(("Four steps of 2 sd / 5 sd: %.3f / %.3f"):format(four_steps(2), four_steps(5)))
print(("Steps of 3 to 8 sd, normal / t(3): %.3f / %.3f"):format(scattered_steps(normal), scattered_steps(student)))
print(("The same with AR(1) 0.8 / a line: %.3f / %.3f"):format(scattered_steps(correlated(0.8)), scattered_steps(line)))

print("\nCPU time for 1,000 values, mean of 200:")
for _, row in ipairs {
  { "Normal noise", normal, {} },
  { "Normal noise and a 10% step", normal, { [601] = math.log(1.1) / 0.03 } },
  { "AR(1), correlation 0.8", correlated(0.8), {} },
  { "Random walk", walk, {} },
} do
  local seconds = mean(200, function()
    local values = history(row[2], 1000, row[3])
    local started = os.clock()
    changepoints(values)
    return os.clock() - started
  end)
  print(("| %s | %.1f ms |"):format(row[1], 1000 * seconds))
end
