---@meta tare.scan
--- Reads logs of any size, compressed or not. A fault in the file is raised, with its line.
local M = {}

---@alias tare.File string|{ path: string, name: string?, offset: integer?, is_raw: boolean? }

--- A list of numbers that stays in C. `#`, indexing and `ipairs` work on it.
---@class tare.Series
---@field [integer] number
local Series = {}

--- How many numbers are no greater than the one before.
---@return integer
function Series:falls() end

--- How many numbers are not NaN.
---@return integer
function Series:known() end

--- The numbers at the places where `guide` is not NaN.
---@param guide tare.Series
---@return tare.Series
function Series:where_known(guide) end

--- A regex, and what to do with the lines that it matches: a function, `columns`, or both.
--- The function gets the groups, false for one that took no part, and may return true to stop.
--- `columns` gives, for named groups, their units or "". Each becomes a series, as the rule's field of that name, with
--- NaN where the group took no part. A group NAME_unit says which unit a line has.
---@class tare.ScanRule
---@field [1] string
---@field [2]? fun(...: any): any
---@field columns? table<string, string>
---@field [string] tare.Series

--- Tries every rule on each line, in one pass.
---@param file tare.File
---@param rules tare.ScanRule[]
---@return string? warning
function M.lines(file, rules) end

--- The first bytes of a file.
---@param file tare.File
---@param bytes integer
---@return string
function M.head(file, bytes) end

--- The whole file, up to 1 GiB.
---@param file tare.File
---@return string
function M.text(file) end

--- Reads a number as people write it, such as "1,234.5", "1,5" or "900us".
---@param text string
---@param mark? string the decimal mark, if it is known
---@return number? value
---@return string? unit what follows the number; or without one, "ambiguous" or "no number"
---@return string? mark the decimal mark that the text shows to be in use
function M.number(text, mark) end

return M
