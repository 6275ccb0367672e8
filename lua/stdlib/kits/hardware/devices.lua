--- What kinds of hardware share: their options, the probe's command line, and bounded waits.
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

local DEFAULT_WAIT_SECONDS = 300

--- The option `cpus` as text.
---@param cpus any such as 2, "2-3" or { 0, "2-3" }
---@return string?
function M.cpu_list(cpus) return cpus and table.concat(options.names(cpus), ","):gsub(" ", "") or nil end

--- The check of the option `cpus`.
---@param cpus any
---@param key string
function M.check_cpus(cpus, key)
  for range in (M.cpu_list(cpus or "none") .. ","):gmatch("(.-),") do
    local first, last = range:match("^(%d+)%-(%d+)$")
    if not range:find("^%d+$") and not (first and tonumber(first) <= tonumber(last)) then
      options.refuse('"cpus" must be a list of CPUs such as 2, "2-3" or "0,4-7"', nil, key)
    end
  end
end

--- The check of an option that is a quantity in that unit.
---@param unit "s"|"B"
---@return fun(value: any, key: string)
function M.quantity(unit)
  return function(value, key)
    if type(value) == "table" or (units.parse(tostring(value), unit) or -1) < 0 then
      options.refuse(
        ("`%s` must be a quantity such as %s"):format(key, unit == "s" and "90s or 5min" or "16GiB"),
        nil,
        key
      )
    end
  end
end

--- Only trials are pinned.
---@param program string
---@param role "trials"|"hooks"
---@param ctx tare.HardwareContext
---@return string[]
function M.probe_words(program, role, ctx)
  if role == "hooks" or not ctx.options.cpus then return { program } end
  return { program, "--cpus", M.cpu_list(ctx.options.cpus) }
end

--- Why a program failed: the end of what it printed, or else how it ended.
---@param done tare.ProcessResult
---@return string
function M.complaint(done)
  local said = (done.stderr:find("%S") and done.stderr or done.stdout):sub(-600):gsub("%s+", " "):match("^ ?(.-) ?$")
  return said ~= "" and not done.timed_out and text.printable(said) or done.message or "it gave no answer"
end

--- Asks at growing intervals until there is no obstacle, or the option `max_wait` has passed. Raises on an interrupt.
---@param ctx tare.HardwareContext
---@param obstacle fun(): string?
---@param seconds? number in place of the usual bound
---@return string? obstacle the one that was still there
function M.await(ctx, obstacle, seconds)
  local deadline = system.clock() + (units.parse(ctx.options.max_wait or seconds or DEFAULT_WAIT_SECONDS, "s") or 0)
  local pause, has_told = 0.1, false
  while true do
    local found = obstacle()
    if not found or system.clock() >= deadline then return found end
    if pause > 1 and not has_told then system.message("tare: waiting, since " .. found) end
    has_told = pause > 1
    if not process.sleep(math.min(pause, deadline - system.clock())) then options.refuse "interrupted" end
    pause = math.min(pause * 2, 10)
  end
end

return M
