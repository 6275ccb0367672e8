---@meta tare.text
local M = {}

--- The columns that UTF-8 text takes on a terminal.
---@param text string
---@return integer
function M.width(text) end

--- Splits text after the longest start that fits.
---@param text string
---@param columns integer
---@return string start, string rest
function M.fit(text, columns) end

--- One line of valid UTF-8: secrets are blanked, colour codes are dropped, and other control characters are spelt out.
---@param text string
---@return string
function M.printable(text) end

--- SHA-256, in hexadecimal, of text that holds no NUL.
---@param text string
---@return string
function M.digest(text) end

--- A hint at the names most like a misspelt one.
---@param wanted string
---@param names string[]
---@return string?
function M.suggest(wanted, names) end

return M
