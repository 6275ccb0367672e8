--- Samples the Python stacks of a trial's whole tree, with py-spy.
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"

---@type tare.Instrument
local M = { is_profiler = true, slowdown = 20 }

local WANTED_SAMPLES, SLOWEST_RATE, FASTEST_RATE = 1000, 20, 1000
local CALL_OF_METHOD = "_call_method %([^;]*;<lambda> %([^;]*;(.*)"

-- py-spy's exit code says nothing of the command's, and is often 1 when all went well. A shell between them could
-- tell, but py-spy finds a shell's children only after a tenth of a second.
local RECORD = [[
file=$1 rate=$2; shift 2
py-spy record --rate "$rate" --subprocesses --function --format raw --output "$file" -- "$@"
[ -e "$file" ] ]]

function M.check()
  if not process.run({ "py-spy", "--version" }).ok then
    options.refuse("the profiler py-spy is not on the PATH", "install it with `pip install py-spy`")
  end
  local scope = tonumber(fs.read "/proc/sys/kernel/yama/ptrace_scope" or "") or 0
  local is_root = process.run({ "id", "-u" }).stdout == "0\n"
  if scope > (is_root and 2 or 1) then
    options.refuse(
      ("py-spy may not read other processes here, where kernel.yama.ptrace_scope is %d"):format(scope),
      "run `sudo sysctl kernel.yama.ptrace_scope=1`, or use `--profiler perf`"
    )
  end
end

function M.before(_, trial)
  trial.files = {}
  trial.rate = math.floor(math.max(SLOWEST_RATE, math.min(WANTED_SAMPLES // (trial.usual_seconds or 1), FASTEST_RATE)))
end

function M.wrap(_, trial, step)
  trial.is_class = table.concat(step.words, " "):find " %-%-method " ~= nil
  table.insert(trial.files, ("%s/py-spy-%d.txt"):format(trial.output_dir, step.number))
  local words =
    { "sh", "-c", RECORD, "sh", ("%s/py-spy-%d.txt"):format(step.output_dir, step.number), tostring(trial.rate) }
  return table.move(step.words, 1, #step.words, #words + 1, words)
end

--- A process's id and command, and the folder of a file, differ between trials and between sides.
---@param stack string
---@return string with a semicolon after each frame
local function comparable(stack)
  local frames = {}
  for frame in stack:gsub('process %d+:".-";', ""):gmatch "[^;]+" do
    local name, file = frame:match "^(.-) %((.*)%)$"
    if name then table.insert(frames, ("%s (%s);"):format(name, file:gsub(":%d+$", ""):match "[^/]*$")) end
  end
  return table.concat(frames)
end

--- Of a class's trial only the method counts, with the threads and processes that run beside it.
---@param stack string
---@return string?
local function within_method(stack) return stack:match(CALL_OF_METHOD) or stack:match "^_bootstrap %(threading.*" end

--- Rewrites a file of py-spy's with comparable stacks, and with seconds for samples.
---@param path string
---@param rate integer
---@param is_class boolean
local function tidy(path, rate, is_class)
  local lines = {}
  for raw, count in (fs.read(path) or ""):gmatch "([^\n]*) (%d+)\n" do
    local stack = comparable(raw .. ";") ---@type string?
    if is_class then
      stack = within_method(stack --[[@as string]])
    end
    if stack and stack ~= "" then
      table.insert(lines, ("%s %.9g\n"):format(stack:sub(1, -2), tonumber(count) / rate))
    end
  end
  assert(fs.write(path, table.concat(lines)))
end

function M.after(_, trial)
  if not trial.has_passed then return end
  for _, path in ipairs(trial.files) do
    tidy(path, trial.rate, trial.is_class)
  end
  local covers = trial.is_class and "method_time" or "cpu_time"
  return { profile = { format = "folded", files = trial.files, unit = "s", covers = covers } }
end

return M
