---@meta tare.store
--- Stored runs. The workspace defaults to that of the running command.
local M = {}

--- The result of a stored run.
---@param run? string as for `tare report`
---@param workspace? string
---@return tare.Result?, string?
function M.result(run, workspace) end

--- The newest first.
---@param limit? integer
---@param workspace? string
---@return tare.Run[]?, string?
function M.runs(limit, workspace) end

return M
