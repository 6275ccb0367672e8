---@meta tare.internal.commands
--- The commands behind the `tare` module.
local M = {}

---@param name "run"|"import"|"report"|"compare"
---@param words string[]
---@param flags table<string, any> by their long names; a list repeats its flag, and a pair is a map with one member
---@param recipe? table stands in for a recipe's file
---@param wants_result boolean
---@return integer exit_code, tare.Result? result
function M.call(name, words, flags, recipe, wants_result) end

return M
