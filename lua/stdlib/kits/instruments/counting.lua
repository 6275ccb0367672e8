--- What the instruments that count share.
local system = require "tare.system"

local M = {}

local own_cpu ---@type string?

--- Such as "counter on AMD EPYC 7B13". Counts of unlike bases are never compared, and never share a line of history.
---@param tool string
---@param device tare.Device
---@return string
function M.basis(tool, device)
  local facts = device.facts or {}
  own_cpu = own_cpu or system.machine().cpu
  local cpu = facts.cpu or facts.model or not device.directory and own_cpu
  return cpu and ("%s on %s"):format(tool, cpu) or tool
end

--- A count that could not be read gets a warning, and is never taken for 0.
---@param notes tare.TrialNotes with both its lists
---@param name string
---@param count? number
---@param basis? string
function M.add_reading(notes, name, count, basis)
  if count then
    table.insert(notes.metrics, { name = name, value = count, better = "lower", basis = basis })
  else
    table.insert(notes.warnings, ("the counter of %s missed part of a trial, which so has no count"):format(name))
  end
end

return M
