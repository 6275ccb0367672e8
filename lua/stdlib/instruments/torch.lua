--- The operators and kernels of a Python method, from torch.profiler.

---@type tare.Instrument
local M = { is_profiler = true, slowdown = 20, suits_only = "Python classes" }

local TRACE = "/torch-trace.json"

--- tare_benchmark.py runs the method under the profiler when it finds this variable.
function M.wrap(_, _, step)
  local words = { "env", "TARE_TORCH_TRACE=" .. step.output_dir .. TRACE }
  return table.move(step.words, 1, #step.words, #words + 1, words)
end

function M.after(_, trial) return { profile = { format = "chrome", files = { trial.output_dir .. TRACE } } } end

return M
