--- A Slurm cluster. A batch's jobs are found by its name, so no id has to outlive a submitter that is killed.
local devices = require "tare.devices"
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"
local units = require "tare.units"

---@type tare.HardwareKind
local M = {
  options = {
    partition = "string",
    jobs = "integer",
    nodes = "integer",
    gpus = "integer|string",
    time = "any",
    options = "table",
  },
}

local DEFAULT_JOBS, MOST_JOBS, DEFAULT_ARRAY_SIZE = 8, 10000, 1001
local PATIENCE_SECONDS = 20 -- with a job that neither squeue nor sacct knows
local OVER = "COMPLETED FAILED CANCELLED TIMEOUT NODE_FAIL PREEMPTED OUT_OF_MEMORY BOOT_FAIL DEADLINE REVOKED"
local SCRIPT = '#!/bin/sh\nshare="$1/$(($2 + SLURM_ARRAY_TASK_ID))"\nexec "$1/tare" job "$share" >> "$share.log" 2>&1\n'

local seen = {} ---@type table<string, { id: string?, fate: string?, unlisted: integer? }> by batch and job

--- A user's own defaults for these programs, such as SQUEUE_STATES, must not hide a job.
---@param words (string|integer)[]
---@return string stdout
local function call(words)
  local script = 'unset $(env | sed -n "s/^\\(S\\(QUEUE\\|CANCEL\\)_[A-Z_]*\\)=.*/\\1/p"); exec "$@"'
  local done = process.run({ "sh", "-c", script, "sh", table.unpack(words) }, { timeout = 300 })
  return done.ok and done.stdout or options.refuse(("%s: %s"):format(words[1], devices.complaint(done)))
end

--- Slurm's own forms, such as 1-12:00 or a number of minutes, stand.
---@param time any
---@return string?
local function minutes(time)
  local seconds = not tostring(time):find("^[%d:-]+$") and units.parse(tostring(time), "s")
  return seconds and tostring(math.ceil(seconds / 60)) or tostring(time):match("^[%d:-]+$")
end

function M.check(given)
  if (given.jobs or 1) < 1 or (given.jobs or 1) > MOST_JOBS then
    options.refuse("`jobs` must be from 1 to 10,000", nil, "jobs")
  end
  if given.time and not minutes(given.time) then options.refuse("`time` must be such as 2h or 1-12:00", nil, "time") end
end

--- GPUs can also be asked for among the words for sbatch, as with --gres=gpu:2 or --gpus-per-node=2.
---@param given table<string, any>
---@return boolean
local function has_gpus(given)
  if given.gpus then return tostring(given.gpus) ~= "0" end
  local words = " " .. table.concat(given.options or {}, " ")
  return (words:find(" %-%-gpus") or words:find(" %-G") or words:find(" %-%-gres[= ]%S*gpu")) ~= nil
end

function M.find(given)
  local cluster = {
    identity = "slurm " .. (given.partition or "default"),
    facts = { partition = given.partition, nodes = given.nodes, gpus = given.gpus },
    jobs = given.jobs or DEFAULT_JOBS,
  }
  if has_gpus(given) then cluster.instruments = { "gpu" } end
  return { cluster }
end

function M.survey(_, given)
  local listed = call { "sinfo", "--noheader", "--format=%D %T", given.partition and "--partition=" .. given.partition }
  return listed:find("%S") and "nodes: " .. listed:gsub("\n$", ""):gsub("\n", ", ")
    or options.refuse "there is no such partition"
end

function M.submit(_, batch, ctx)
  local given, folder = ctx.options, batch.directory
  -- A copy, so that the nodes see it and a new build does not change the jobs that are still queued.
  call { "cp", system.program(), folder .. "/tare" }
  assert(fs.write(folder .. "/job.sh", SCRIPT))
  local size = math.tointeger(tonumber(call({ "scontrol", "show", "config" }):match("MaxArraySize%s*=%s*(%d+)") or ""))
    or DEFAULT_ARRAY_SIZE
  if size < 1 then options.refuse "this cluster allows no job arrays" end
  for first = 0, batch.jobs - 1, size do
    local words = {
      "sbatch",
      "--parsable",
      "--requeue",
      "--nodes=" .. (given.nodes or 1),
      "--chdir=" .. fs.absolute(ctx.directory),
    }
    words[#words + 1] = given.partition and "--partition=" .. given.partition
    words[#words + 1] = given.gpus and "--gres=gpu:" .. given.gpus
    words[#words + 1] = given.time and "--time=" .. minutes(given.time)
    local own = {
      "--job-name=" .. batch.name,
      "--comment=" .. first,
      "--array=0-" .. math.min(size, batch.jobs - first) - 1,
      ("--output=%s/slurm-%%A_%%a.out"):format((folder:gsub("%%", "%%%%"))),
      folder .. "/job.sh",
      folder,
      first,
    }
    table.move(given.options or {}, 1, #(given.options or {}), #words + 1, words)
    system.message("tare: submitted job " .. call(table.move(own, 1, #own, #words + 1, words)):match("%d*"))
  end
end

---@param state string
---@return boolean
local function is_over(state) return (" " .. OVER .. " "):find(" " .. state .. " ", 1, true) ~= nil end

--- squeue forgets a job some minutes after its end. Accounting may still know of it, where there is any.
---@param id? string
---@return string?
local function accounted_state(id)
  if not id then return nil end
  local ok, said =
    pcall(call, { "sacct", "--noheader", "--parsable2", "--allocations", "--format=state", "--jobs=" .. id })
  if ok then return said:match("^[%u_]+") end
end

function M.poll(_, batch)
  local listed = call {
    "squeue",
    "--noheader",
    "--all",
    "--array",
    "--states=all",
    "--name=" .. batch.name,
    "--format=%k|%K|%i|%T|%r",
  }
  local states = {}
  for first, index, id, state, reason in listed:gmatch("(%d+)|(%d+)|([^|]*)|([^|]*)|([^\n]*)") do
    local waiting = state == "PENDING" and reason:gsub("^None$", "just submitted")
      or state:find("^REQUEUE") and "requeued"
      or nil
    local job = tonumber(first) + tonumber(index) + 1
    seen[batch.name .. "/" .. job] = { id = id }
    states[job] = { ending = is_over(state) and ("the job %s ended as %s"):format(id, state) or nil, waiting = waiting }
  end
  for job = 1, batch.jobs do
    local known = seen[batch.name .. "/" .. job] or {}
    seen[batch.name .. "/" .. job] = known
    if not states[job] then
      local state = not known.unlisted and accounted_state(known.id)
      if state and is_over(state) then known.fate = ("the job %s ended as %s"):format(known.id, state) end
      if not state or known.fate then known.unlisted = known.unlisted or os.time() end
      local is_lost = known.unlisted and os.time() - known.unlisted > PATIENCE_SECONDS
      local ending = known.fate or is_lost and ("the job %s is not known to Slurm"):format(known.id or job)
      states[job] = ending and { ending = ending } or { waiting = "not listed by squeue", is_unsure = not state }
    end
  end
  return states
end

function M.cancel(_, batch) call { "scancel", "--name=" .. batch.name } end

return M
