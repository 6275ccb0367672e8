--- Chrome's trace events, which torch.profiler writes too.
local profile_files = require "tare.profile_files"

---@param head string
---@return boolean
local function detect(head)
  if not head:find "^%s*[%[{]" then return false end
  return head:find '"traceEvents"%s*:' ~= nil or (head:find '"ph"%s*:' ~= nil and head:find '"ts"%s*:' ~= nil)
end

return profile_files.suite("chrome", detect)
