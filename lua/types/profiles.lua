---@meta tare.profiles
--- Reads the files that profilers write.
local M = {}

--- Reads a file as the profile of one trial. It raises if the file is not in that format.
---@param file tare.File
---@param format "folded"|"chrome"|"callgrind"|"pprof"|"nsys"|"perf-script"
---@return tare.Profile
function M.read(file, format) end

return M
