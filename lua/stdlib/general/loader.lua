--- Loads a user's Lua file, for a suite whose benchmarks are written in Lua.
local fs = require "tare.fs"
local modules = require "tare.internal.modules"

local M = {}

--- Runs a file and gives what it returns. It may have a byte order mark or a #! line, or be in UTF-16.
--- From then on `require` looks beside that file, so that it can load its neighbours, and no longer beside the recipe.
---@param path string
---@return any
function M.run_file(path)
  modules.set_directory(fs.parent(path))
  return modules.run_file(path)
end

return M
