--- What the exports to other tools' dashboards share. A dashboard joins runs by name and has one unit for a line, so
--- neither may depend on what else a run holds.
local options = require "tare.options"
local system = require "tare.system"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

--- Whether a case's figures may be published. One that failed as `expect: fail` said is `ok`, but has a message.
---@param case tare.Case
---@return boolean
function M.has_passed(case) return case.status == "ok" and not case.message end

--- A function that gives each name once, and numbers its repeats.
---@param fold? fun(name: string): string names with the same fold count as equal
---@return fun(name: string): string
function M.namer(fold)
  local taken = {}
  return function(name)
    local unique, count = name, 1
    while taken[fold and fold(unique) or unique] do
      count = count + 1
      unique = ("%s_%d"):format(name, count)
    end
    taken[fold and fold(unique) or unique] = true
    return unique
  end
end

--- The names in a `metrics` option, or else all of the run's.
---@param result tare.Result
---@param given? string|string[] a list, or names joined by commas
---@return table<string, true>
function M.wanted(result, given)
  local known, wanted = {}, {}
  for _, case in ipairs(result.cases) do
    for name in pairs(case.metrics) do
      known[name] = true
    end
  end
  if not given then return known end
  for _, name in ipairs(options.names(given)) do
    wanted[name] = true
    if next(known) and not known[name] then
      system.message(
        ('tare: warning: no case has the metric "%s"; %s'):format(name, text.suggest(name, options.keys(known)))
      )
    end
  end
  return wanted
end

--- The one unit in which all that measure the same thing are exported.
---@param unit? string
---@return string?
function M.steady_unit(unit)
  if not unit then return nil end
  local function base(part, ...)
    for _, candidate in ipairs { ... } do
      if units.convert(1, part, candidate) then return candidate end
    end
    return part
  end
  local top, slash, bottom = unit:match("^([^/]*)(/?)(.*)$")
  return base(top, "ns", "B", "J", "W") .. slash .. base(bottom, "s", "B", "J", "W")
end

---@class tare.Figure
---@field name string the metric's
---@field metric tare.Metric
---@field value number its median, or else another tool's mean, in the metric's unit

---@class tare.ExportedCase
---@field name string unique
---@field case tare.Case
---@field variant? string
---@field figures tare.Figure[] none unless it passed

--- As in a history, the working tree of `--against` continues the plain runs, and the revision is left out.
---@param result tare.Result
---@param metrics? string|string[]
---@return tare.ExportedCase[]
function M.cases(result, metrics)
  local exported, unique, wanted = {}, M.namer(), M.wanted(result, metrics)
  local is_against = #result.run.variants == 2 and result.run.variants[2] == "working tree"
  for _, case in ipairs(result.cases) do
    if not is_against or case.variant == "working tree" then
      local variant, figures = not is_against and case.variant or nil, {}
      for name, metric in pairs(M.has_passed(case) and case.metrics or {}) do
        local value = wanted[name] and (metric.median or metric.mean)
        if value and value - value == 0 then table.insert(figures, { name = name, metric = metric, value = value }) end
      end
      local place = (variant and " (" .. variant .. ")" or "")
        .. ((case.device or "local") ~= "local" and " on " .. case.device or "")
      exported[#exported + 1] =
        { name = unique(text.printable(case.id .. place)), case = case, variant = variant, figures = figures }
    end
  end
  return exported
end

return M
