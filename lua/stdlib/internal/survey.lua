--- `tare devices`.
local hardware = require "tare.internal.hardware"
local json = require "tare.json"
local modules = require "tare.internal.modules"
local system = require "tare.system"
local tables = require "tare.table"
local units = require "tare.units"

local M = {}

local NEARBY = { "local", "gpu", "android" } -- these need no options to be found

---@param facts table<string, any>
---@return string
local function describe(facts)
  local parts = { facts.model or facts.cpu }
  parts[#parts + 1] = facts.memory and units.format(facts.memory, "B")
  parts[#parts + 1] = facts.os
  parts[#parts + 1] = facts.driver and "driver " .. facts.driver
  return table.concat(parts, ", ")
end

---@param rows table[]
---@param entry string
---@param name string the kind's
---@param given table<string, any>
local function add_entry(rows, entry, name, given)
  local kind = modules.find("hardware", name, "kind of hardware") --[[@as tare.HardwareKind]]
  local has_answered, found = pcall(kind.find, given)
  for _, device in
    ipairs(has_answered and found[1] and found or { { problem = has_answered and "none was found" or found } })
  do
    ---@type boolean, any
    local ok, said =
      not device.problem, device.problem or describe(name == "local" and system.machine() or device.facts or {})
    if ok and kind.survey then
      ok, said = pcall(kind.survey, device, given)
    end
    local row = { hardware = entry, kind = name, device = device.name or ok and entry or nil, is_reachable = ok }
    rows[#rows + 1], row.details = row, tostring(said)
  end
end

---@param entries table<string, table<string, any>> the recipe's hardware
---@param as_json boolean
function M.command(entries, as_json)
  local rows, has_kind = {}, {}
  for entry, given in pairs(entries) do
    local name = given.kind or entry
    has_kind[name], given.kind, given.spread = true, nil, nil
    hardware.check(entry, name, given)
    add_entry(rows, entry, name, given)
  end
  for _, name in ipairs(NEARBY) do
    if not has_kind[name] and modules.exists("hardware", name) then add_entry(rows, name, name, {}) end
  end
  local shown = tables.new { "hardware", "device", "state", "details" }
  for _, row in ipairs(rows) do
    local state = row.is_reachable and { "ready", style = "green" } or { "absent", style = "dim" }
    shown:add { row.hardware, row.device, state, row.details }
  end
  assert(system.write(as_json and json.encode(rows, 2) .. "\n" or shown:text { colour = select(2, system.terminal()) }))
end

return M
