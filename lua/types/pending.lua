---@meta tare.internal.pending
--- The workspace's uploads and clean-ups that are not done yet. A failure of the store is raised.
local M = {}

---@alias tare.PendingEntry { row: integer, kind: "upload"|"cleanup", run: string, about: table, is_claimed: boolean }

--- What it adds or takes is claimed until it is closed.
---@class tare.Pending
local Pending = {}

--- An entry for each payload; all of them, or none.
---@param kind "upload"|"cleanup"
---@param run_id string
---@param about table
---@param payloads string[]
---@return integer[] rows
function Pending:add(kind, run_id, about, payloads) end

---@return tare.PendingEntry[]
function Pending:list() end

---@param row integer
---@return string? payload nil if it is gone, or another process is at it
function Pending:take(row) end

---@param row integer
function Pending:remove(row) end

function Pending:close() end

---@return tare.Pending
function M.open() end

return M
