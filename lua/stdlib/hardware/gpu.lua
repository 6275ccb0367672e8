--- This machine's GPUs. A device is the cards that one trial gets.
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

--- Whether the variable by which a user or a scheduler hands out cards leaves this one to tare.
---@param card tare.Card
---@return boolean
function M.is_visible(card)
  local visible = os.getenv(card.uuid and "CUDA_VISIBLE_DEVICES" or "ROCR_VISIBLE_DEVICES")
  return not visible or is_among(card, visible)
end

---@param card tare.Card
---@param given table<string, any>
---@return string?
local function objection(card, given)
  if not M.is_visible(card) then return "is hidden from tare" end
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

--- The device that these cards make together.
---@param cards tare.Card[]
---@return tare.Device
local function device_of(cards)
  local indexes, ids = {}, {}
  for i, card in ipairs(cards) do
    indexes[i], ids[i] = card.index, card.uuid or card.index
  end
  local facts = cards[1] --[[@as table]]
  local list = table.concat(ids, ",")
  local device = { name = "gpu" .. table.concat(indexes, "+"), identity = "gpu " .. list, facts = facts, parts = ids }
  local is_nvidia = facts.uuid ~= nil
  if is_nvidia then
    device.env = { CUDA_VISIBLE_DEVICES = list } -- By UUID, since CUDA may number the cards in another order.
    device.indexes, device.instruments = indexes, { "gpu" }
  else
    device.env = { ROCR_VISIBLE_DEVICES = list }
  end
  facts.index, facts.uuid, facts.temperature, facts.count = nil, nil, nil, #cards
  return device
end

function M.find(given)
  local cards, why_none = M.cards()
  if not cards[1] then options.refuse("there is no GPU: " .. why_none) end
  local count, fit, reasons = given.count or 1, {}, {}
  for _, card in ipairs(cards) do
    local reason = objection(card, given)
    if reason then
      table.insert(reasons, ("GPU %d (%s) %s"):format(card.index, card.model, reason))
    else
      table.insert(fit, card)
    end
  end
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

function M.before_trial(device, _, ctx)
  local limit = ctx.options.max_temperature
  if not (limit and device.indexes) then return end
  local heat = devices.await(ctx, function()
    for _, card in ipairs(assert(nvml.cards())) do
      if is_among(card, device.indexes) and (card.temperature or 0) > limit then
        return ("GPU %d is above %s °C"):format(card.index, limit)
      end
    end
  end)
  if heat then return { warnings = { "a trial began although " .. heat } } end
end

--- The readings come from the device's instruments. A kind that builds on this one may still call its hook.
---@return tare.TrialNotes
function M.after_trial() return { warnings = {}, metrics = {} } end

return M
