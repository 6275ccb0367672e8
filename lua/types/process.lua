---@meta tare.process
--- Runs other programs.
local M = {}

---@class tare.ProcessOptions
---@field cwd? string
---@field env? table<string, string|number> over tare's own environment
---@field input? string
---@field timeout? number seconds

---@class tare.ProcessResult
---@field ok boolean it exited with 0
---@field exit_code? integer
---@field signal? string
---@field timed_out boolean
---@field message? string why it is not ok
---@field wall_time number
---@field stdout string
---@field stderr string

--- Runs a program, without a shell, to its end. Whatever it leaves running is ended then.
---@param words (string|number)[]
---@param options? tare.ProcessOptions
---@return tare.ProcessResult
function M.run(words, options) end

--- A program that runs beside tare. It ends when it is stopped, closed or collected, and at the latest with tare.
---@class tare.Started
local Started = {}

---@param seconds? number how long to wait for that
---@return boolean
function Started:has_ended(seconds) end

---@return string stdout so far
function Started:printed() end

--- Ends the program.
---@return tare.ProcessResult
function Started:stop() end

--- Starts a program, and does not wait for it.
---@param words (string|number)[]
---@param options? tare.ProcessOptions
---@return tare.Started
function M.start(words, options) end

--- The words as one line for a POSIX shell.
---@param words (string|number)[]
---@return string
function M.quote(words) end

--- The words of a line in which only spaces, quotes and backslashes have a meaning.
---@param line string
---@return string[]?, string?
function M.split(line) end

---@param seconds number
---@return boolean has_slept false if an interrupt cut it short
function M.sleep(seconds) end

--- A path that runs this machine's probe, good until tare exits.
---@return string?, string?
function M.probe() end

return M
