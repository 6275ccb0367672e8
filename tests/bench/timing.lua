--- What the benchmarks share.
local process = require "tare.process"

local M = {}

--- The fastest of some runs of a command, which must succeed. `words` may be a function of the run's number.
function M.fastest(count, words, options)
  local best
  for i = 1, count do
    local done = process.run(type(words) == "function" and words(i) or words, options)
    assert(done.ok, done.stderr)
    best = best and best.wall_time < done.wall_time and best or done
  end
  return best
end

return M
