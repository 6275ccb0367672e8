--- Finds the commit that changed a metric, by a paired run at each step.
local causes = require "tare.causes"
local fs = require "tare.fs"
local options = require "tare.options"
local overview = require "tare.overview"
local process = require "tare.process"
local system = require "tare.system"
local tare = require "tare"
local text = require "tare.text"
local verdicts = require "tare.verdicts"

local M = {}

local EXIT_NOT_FOUND, EXIT_INPUT, EXIT_SIGNAL = 1, 2, 128
local OWN_FLAGS =
  { good = true, bad = true, metric = true, workspace = true, ["first-parent"] = true, profile = true, profiler = true }

---@class tare.Bisection
---@field recipe string
---@field patterns string[]
---@field flags table<string, string[]>
---@field followed? tare.Comparison between the two ends
---@field exit_code? integer of a step after which the search cannot go on
local Bisection = {}
Bisection.__index = Bisection

---@param ... string
---@return string? what it printed, if it passed
function Bisection:git(...)
  local done = process.run({ "git", ... }, { cwd = fs.parent(self.recipe) })
  return done.ok and done.stdout:gsub("\n$", "") or nil
end

--- The commits that a git command prints, in their short form.
---@param ... string
---@return string[]
function Bisection:commits(...)
  local commits = {}
  for commit in (self:git(...) or ""):gmatch("%x+") do
    table.insert(commits, commit:sub(1, 12))
  end
  return commits
end

---@param name string
---@return string?
function Bisection:flag(name) return self.flags[name] and self.flags[name][#self.flags[name]] end

---@param name "good"|"bad"
---@return string
function Bisection:commit(name)
  local given = self:flag(name) or "HEAD"
  return self:commits("rev-parse", "--verify", "--end-of-options", given .. "^{commit}")[1]
    or options.refuse(("--%s: the recipe's folder is in no git repository that has %s"):format(name, given))
end

---@param form string
---@param ... any
local function say(form, ...) system.write(text.printable(form:format(...)) .. "\n") end

---@param found tare.Comparison
---@return boolean
function Bisection:may_follow(found)
  local like = self.followed
  if like then return found.case == like.case and found.device == like.device and found.metric == like.metric end
  local named = self:flag "metric"
  if found.metric == "duet_time" and (named == "wall_time" or named == "method_time") then return true end
  if named then return found.metric == named end
  -- A good commit has no such comparison, and so could not be told from one that is skipped.
  return found.metric ~= verdicts.FAILED_ATTEMPTS
end

--- Runs two commits in pairs, and gives the comparisons that may be followed.
---@param control string
---@param treatment string
---@param given? table<string, any> further options of the run
---@return tare.Comparison[]
function Bisection:measure(control, treatment, given)
  given = given or {}
  given.patterns, given.against, given.at, given.reporter = self.patterns, control, treatment, "table=/dev/null"
  given.label = { bisect = treatment }
  for name, values in pairs(self.flags) do
    if not OWN_FLAGS[name] then given[name] = values end
  end
  given.duet = self.flags.duet ~= nil or nil
  given.wrap = self:flag "wrap" -- A list would be taken for the words themselves.
  if self:flag "metric" ~= verdicts.FAILED_ATTEMPTS then given.metric = self:flag "metric" end
  local result, exit_code = tare.run(self.recipe, given)
  if exit_code > EXIT_SIGNAL or (exit_code == EXIT_INPUT and not self.followed) then self.exit_code = exit_code end
  if not result then return {} end
  local kept = {}
  for _, found in ipairs(result.comparisons) do
    if self:may_follow(found) then
      table.insert(kept, found)
      say("%s: %s", found.verdict, verdicts.line(found, result.run))
      for _, line in ipairs(causes.lines(found)) do
        say("  %s", line)
      end
    end
  end
  for _, warning in ipairs(given.profile and overview.warnings(result) or {}) do
    say("warning: %s", warning)
  end
  return kept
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

--- A commit is bad if it has most of the change.
---@param control string
---@param commit string
---@return "good"|"bad"|"skipped", string? why_skipped
function Bisection:judge(control, commit)
  local found = self:measure(control, commit)[1]
  if not found then return "skipped", "it failed to build or run" end
  if found.verdict ~= "inconclusive" then return self:share(found.ratio, found) >= 0.5 and "bad" or "good" end
  if found.low and math.max(self:share(found.low, found), self:share(found.high, found)) < 0.5 then return "good" end
  return "skipped", "its verdict is not sure"
end

--- `good`, and then the first parents of `bad` that descend from it, the oldest first.
---@param good string
---@param bad string
---@return string[]
function Bisection:line_between(good, bad)
  local descends, line = {}, { good }
  for _, commit in ipairs(self:commits("rev-list", "--ancestry-path", good .. ".." .. bad)) do
    descends[commit] = true
  end
  for _, commit in ipairs(self:commits("rev-list", "--reverse", "--first-parent", good .. ".." .. bad)) do
    if descends[commit] then table.insert(line, commit) end
  end
  return line
end

--- Of the positions between two that are not skipped, the one nearest to the middle; and how many there are.
---@param low integer
---@param high integer
---@param is_skipped table<integer, boolean>
---@return integer?, integer
local function middle_of(low, high, is_skipped)
  local best, count = nil, 0
  for i = low + 1, high - 1 do
    if not is_skipped[i] then
      count = count + 1
      if not best or math.abs(2 * i - low - high) < math.abs(2 * best - low - high) then best = i end
    end
  end
  return best, count
end

--- Narrows a line of commits to its last good and its first bad one, with only skipped ones between them.
---@param line string[]
---@return string last_good, string first_bad, integer suspects
function Bisection:narrow(line)
  local low, high, is_skipped = 1, #line, {}
  local position = middle_of(low, high, is_skipped)
  while position do
    local commit = line[position]
    local word, why = self:judge(line[1], commit)
    if self.exit_code then break end
    if word == "good" then low = position end
    if word == "bad" then high = position end
    if word == "skipped" then is_skipped[position] = true end
    local left
    position, left = middle_of(low, high, is_skipped)
    say(
      "%s is %s%s; %d commit%s to try",
      commit,
      word,
      why and ": " .. why or "",
      left,
      left == 1 and " remains" or "s remain"
    )
  end
  return line[low], line[high], high - low
end

--- The branch of a merge that brought the change with it, as its base and its tip. Nil if the merge itself made it.
--- A branch is held against its own base, since it lacks what the other parent has gained meanwhile.
---@param last_good string
---@param merge string
---@return string?, string?
function Bisection:guilty_branch(last_good, merge)
  for _, parent in ipairs(self:commits("rev-parse", merge .. "^@")) do
    local base = self:commits("merge-base", last_good, parent)[1]
    if base and base ~= parent and not self.exit_code then
      say("%s is a merge; trying its branch %s..%s", merge, base, parent)
      local word, why = self:judge(base, parent)
      say("%s is %s%s", parent, word, why and ": " .. why or "")
      if word == "bad" then return base, parent end
    end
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

--- The commit that the search starts from. As in git, that is where the good one's line has left the bad one's.
---@param bad string
---@return string
function Bisection:start(bad)
  local good = self:commit "good"
  local base = self:commits("merge-base", good, bad)[1]
  if not base then options.refuse(("the good commit, %s, shares no history with the bad one, %s"):format(good, bad)) end
  if base == bad then options.refuse(("the good commit, %s, must come before the bad one, %s"):format(good, bad)) end
  if base ~= good then say("%s is on another branch, so the search starts from the merge base, %s", good, base) end
  return base
end

---@return boolean
function Bisection:profiles() return self.flags.profile ~= nil or self.flags.profiler ~= nil end

--- Profiles the commit against the one before it, and gives the end of the last line.
---@param last_good string
---@param first_bad string
---@return string
function Bisection:name_function(last_good, first_bad)
  if not self:profiles() then return "" end
  local found = self:measure(last_good, first_bad, { profile = true, profiler = self:flag "profiler" })[1]
  if not (found and found.causes) then return "; it could not be profiled" end
  -- A function that was replaced may have the largest change of all, but in the other direction.
  local is_slower = (found.treatment_median > found.control_median) == (found.better ~= "higher")
  for _, cause in ipairs(found.causes) do
    if cause.sure and (cause.change > 0) == is_slower then
      return "; the function is " .. causes.short_name(cause.name)
    end
  end
  return "; no function surely changed"
end

---@param good string
---@param bad string
---@return integer exit_code
function Bisection:search(good, bad)
  local followed = self.followed --[[@as tare.Comparison]]
  local change = ("%s of %s"):format(followed.metric, followed.case)
  local last_good, first_bad, suspects = self:narrow(self:line_between(good, bad))
  if suspects > 1 then
    say("%s changed in one of the %d commits of %s..%s", change, suspects, last_good, first_bad)
    return self.exit_code or EXIT_NOT_FOUND
  end
  if not self:flag "first-parent" then
    local base, tip = self:guilty_branch(last_good, first_bad)
    if base and tip then return self:search(base, tip) end
  end
  local ending = self:name_function(last_good, first_bad)
  say("%s changed in %s %s%s", change, first_bad, self:git("log", "-1", "--format=%s", first_bad), ending)
  return self.exit_code or 0
end

---@param recipe string
---@param patterns string[]
---@param flags table<string, string[]>
---@return integer exit_code
function M.run(recipe, patterns, flags)
  local self = setmetatable({ recipe = recipe, patterns = patterns, flags = flags }, Bisection)
  local bad = self:commit "bad"
  local good = self:start(bad)
  -- The ends are profiled too, so that a profiler that is missing is refused before the search.
  local ends = self:measure(good, bad, { profile = self:profiles() or nil, profiler = self:flag "profiler" })
  if self.exit_code then return self.exit_code end
  self.followed = clearest(ends)
  if self.followed then return self:search(good, bad) end
  if ends[1] then
    say "The two ends do not surely differ, so there is no commit to find."
  else
    say "The two ends gave no comparison: one of them failed or lacks the benchmark, or the metric is not compared."
  end
  return EXIT_NOT_FOUND
end

return M
