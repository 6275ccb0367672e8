--- This machine's GPUs. A device is one trial's share of them.
local devices = require "tare.devices"
local json = require "tare.json"
local nvml = require "tare.nvml"
local options = require "tare.options"
local process = require "tare.process"
local regex = require "tare.regex"
local this_machine = require "tare.hardware.local"
local units = require "tare.units"

---@class tare.GpuKind: tare.HardwareKind
local M = {
  options = {
    count = "integer",
    devices = "integer|string|table",
    name = "string",
    min_memory = devices.quantity "B",
    max_temperature = "number",
    max_wait = devices.quantity "s",
    cpus = devices.check_cpus,
  },
  probe = this_machine.probe,
}

local READINGS = {
  { "memory", unit = "B", better = "lower" },
  { "utilization", unit = "%" },
  { "energy", unit = "J", better = "lower" },
  { "clock", unit = "MHz" },
}

local watch ---@type tare.GpuWatch?

---@return tare.Card[]
local function amd_cards()
  local done = process.run({ "rocm-smi", "--json", "--showproductname", "--showdriverversion" }, { timeout = 60 })
  local answer, cards = json.decode(done.stdout:match("{.*}") or ""), {}
  for key, about in pairs(type(answer) == "table" and answer or {}) do
    local index = math.tointeger(tonumber(key:match("^card(%d+)$") or ""))
    local model = index and (about["Card Series"] or about["Card series"] or about["Card SKU"])
    local driver = (answer.system or {})["Driver version"]
    cards[#cards + 1] = index and { index = index, model = model, sku = about["Card SKU"], driver = driver } or nil
  end
  return cards
end

--- NVIDIA's or, without any, AMD's.
---@return tare.Card[] cards, string? why_none
function M.cards()
  local cards, problem = nvml.cards()
  if cards and cards[1] then return cards end
  return amd_cards(), (problem or "NVIDIA's driver sees no card") .. ", and rocm-smi names none"
end

--- Whether a list of indexes and starts of UUIDs has the card.
---@param card tare.Card
---@param list any
---@return boolean
local function is_among(card, list)
  for _, name in ipairs(options.names(list)) do
    if name == tostring(card.index) or name:find("^GPU%-") and (card.uuid or ""):sub(1, #name) == name then
      return true
    end
  end
  return false
end

---@param card tare.Card
---@param given table<string, any>
---@return string?
local function objection(card, given)
  local visible = os.getenv(card.uuid and "CUDA_VISIBLE_DEVICES" or "ROCR_VISIBLE_DEVICES")
  if visible and not is_among(card, visible) then return "is hidden from tare" end
  if given.devices and not is_among(card, given.devices) then return "is not among `devices`" end
  if given.name and not assert(regex.compile(given.name)):match(card.model or "") then
    return "does not match `name`"
  end
  if (card.memory or 0) < units.parse(given.min_memory or 0, "B") then
    return card.memory and "has only " .. units.format(card.memory, "B") or "does not say how much memory it has"
  end
end

function M.check(given)
  if (given.count or 1) < 1 then options.refuse("`count` must be 1 or more", nil, "count") end
  local compiled, problem = regex.compile(given.name or ".")
  if not compiled then options.refuse(tostring(problem), nil, "name") end
end

function M.find(given)
  local cards, why_none = M.cards()
  local count, fit, reasons, found = given.count or 1, {}, {}, {}
  if not cards[1] then options.refuse("there is no GPU: " .. why_none) end
  for _, card in ipairs(cards) do
    local reason = objection(card, given)
    table.insert(
      reason and reasons or fit,
      reason and ("GPU %d (%s) %s"):format(card.index, card.model, reason) or card
    )
  end
  if #fit < count then
    options.refuse(
      table.concat({ ("%d GPU(s) are needed, and %d fit"):format(count, #fit), table.unpack(reasons) }, "; ")
    )
  end
  for first = 1, #fit - count + 1, count do
    local indexes, ids, facts = {}, {}, fit[first]
    for i = 1, count do
      indexes[i], ids[i] = fit[first + i - 1].index, fit[first + i - 1].uuid or fit[first + i - 1].index
    end
    local list, is_nvidia = table.concat(ids, ","), facts.uuid ~= nil
    facts.index, facts.uuid, facts.temperature, facts.count = nil, nil, nil, count
    found[#found + 1] = {
      name = "gpu" .. table.concat(indexes, "+"),
      identity = "gpu " .. list,
      facts = facts,
      parts = ids,
      indexes = is_nvidia and indexes or nil,
      env = { [is_nvidia and "CUDA_VISIBLE_DEVICES" or "ROCR_VISIBLE_DEVICES"] = list }, -- CUDA's own order may differ
    }
  end
  return found
end

function M.before_trial(device, _, ctx)
  if not device.indexes then return end
  local heat = ctx.options.max_temperature
    and devices.await(ctx, function()
      for _, card in ipairs(assert(nvml.cards())) do
        if is_among(card, device.indexes) and (card.temperature or 0) > ctx.options.max_temperature then
          return ("GPU %d is above %s °C"):format(card.index, ctx.options.max_temperature)
        end
      end
    end)
  watch = assert(nvml.watch(device.indexes))
  return { warnings = { heat and "a trial began although " .. heat } }
end

function M.after_trial()
  local seen, notes = watch and watch:finish(), { metrics = {}, warnings = {} }
  watch = nil
  if not seen then return end
  for _, reading in ipairs(READINGS) do
    local record =
      { name = "gpu_" .. reading[1], value = seen[reading[1]], unit = reading.unit, better = reading.better }
    notes.metrics[#notes.metrics + 1] = record.value and record or nil
  end
  notes.warnings[1] = seen.throttled[1] and "the GPU was throttled by " .. table.concat(seen.throttled, " and ")
  notes.warnings[#notes.warnings + 1] = seen.strangers[1]
    and ("another process used the GPU (id %s)"):format(table.concat(seen.strangers, ", "))
  return notes
end

return M
