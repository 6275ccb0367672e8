---@meta tare.units
--- Numbers with units.
local M = {}

--- For people: four digits in a fitting unit, such as "12.35 ms".
---@param value number
---@param unit? string
---@return string
function M.format(value, unit) end

--- The shortest text that reads back as the same number. `tostring` keeps only 14 digits.
---@param value number
---@return string
function M.exact(value) end

--- Converts a value from one unit to another.
---@param value number
---@param from? string
---@param to? string
---@return number? converted nil if the units measure different things
function M.convert(value, from, to) end

--- Reads a quantity such as "1.5 GiB" in `unit`. A bare number is already in it.
---@param text string|number
---@param unit? string
---@return number?
function M.parse(text, unit) end

--- Reads a time in ISO 8601, such as a run's `started`.
---@param text? string
---@return integer? seconds whole ones, since 1970
function M.time(text) end

--- The unit of time, size or energy that a name such as "time_ms" ends in.
---@param name string
---@return string?
function M.of_name(name) end

return M
