--- The section of a run's page that has its causes and flame graphs.
local causes = require "tare.causes"
local stats = require "tare.stats"
local text = require "tare.text"
local units = require "tare.units"
local verdicts = require "tare.verdicts"

local M = {}

local MOST_FUNCTIONS = 10

--- A profile as flame.js takes it.
---@param profile tare.Profile
---@return table
local function graph_of(profile)
  local frames = {}
  for i, frame in ipairs(profile.flame) do
    frames[i] = { frame[1], text.printable(tostring(frame[2])), frame[3], units.format(frame[3], profile.unit) }
  end
  return { frames = frames, whole = stats.reduce(profile.values, "mean") }
end

--- The profiles that a comparison's causes come from. A child's are those of its parent, whose id begins its own.
---@param found tare.Comparison
---@param profiles tare.Profile[]
---@return integer? treatment, integer? control their positions
local function sides_of(found, profiles)
  local method, treatment = found.case:match "^[^%[]*", nil
  for i, profile in ipairs(profiles) do
    local stem, params = profile.case:match "^([^%[]*)%[?(.-)%]?$"
    local is_parent = method:sub(1, #stem + 1) == stem .. "/" and found.case:find(params, 1, true)
    local is_side = profile.side == found.treatment or (found.kind ~= "paired" and profile.variant == found.variant)
    if (profile.case == found.case or is_parent) and is_side and profile.device == found.device then treatment = i end
  end
  -- The control is the nearest before it, since the sides of a comparison stand together.
  for i = found.kind == "paired" and treatment or 0, 1, -1 do
    if profiles[i].side == found.control and profiles[i].device == found.device then return treatment, i end
  end
  return treatment
end

--- For each function that has changed: its name, its change as a share of the largest, whether that is sure, and words.
---@param found tare.Comparison
---@return table[]
local function changes_of(found)
  local largest, changes = 0, {}
  for _, cause in ipairs(found.causes) do
    if cause.unit == found.causes[1].unit then largest = math.max(largest, math.abs(cause.change)) end
  end
  for i, cause in ipairs(found.causes) do
    local is_firm = cause.sure or found.kind ~= "paired"
    changes[i] = {
      text.printable(cause.name),
      cause.change / largest,
      is_firm,
      causes.sentence(cause) .. (cause.sure and "" or ", not sure"),
    }
  end
  return changes
end

--- Adds the lines that stand under a verdict.
---@param page tare.HtmlPage
---@param lines string[]
function M.add_causes(page, lines)
  if lines[1] then page:add("<ul>" .. ("<li>%s</li>"):rep(#lines) .. "</ul>", table.unpack(lines)) end
end

---@param page tare.HtmlPage
---@param result tare.Result
---@param explanations table<tare.Comparison, string[]>
local function add_differences(page, result, explanations)
  for _, found in ipairs(result.comparisons) do
    if explanations[found][1] then
      page:add("<h3>%s: %s</h3>", found.verdict, verdicts.line(found, result.run))
      M.add_causes(page, explanations[found])
      local treatment, control = sides_of(found, result.profiles)
      if treatment then page:flame { graph = treatment, before = control, changes = changes_of(found) } end
    end
  end
end

---@param page tare.HtmlPage
---@param result tare.Result
---@param explanations table<tare.Comparison, string[]>
function M.add_section(page, result, explanations)
  local profiles = result.profiles or {}
  page:section("Profiles", #profiles, function()
    add_differences(page, result, explanations)
    for i, profile in ipairs(profiles) do
      page:graph(graph_of(profile))
      page:add("<h3>%s, by %s</h3>", causes.name(profile, result.run), profile.profiler)
      page:flame { graph = i }
      page:table(causes.table(profile, MOST_FUNCTIONS))
      if profile.folded then page:add('<p class="dim">Its folded stacks are in %s</p>', profile.folded) end
    end
  end)
end

return M
