---@meta tare.csv
--- Rows of cells, for a `for` loop, each with the number of its first line. Cells lose the spaces around them.
local M = {}

--- The rows of a file.
---@param file tare.File
---@param separator? string
---@param skipped_lines? integer
---@return fun(): string[]?, integer
function M.rows(file, separator, skipped_lines) end

--- The rows of a text.
---@param text string
---@param separator? string
---@return fun(): string[]?, integer
function M.rows_of(text, separator) end

return M
