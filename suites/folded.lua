--- Folded stacks, as for a flame graph.
local profile_files = require "tare.profile_files"

---@param head string
---@return boolean
local function detect(head)
  local has_stack = false
  for line in (head:match "^(.*)[\r\n]" or head):gmatch "[^\r\n]+" do
    local is_chatter = line:find "^#" or not line:find "%S"
    if not is_chatter and not line:find "%S[ \t]+%d[%d.]*%s*$" then return false end
    if not is_chatter and line:find(";", 1, true) then has_stack = true end
  end
  return has_stack
end

return profile_files.suite("folded", detect)
