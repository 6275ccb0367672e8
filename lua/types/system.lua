---@meta tare.system
--- The running tare, and its machine.
---@class tare.system
---@field version string
---@field workspace string
local M = {}

--- Seconds on a clock that never steps.
---@return number
function M.clock() end

--- Called just before a method and just after it, this keeps all else out of a duet's time and out of the counts.
function M.mark_method() end

--- What this machine's counters read of a program that does nothing. Those that it lacks are absent.
---@return table<string, number>
function M.counters() end

--- The facts about this host that a run records.
---@return tare.Environment
function M.machine() end

--- The path of this binary.
---@return string
function M.program() end

--- The value of a placeholder that needs no trial, such as "tare.program".
--- For a built-in file, such as "tare.phone.monsoon.py", it is a path that lasts until tare exits.
---@param name string
---@return string?
function M.placeholder(name) end

--- Of standard output: its columns if it is a terminal, and whether it wants colour.
---@return integer?, boolean
function M.terminal() end

--- Writes a line to standard error.
---@param line string
function M.message(line) end

--- Writes to standard output.
---@param content string
---@return true?, string?
function M.write(content) end

--- Sets a variable of tare's environment, by which a secret can reach a reporter without being stored.
---@param name string
---@param value string
function M.set_variable(name, value) end

---@param secret string blanked from now on in messages, and by `blank_secrets`
function M.keep_secret(secret) end

--- The text with each known secret replaced by stars.
---@param content string
---@return string
function M.blank_secrets(content) end

--- A file that is built into the binary, such as "probe/aarch64".
---@param name string
---@return string?
function M.embedded(name) end

--- The built-in files whose names start with `prefix`, less that prefix.
---@param prefix string
---@return string[]
function M.embedded_names(prefix) end

--- Runs one of tare's commands in this process. `recipe` stands in for a file.
---@param arguments string[]
---@param recipe? table
---@return integer exit_code, string? run_id
function M.command(arguments, recipe) end

return M
