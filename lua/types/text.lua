---@meta tare.text
--- Text for terminals and messages, and placeholders.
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

--- Fills in placeholders as a recipe's are. A list's items are joined by spaces. `tare.program` and the built-in files
--- need no value. An unknown name stays as it is, and so does `{{env.X}}`.
---@param text string
---@param values? table<string, any> by name, as a recipe's `vars`
---@return string
function M.expand(text, values) end

--- The same for a line of shell, in which each value is quoted to stay one word, and a list gives a word for each item.
---@param command string
---@param values? table<string, any>
---@return string
function M.expand_command(command, values) end

return M
