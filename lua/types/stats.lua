---@meta tare.stats
--- Numbers that are not finite are left out.
local M = {}

---@param values number[]
---@return tare.Metric
function M.summary(values) end

---@param values number[]
---@param how string as a metric's `reduce`
---@return number?
function M.reduce(values, how) end

return M
