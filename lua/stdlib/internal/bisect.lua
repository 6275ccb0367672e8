--- Finds the commit that changed a metric, by a paired run at each step.
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"
local tare = require "tare"
local text = require "tare.text"
local verdicts = require "tare.verdicts"

local M = {}

local EXIT_NOT_FOUND, EXIT_INPUT, EXIT_SIGNAL = 1, 2, 128
local OWN_FLAGS = { good = true, bad = true, metric = true, workspace = true }

---@class tare.Bisection
---@field recipe string
---@field patterns string[]
---@field flags table<string, string[]>
---@field followed? tare.Comparison between the two ends
local Bisection = {}
Bisection.__index = Bisection

---@param ... string
---@return string? what it printed, if it passed
function Bisection:git(...)
  local done = process.run({ "git", ... }, { cwd = fs.parent(self.recipe) })
  return done.ok and done.stdout:gsub("\n$", "") or nil
end

---@param name string
---@return string?
function Bisection:flag(name) return self.flags[name] and self.flags[name][#self.flags[name]] end

---@param name "good"|"bad"
---@return string
function Bisection:commit(name)
  local given = self:flag(name) or "HEAD"
  return self:git("rev-parse", "--verify", "--short=12", "--end-of-options", given .. "^{commit}")
    or options.refuse(("--%s: the recipe's folder is in no git repository that has %s"):format(name, given))
end

---@param line string
local function say(line) system.write(text.printable(line) .. "\n") end

--- The comparisons that may be followed, and an exit code if the search cannot go on.
---@param control string
---@param treatment string
---@return tare.Comparison[], integer?
function Bisection:measure(control, treatment)
  local given = { patterns = self.patterns, against = control, at = treatment, reporter = "table=/dev/null" }
  given.label = { bisect = treatment }
  for name, values in pairs(self.flags) do
    if not OWN_FLAGS[name] then given[name] = values end
  end
  given.wrap = self:flag "wrap" -- A list would be taken for the words themselves.
  local result, exit_code = tare.run(self.recipe, given)
  local kept, like = {}, self.followed
  for _, found in ipairs(result and result.comparisons or {}) do
    local is_like = not like or (found.case == like.case and found.device == like.device)
    if result and is_like and found.metric == (like and like.metric or self:flag "metric" or found.metric) then
      kept[#kept + 1] = found
      say(found.verdict .. ": " .. verdicts.line(found, result.run))
    end
  end
  return kept, (exit_code == EXIT_INPUT and not like or exit_code > EXIT_SIGNAL) and exit_code or nil
end

--- How far a ratio has gone from the good end to the bad one: 0 to 1.
---@param ratio? number
---@param found tare.Comparison
---@return number
function Bisection:share(ratio, found)
  local ends = self.followed --[[@as tare.Comparison]]
  if (ratio or 0) > 0 and (ends.ratio or 0) > 0 then return math.log(ratio or 1) / math.log(ends.ratio) end
  return (found.treatment_median - found.control_median) / (ends.treatment_median - ends.control_median)
end

--- Whether a commit has most of the change; nil if that cannot be told.
---@param found? tare.Comparison against the good end
---@return boolean?
function Bisection:has_change(found)
  if not found then return nil end
  if found.verdict ~= "inconclusive" then return self:share(found.ratio, found) >= 0.5 end
  if found.low and math.max(self:share(found.low, found), self:share(found.high, found)) < 0.5 then return false end
end

--- Narrows `commits`, of which the first is good and the last bad, to those two and the skipped ones between.
---@param commits string[]
---@return integer? exit_code of an interrupted search
---@return integer low, integer high
function Bisection:narrow(commits)
  local low, high, skipped = 1, #commits, {}
  while true do
    local best
    for i = low + 1, high - 1 do
      local is_nearer = not best or math.abs(2 * i - low - high) < math.abs(2 * best - low - high)
      best = not skipped[i] and is_nearer and i or best
    end
    if not best then return nil, low, high end
    local found, exit_code = self:measure(commits[1], commits[best])
    if exit_code then return exit_code, low, high end
    local has_change = self:has_change(found[1])
    if has_change == nil then
      skipped[best] = true
      say(commits[best] .. " is skipped: " .. (found[1] and "its verdict is not sure" or "it failed to build or run"))
    end
    low, high = has_change == false and best or low, has_change and best or high
  end
end

--- The largest sure change, a worse one before a better one.
---@param all tare.Comparison[]
---@return tare.Comparison?
local function clearest(all)
  local best, best_weight
  for _, found in ipairs(all) do
    local size = (found.ratio or 0) > 0 and math.abs(math.log(found.ratio)) or 1000
    local weight = ({ worse = 1000 + size, better = size })[found.verdict]
    if weight and weight > (best_weight or 0) then
      best, best_weight = found, weight
    end
  end
  return best
end

---@param recipe string
---@param patterns string[]
---@param flags table<string, string[]>
---@return integer exit_code
function M.run(recipe, patterns, flags)
  local self = setmetatable({ recipe = recipe, patterns = patterns, flags = flags }, Bisection)
  local good, bad = self:commit "good", self:commit "bad"
  if good == bad or not self:git("merge-base", "--is-ancestor", good, bad) then
    options.refuse(("the good commit, %s, must come before the bad one, %s"):format(good, bad))
  end
  local commits = { good }
  local listed =
    self:git("rev-list", "--reverse", "--first-parent", "--abbrev-commit", "--abbrev=12", good .. ".." .. bad)
  for commit in (listed or ""):gmatch("%x+") do
    commits[#commits + 1] = commit
  end
  local ends, exit_code = self:measure(good, bad)
  self.followed = clearest(ends)
  if exit_code then return exit_code end
  if not self.followed then
    say(
      #ends > 0 and "The two ends do not surely differ, so there is no commit to find."
        or "The two ends gave no comparison: one of them failed, or the metric is not among those compared."
    )
    return EXIT_NOT_FOUND
  end
  local interrupted, low, high = self:narrow(commits)
  local change = ("%s of %s"):format(self.followed.metric, self.followed.case)
  if high - low > 1 then
    say(("%s changed in one of the %d commits of %s..%s"):format(change, high - low, commits[low], commits[high]))
    return interrupted or EXIT_NOT_FOUND
  end
  say(("%s changed in %s %s"):format(change, commits[high], self:git("log", "-1", "--format=%s", commits[high])))
  return 0
end

return M
