--- Lets a profile be imported and compared like a file of results: as one case, whose one figure is the whole cost.
local options = require "tare.options"
local profiles = require "tare.profiles"

local M = {}

--- The suite whose parser reads a format of profiles.
---@param format "folded"|"chrome"|"callgrind"|"pprof"|"nsys"
---@param detect fun(head: string): boolean|number|nil
---@return tare.Suite
function M.suite(format, detect)
  ---@type tare.Parser
  local parser = { detect = detect }
  function parser.parse(source, emit)
    local profile = profiles.read(source, format)
    if profile.values[1] <= 0 then options.refuse "it holds no samples" end
    local whole = { name = "profiled_cost", value = profile.values[1], unit = profile.unit, better = "lower" }
    emit { metrics = { whole }, profile = profile }
  end
  return { parser = parser }
end

return M
