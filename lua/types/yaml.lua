---@meta tare.yaml
--- Reads and writes YAML. Text such as "3.10" or "no" is written in quotes, so that it reads back as text.
local M = {}

--- Reads one document, under the limits of a recipe. Tables are as `json.decode` makes them.
---@param text string
---@param name? string for messages
---@return any, string? message
function M.decode(text, name) end

--- Writes one document that `decode` reads back as the same data. It takes what `json.encode` takes, and orders keys
--- in the same way. A list or a map below the top stays on one line if it fits.
---@param value any
---@return string
function M.encode(value) end

return M
