--- This machine's GPUs. A device is the cards that one trial gets.
local devices = require "tare.devices"
local gpus = require "tare.gpus"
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

---@return tare.Card[]
local function amd_cards()
  local done = process.run({ "rocm-smi", "--json", "--showproductname", "--showdriverversion" }, { timeout = 60 })
  local answer, cards = json.decode(done.stdout:match("{.*}") or ""), {}
  for key, about in pairs(type(answer) == "table" and answer or {}) do
    local index = math.tointeger(tonumber(key:match("^card(%d+)$") or ""))
    local model = index and (about["Card Series"] or about["Card series"] or about["Card SKU"])
    local driver = (answer.system or {})["Driver version"]
    if index then table.insert(cards, { index = index, model = model, sku = about["Card SKU"], driver = driver }) end
  end
  table.sort(cards, function(a, b) return a.index < b.index end)
  return cards
end

--- NVIDIA's or, without any, AMD's.
---@return tare.Card[] cards, string? why_none
function M.cards()
  local cards, problem = nvml.cards()
  if cards and cards[1] then return cards end
  return amd_cards(), (problem or "NVIDIA's driver sees no card") .. ", and rocm-smi names none"
end

--- Whether the variable by which a user or a scheduler hands out cards leaves this one, or a part of it, to tare.
---@param card tare.Card
---@return boolean
function M.is_visible(card)
  for _, gpu in ipairs((gpus.visible((M.cards())))) do
    if gpu.card.index == card.index then return true end
  end
  return false
end

---@param gpu tare.Gpu
---@param list any indexes and starts of UUIDs
---@return boolean
local function is_among(gpu, list)
  for _, name in ipairs(options.names(list)) do
    if gpus.is_named(gpu, name) then return true end
  end
  return false
end

--- Such as 1 for a card, and 1.0 for its first MIG instance.
---@param gpu tare.Gpu
---@return string
local function number_of(gpu)
  if gpu.instance then return ("%d.%d"):format(gpu.card.index, gpu.instance.index) end
  return tostring(gpu.card.index)
end

---@param gpu tare.Gpu
---@param given table<string, any>
---@return string?
local function objection(gpu, given)
  local own = gpu.instance or gpu.card
  if given.devices and not is_among(gpu, given.devices) then return "is not among `devices`" end
  if given.name and not assert(regex.compile(given.name)):match(own.model or "") then return "does not match `name`" end
  if (own.memory or 0) < units.parse(given.min_memory or 0, "B") then
    return own.memory and "has only " .. units.format(own.memory, "B") or "does not say how much memory it has"
  end
end

function M.check(given)
  if (given.count or 1) < 1 then options.refuse("`count` must be 1 or more", nil, "count") end
  local compiled, problem = regex.compile(given.name or ".")
  if not compiled then options.refuse(tostring(problem), nil, "name") end
end

--- What a run records of a device. A MIG instance has a model and a memory of its own, and the rest is its card's.
---@param members tare.Gpu[]
---@return table<string, any>
local function facts_of(members)
  local facts = {}
  for key, value in pairs(members[1].card) do
    facts[key] = value
  end
  local instance = members[1].instance
  if instance then
    facts.model, facts.memory = instance.model, instance.memory
  end
  facts.index, facts.uuid, facts.temperature, facts.instances = nil, nil, nil, nil
  facts.count = #members
  return facts
end

--- The device that these GPUs make together.
---@param members tare.Gpu[]
---@return tare.Device
local function device_of(members)
  local numbers, indexes, ids = {}, {}, {}
  for i, gpu in ipairs(members) do
    numbers[i], indexes[i] = number_of(gpu), gpu.card.index
    ids[i] = (gpu.instance or gpu.card).uuid or gpu.card.index
  end
  local list = table.concat(ids, ",")
  local device = { name = "gpu" .. table.concat(numbers, "+"), identity = "gpu " .. list, parts = ids }
  device.facts = facts_of(members)
  local is_nvidia = members[1].card.uuid ~= nil
  if is_nvidia then
    device.env = { CUDA_VISIBLE_DEVICES = list } -- By UUID, since CUDA may number the cards in another order.
    device.indexes, device.watched, device.instruments = indexes, gpus.watched(members), { "gpu" }
  else
    device.env = { ROCR_VISIBLE_DEVICES = list }
  end
  return device
end

--- The GPUs that trials may get, in the order of the variable that hands them out, and why each other one is left out.
---@param cards tare.Card[]
---@param given table<string, any>
---@return tare.Gpu[] fit, string[] reasons
local function choose(cards, given)
  local visible, fault = gpus.visible(cards)
  local fit, reasons, is_visible = {}, { fault }, {}
  for _, gpu in ipairs(visible) do
    is_visible[gpu.card] = true
    local reason = objection(gpu, given)
    if reason then
      table.insert(reasons, ("GPU %s (%s) %s"):format(number_of(gpu), (gpu.instance or gpu.card).model, reason))
    else
      table.insert(fit, gpu)
    end
  end
  for _, card in ipairs(cards) do
    if not is_visible[card] then
      table.insert(reasons, ("GPU %d (%s) is hidden from tare"):format(card.index, card.model))
    end
  end
  return fit, reasons
end

function M.find(given)
  local cards, why_none = M.cards()
  if not cards[1] then options.refuse("there is no GPU: " .. why_none) end
  local count = given.count or 1
  local fit, reasons = choose(cards, given)
  if #fit < count then
    table.insert(reasons, 1, ("%d GPU(s) are needed, and %d fit"):format(count, #fit))
    options.refuse(table.concat(reasons, "; "))
  end
  local found = {}
  for first = 1, #fit - count + 1, count do
    table.insert(found, device_of { table.unpack(fit, first, first + count - 1) })
  end
  return found
end

--- The temperatures of NVIDIA's cards by index. A card that gives none, or no longer answers, has no entry.
---@return table<integer, number>
local function temperatures()
  local by_index = {}
  for _, card in ipairs(assert(nvml.cards())) do
    by_index[card.index] = card.temperature
  end
  return by_index
end

function M.before_trial(device, _, ctx)
  local limit = ctx.options.max_temperature
  if not limit then return end
  if not device.indexes then
    return { warnings = { "`max_temperature` has no effect, since tare reads no temperature of AMD's cards" } }
  end
  local latest
  local heat = devices.await(ctx, function()
    latest = temperatures()
    for _, index in ipairs(device.indexes) do
      if latest[index] and latest[index] > limit then return ("GPU %d is above %s °C"):format(index, limit) end
    end
  end)
  local warnings = {}
  if heat then table.insert(warnings, "a trial began although " .. heat) end
  for _, index in ipairs(device.indexes) do
    if not latest[index] then
      table.insert(warnings, ("`max_temperature` has no effect on GPU %d, which gives no temperature"):format(index))
    end
  end
  return { warnings = warnings }
end

--- The readings come from the device's instruments. A kind that builds on this one may still call its hook.
---@return tare.TrialNotes
function M.after_trial() return { warnings = {}, metrics = {} } end

return M
