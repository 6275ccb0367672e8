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
---@field instances? tare.MigInstance[] if MIG has split it

---@class tare.MigInstance
---@field index integer within its card
---@field uuid? string
---@field model? string
---@field memory? integer bytes
---@field gpu_instance? integer
---@field compute_instance? integer

---@class tare.GpuReadings
---@field seconds number how long the cards were watched
---@field memory? number peak bytes, less what others held at the start
---@field utilization? number mean percent
---@field energy? number joules
---@field clock? number mean MHz
---@field throttled string[] causes
---@field strangers integer[] the ids of processes that tare did not start

---@class tare.GpuWatch
local Watch = {}

--- Stops the sampling, and returns the readings.
---@return tare.GpuReadings
function Watch:finish() end

--- Lists the cards, with any MIG instances.
---@return tare.Card[]?, string?
function M.cards() end

--- Samples these cards every 50 ms, on a thread of its own.
---@param indexes (integer|string)[] a MIG instance goes by its UUID
---@return tare.GpuWatch?, string?
function M.watch(indexes) end

return M
