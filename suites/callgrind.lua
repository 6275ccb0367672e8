--- The profiles of valgrind's callgrind and cachegrind.
local profile_files = require "tare.profile_files"

---@param head string
---@return boolean
local function detect(head) return ("\n" .. head):find "[\r\n]events: " ~= nil and head:find "[\r\n]fn=" ~= nil end

return profile_files.suite("callgrind", detect)
