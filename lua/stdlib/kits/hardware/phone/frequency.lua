--- Holds a rooted Android phone's CPUs at one frequency, and lets them go again.
local options = require "tare.options"

local M = {}

local LIST = [[for folder in /sys/devices/system/cpu/cpu[0-9]*/cpufreq; do cd "$folder" 2> /dev/null &&
  echo "$folder" $(cat scaling_governor scaling_min_freq scaling_max_freq scaling_available_frequencies); done; true]]
-- The least may never exceed the greatest, so it first goes to the floor.
local SET = "cd %s && echo %s > scaling_min_freq && echo %s > scaling_max_freq && echo %s > scaling_min_freq"

---@alias tare.CpuSetting { folder: string, governor: string, least: string, most: string, steps: integer[] }

--- The CPUs' present settings. `as_root` is a function that runs a script on the phone.
---@param as_root fun(script: string): string
---@return tare.CpuSetting[]
function M.read(as_root)
  local settings = {}
  for folder, governor, least, most, listed in as_root(LIST):gmatch("(%S+) ([%w_-]+) (%d+) (%d+) ([%d ]+)") do
    local steps = {}
    for step in listed:gmatch("%d+") do
      steps[#steps + 1] = tonumber(step)
    end
    table.sort(steps)
    settings[#settings + 1] = { folder = folder, governor = governor, least = least, most = most, steps = steps }
  end
  return settings[1] and settings or options.refuse "its CPUs list no frequencies"
end

--- Holds the CPUs at one frequency.
---@param as_root fun(script: string): string
---@param settings tare.CpuSetting[]
---@param wanted "max"|"min"|"mid"|integer kHz, of which each CPU takes its nearest step
---@return integer[] frequencies
---@return string? problem
function M.fix(as_root, settings, wanted)
  local chosen, problem = {}, nil
  for i, cpu in ipairs(settings) do
    local steps = cpu.steps
    chosen[i] = steps[({ max = #steps, mid = #steps // 2 + 1 })[wanted] or 1]
    for _, step in ipairs(type(wanted) == "number" and steps or {}) do
      if math.abs(step - wanted) < math.abs(chosen[i] - wanted) then chosen[i] = step end
    end
    -- Few kernels still have this governor, and equal bounds hold any other too.
    local script = SET .. " && { echo userspace > scaling_governor; cat scaling_cur_freq; } 2> /dev/null"
    local now = tonumber(as_root(script:format(cpu.folder, steps[1], chosen[i], chosen[i])))
    problem = problem or now ~= chosen[i] and ("%s runs at %s kHz, not %d"):format(cpu.folder, now, chosen[i]) or nil
  end
  return chosen, problem
end

--- Puts back the settings that `read` gave.
---@param as_root fun(script: string): string
---@param settings tare.CpuSetting[]
function M.restore(as_root, settings)
  for _, cpu in ipairs(settings) do
    as_root(
      (SET .. " && echo %s > scaling_governor"):format(cpu.folder, cpu.steps[1], cpu.most, cpu.least, cpu.governor)
    )
  end
end

return M
