--- Which GPUs a process may use, by the variable through which a user or a scheduler hands them out.
local M = {}

--- What CUDA counts as one GPU: a whole card, or a MIG instance of one.
---@class tare.Gpu
---@field card tare.Card
---@field instance? tare.MigInstance

---@param uuid? string
---@param start string
---@return boolean
local function starts_with(uuid, start) return (uuid or ""):sub(1, #start) == start end

--- Drivers before R470 call an instance MIG-GPU-…/GPU_INSTANCE/COMPUTE_INSTANCE, and CUDA still takes that form.
---@param gpu tare.Gpu
---@param name string
---@return boolean
local function is_instance_named(gpu, name)
  local instance = assert(gpu.instance)
  local card_uuid, gpu_instance, compute_instance = name:match("^MIG%-(GPU%-[^/]+)/(%d+)/(%d+)$")
  if not card_uuid then return starts_with(instance.uuid, name) end
  return starts_with(gpu.card.uuid, card_uuid)
    and instance.gpu_instance == tonumber(gpu_instance)
    and instance.compute_instance == tonumber(compute_instance)
end

--- Whether an index, or the start of a UUID, stands for the GPU. The name of a card also stands for its instances.
---@param gpu tare.Gpu
---@param name string
---@return boolean
function M.is_named(gpu, name)
  if name:find("^MIG%-") then return gpu.instance ~= nil and is_instance_named(gpu, name) end
  if name:find("^GPU%-") then return starts_with(gpu.card.uuid, name) end
  return name == tostring(gpu.card.index)
end

--- The one GPU that an entry of the variable stands for. CUDA ignores what follows the digits of an index.
---@param cards tare.Card[]
---@param entry string
---@return tare.Gpu?
local function find_entry(cards, entry)
  local index = entry:match("^%s*([+-]?%d+)")
  local name = index and tostring(tonumber(index)) or entry:match("^%s*(.-)%s*$")
  local matches = {}
  ---@param gpu tare.Gpu
  local function try(gpu)
    if M.is_named(gpu, name) then table.insert(matches, gpu) end
  end
  for _, card in ipairs(cards) do
    if name:find("^MIG%-") then
      for _, instance in ipairs(card.instances or {}) do
        try { card = card, instance = instance }
      end
    else
      try { card = card }
    end
  end
  if #matches == 1 then return matches[1] end
end

--- The GPUs that are left to tare, in the order in which a program would number them. An entry that stands for no GPU,
--- or for several, ends the list.
---@param cards tare.Card[] all of the machine's, which are of one maker
---@return tare.Gpu[] gpus, string? fault why the list has ended early
function M.visible(cards)
  local is_nvidia = cards[1] ~= nil and cards[1].uuid ~= nil
  local variable = is_nvidia and "CUDA_VISIBLE_DEVICES" or "ROCR_VISIBLE_DEVICES"
  local list, gpus, is_listed = os.getenv(variable), {}, {}
  if not list then
    for i, card in ipairs(cards) do
      gpus[i] = { card = card }
    end
    return gpus
  end
  for entry in (list .. ","):gmatch("(.-),") do
    local gpu = find_entry(cards, entry)
    if not gpu then return gpus, ('%s ends at "%s", which names no single GPU'):format(variable, entry) end
    if is_listed[gpu.instance or gpu.card] then
      -- CUDA then offers no GPU at all, while ROCm keeps those that came before.
      return is_nvidia and {} or gpus, ('%s has "%s" twice'):format(variable, entry)
    end
    is_listed[gpu.instance or gpu.card] = true
    table.insert(gpus, gpu)
  end
  return gpus
end

--- The GPUs as the function `watch` of `tare.nvml` takes them.
---@param gpus tare.Gpu[]
---@return (integer|string)[]
function M.watched(gpus)
  local names = {}
  for i, gpu in ipairs(gpus) do
    names[i] = gpu.instance and gpu.instance.uuid or gpu.card.index
  end
  return names
end

return M
