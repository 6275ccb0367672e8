---@meta tare.internal.interrupt
local M = {}

--- As Lua's own, but a second after Ctrl-C the action gets the error "interrupted".
---@param action fun()
---@param handler fun(problem: any): any
---@return boolean ok, any problem
function M.xpcall(action, handler) end

--- Makes the running coroutine get that error too.
function M.watch_coroutine() end

return M
