--- pprof's profiles, as Go writes them.
local profile_files = require "tare.profile_files"

---@param head string
---@return boolean
local function detect(head)
  -- The kinds of sample stand near the start. Each is a message of four bytes, with the numbers of a name and a unit.
  return head:sub(1, 64):find "\n\4\8.\16." ~= nil
end

return profile_files.suite("pprof", detect)
