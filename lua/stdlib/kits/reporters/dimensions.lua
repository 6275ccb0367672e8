--- What tells a run's cases apart: their fields and their parameters. Pivots and sweeps lay cases out along these.
local options = require "tare.options"
local overview = require "tare.overview"
local text = require "tare.text"

local M = {}

--- The dimensions that every case has beside its parameters.
M.FIELDS = { "class", "parent", "method", "variant", "device" }

--- A case, with its value in each dimension.
---@class tare.PlacedCase
---@field case tare.Case
---@field place table<string, string> a child has its parent's parameters too
---@field has_failed_check boolean and nothing else is wrong with it

--- Whether a list holds a name.
---@param names string[]
---@param wanted string
---@return boolean
function M.has(names, wanted)
  for _, name in ipairs(names) do
    if name == wanted then return true end
  end
  return false
end

---@param case tare.Case
---@return string depth, string class
local function level(case)
  local depth = case.parent and "child" or case.search and "search" or "own"
  return depth, depth .. " " .. (case.class or "")
end

--- A class that measures other things is left out. One that measured nothing may have failed to measure this.
---@param cases tare.Case[]
---@param metric string
---@return fun(case: tare.Case): boolean
local function takes_part(cases, metric)
  local has_metric, has_any = {}, {}
  for _, case in ipairs(cases) do
    local depth, class = level(case)
    has_any[class] = has_any[class] or next(case.metrics) ~= nil
    if case.metrics[metric] then
      has_metric[depth], has_metric[class] = true, true
    end
  end
  return function(case)
    local depth, class = level(case)
    return has_metric[class] or has_metric[depth] and not has_any[class]
  end
end

--- The cases that have a metric or should have had it, and the names of all their dimensions.
---@param cases tare.Case[]
---@param metric string
---@param where? table<string, any> only the cases that have these parameters or fields
---@return tare.PlacedCase[], string[]
function M.locate(cases, metric, where)
  local placed, names, is_known = {}, { table.unpack(M.FIELDS) }, {}
  for _, name in ipairs(M.FIELDS) do
    is_known[name] = true
  end
  local is_included, parent = takes_part(cases, metric), nil
  for _, case in ipairs(cases) do
    parent = case.parent and parent or case
    if is_included(case) then
      local place = { class = case.class, method = case.method, variant = case.variant, device = case.device }
      place.parent = case.parent and parent.method
      for _, params in ipairs { parent.params, case.params } do
        for name, value in pairs(params) do
          if not is_known[name] then table.insert(names, name) end
          place[name], is_known[name] = value, true
        end
      end
      local is_wanted = true
      for name, value in pairs(where or {}) do
        is_wanted = is_wanted and place[name] == tostring(value)
      end
      if is_wanted then
        table.insert(placed, { case = case, place = place, has_failed_check = overview.has_failed_check(case, parent) })
      end
    end
  end
  return placed, names
end

--- A place's value in each of these dimensions.
---@param place table<string, string>
---@param names string[]
---@return string[]
function M.values(place, names)
  local values = {}
  for i, name in ipairs(names) do
    values[i] = place[name] or ""
  end
  return values
end

--- Such as "eager, batch=8". A field's value speaks for itself.
---@param place table<string, string>
---@param names string[]
---@return string
function M.label(place, names)
  local parts = {}
  for _, name in ipairs(names) do
    if place[name] then table.insert(parts, M.has(M.FIELDS, name) and place[name] or name .. "=" .. place[name]) end
  end
  return table.concat(parts, ", ")
end

--- The dimensions that are not `taken`, and those of them that vary.
---@param names string[]
---@param taken string[]
---@param placed tare.PlacedCase[]
---@return string[] others, string[] varying
function M.beside(names, taken, placed)
  local others, varying = {}, {}
  for _, name in ipairs(names) do
    if not M.has(taken, name) then table.insert(others, name) end
  end
  for _, name in ipairs(others) do
    for _, item in ipairs(placed) do
      if item.place[name] ~= placed[1].place[name] then
        table.insert(varying, name)
        break
      end
    end
  end
  return others, varying
end

--- The names of all the metrics that some case has.
---@param cases tare.Case[]
---@return string[]
function M.metrics(cases)
  local names, is_known = {}, {}
  for _, case in ipairs(cases) do
    for name in pairs(case.metrics) do
      if not is_known[name] then table.insert(names, name) end
      is_known[name] = true
    end
  end
  return names
end

--- Refuses the first of `names` that is not known.
---@param names string[]
---@param known string[]
---@param what string such as "parameter"
---@param owner string such as "pivot"
---@param key? string the option that has the names
function M.require_known(names, known, what, owner, key)
  for _, name in ipairs(names) do
    if not M.has(known, name) then
      options.refuse(
        ('no case has the %s "%s" that the %s names'):format(what, name, owner),
        text.suggest(name, known),
        key
      )
    end
  end
end

return M
