---@meta tare.stats
--- Statistics of a list of numbers. Numbers that are not finite are left out.
local M = {}

--- The statistics that a result has for a metric.
---@param values number[]
---@return tare.Metric
function M.summary(values) end

--- One statistic of the values.
---@param values number[]
---@param how string as a metric's `reduce`
---@return number?
function M.reduce(values, how) end

--- Where a history steps to a new level. Reads the last 1,000 finite numbers and needs 10.
---@param values number[] oldest first
---@return integer[] starts the index in `values` at which each new level starts
function M.changepoints(values) end

return M
