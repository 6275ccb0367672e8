---@meta tare.json
--- Reads and writes JSON. Integers past 2^53 are written as strings.
local M = {}

--- Null, where nil cannot stand: in a list, or as a whole document.
---@type lightuserdata
M.null = nil

--- An object's null members are nil. It remembers them and its order, for `pairs` and for `encode`.
---@param text string
---@return any, string? message
function M.decode(text) end

--- An empty table is a list unless `object` or `decode` made it. NaN and infinities become null.
---@param value any
---@param indent? integer spaces for each level; without it, one line
---@return string
function M.encode(value, indent) end

--- Marks a table as an object. `keys` come first, in order, and are null where the table lacks them.
---@generic T: table
---@param members? T
---@param keys? string[]
---@return T
function M.object(members, keys) end

--- An object's keys in their order, with those of its null members, which `pairs` passes over.
---@param object table
---@return string[]
function M.keys(object) end

return M
