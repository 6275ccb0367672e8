--- The sizes of an Android phone's log buffers. The usual 256 KiB would lose the start of a talkative trial.
local M = {}

local ENLARGE = "for size in 128M 16M 1M; do logcat -G $size 2>&1 | grep -q failed || break; done"
local RESTORE = 'while [ $# != 0 ]; do logcat -b "$1" -G "$2"; shift 2; done'

--- Older versions print "256Kb", and newer ones "256 KiB".
---@param shell tare.Remote
---@return string[] sizes each buffer's name, and then the size that it had
function M.enlarge(shell)
  local sizes = {}
  for name, number, unit in shell:run("logcat -g; " .. ENLARGE):gmatch("(%a+): ring buffer is (%d+) ?([KMG]?)") do
    table.insert(sizes, name)
    table.insert(sizes, number .. unit)
  end
  return sizes
end

--- A phone that is gone keeps its large buffers until it restarts, which is not worth an error.
---@param shell tare.Remote
---@param sizes string[] as `enlarge` gave them
function M.restore(shell, sizes) pcall(shell.run, shell, RESTORE, { values = sizes, timeout = 30 }) end

return M
