---@meta tare.yaml
local M = {}

--- Reads one document, under the limits of a recipe. Tables are as `json.decode` makes them.
---@param text string
---@param name? string for messages
---@return any, string? message
function M.decode(text, name) end

return M
