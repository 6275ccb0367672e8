--- What parsers have in common.
local options = require "tare.options"
local scan = require "tare.scan"
local units = require "tare.units"

local M = {}

local NOUNS = { string = "text", number = "a number", table = "a list or an object" }

--- Whether the start of a file is JSON with all of these keys somewhere in it.
---@param head string
---@param ... string
---@return boolean
function M.has_keys(head, ...)
  for _, key in ipairs { ... } do
    -- The plain search is many times faster, and usually settles it.
    if not (head:find('"' .. key .. '"', 1, true) and head:find('"' .. key .. '"%s*:')) then return false end
  end
  return head:find("^%s*[{%[]") ~= nil or head:find('\n{%s*"') ~= nil
end

--- A member that the format requires.
---@param object any
---@param key string
---@param wanted "string"|"number"|"table"
---@param where? string such as "benchmark 3"
---@return any
function M.need(object, key, wanted, where)
  local value = type(object) == "table" and object[key] or nil
  if type(value) ~= wanted then
    options.refuse(('%s"%s" must be %s'):format(where and where .. ": " or "", key, NOUNS[wanted]))
  end
  return value
end

--- Text that must be a number and nothing else.
---@param text string
---@return number
function M.number(text)
  local value, rest = scan.number(text)
  if rest == "ambiguous" then options.refuse(('the comma in "%s" may mark thousands or decimals'):format(text)) end
  if rest then options.refuse(('"%s" is not a number'):format(text)) end
  return value --[[@as number]]
end

--- The direction that a unit implies: less time or size is better, and more of anything a second.
---@param unit? string
---@return "lower"|"higher"|nil
function M.direction(unit)
  local top, bottom = (unit or ""):match("^([^/]*)/?(.*)$")
  if units.convert(1, bottom, "s") then return "higher" end
  return (units.convert(1, top, "s") or units.convert(1, top, "B")) and "lower" or nil
end

--- A record whose direction follows from its unit.
---@param name string
---@param value? number|string
---@param unit? string
---@return tare.Record
function M.metric(name, value, unit) return { name = name, value = value, unit = unit, better = M.direction(unit) } end

--- The same for figures that a tool gives only as a summary: any of n, mean, median, min, max, stddev and pN.
---@param name string
---@param figures table<string, number?>
---@param unit? string
---@return tare.Record
function M.summary(name, figures, unit)
  return { name = name, summary = figures, unit = unit, better = M.direction(unit) }
end

--- Emits findings whose `extra.settings` describe them. The settings that differ among them become parameters.
---@param findings tare.Finding[]
---@param emit fun(finding: tare.Finding)
function M.emit_apart(findings, emit)
  local first, differs = findings[1] and findings[1].extra.settings, {}
  for _, finding in ipairs(findings) do
    for _, settings in ipairs { finding.extra.settings, first } do
      for key in pairs(settings) do
        differs[key] = differs[key] or finding.extra.settings[key] ~= first[key] or nil
      end
    end
  end
  for _, finding in ipairs(findings) do
    finding.params = finding.params or {}
    for key in pairs(differs) do
      finding.params[key] = finding.extra.settings[key]
    end
    emit(finding)
  end
end

return M
