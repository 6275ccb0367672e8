---@meta tare.nvml
--- NVIDIA's GPUs. A figure that a card does not give is nil.
local M = {}

---@class tare.Card
---@field index integer
---@field uuid? string
---@field model? string
---@field driver? string
---@field memory? integer bytes
---@field max_clock? integer MHz
---@field max_memory_clock? integer
---@field temperature? number °C

---@class tare.GpuReadings
---@field memory? number peak bytes, less what others held at the start
---@field utilization? number mean percent
---@field energy? number joules
---@field clock? number mean MHz
---@field throttled string[] causes
---@field strangers integer[] the ids of processes that tare did not start

---@class tare.GpuWatch
local Watch = {}

---@return tare.GpuReadings
function Watch:finish() end

---@return tare.Card[]?, string?
function M.cards() end

--- Samples these cards every 50 ms, on a thread of its own.
---@param indexes integer[]
---@return tare.GpuWatch?, string?
function M.watch(indexes) end

return M
