--- The summaries of Nsight Systems, from `nsys stats --format csv`.
local profile_files = require "tare.profile_files"

---@param head string
---@return boolean
local function detect(head) return head:lower():find 'time ?%(%%%)"?[,;\t] *"?total time %(' ~= nil end

return profile_files.suite("nsys", detect)
