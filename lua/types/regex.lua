---@meta tare.regex
--- Regular expressions, in the syntax of PCRE2.
local M = {}

--- A PCRE2 pattern. Its methods give the groups of a match, or the whole match if it has none. A group that took no
--- part is false. They raise if the pattern hits one of PCRE2's limits.
---@class tare.Regex
local Regex = {}

---@param subject string
---@return string|false|nil ...
function Regex:match(subject) end

---@param subject string
---@return fun(): ...: string|false
function Regex:gmatch(subject) end

---@param pattern string
---@return tare.Regex?, string?
function M.compile(pattern) end

return M
