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
local PROGRAM_SECONDS = 300
local OVER = "COMPLETED FAILED CANCELLED TIMEOUT NODE_FAIL PREEMPTED OUT_OF_MEMORY BOOT_FAIL DEADLINE REVOKED"
local SCRIPT = '#!/bin/sh\nshare="$1/$(($2 + SLURM_ARRAY_TASK_ID))"\nexec "$1/tare" job "$share" >> "$share.log" 2>&1\n'

local seen = {} ---@type table<string, { id: string?, fate: string?, unlisted: integer? }> by batch and job

-- A user's own defaults for Slurm's programs, such as SQUEUE_STATES, must not hide a job.
local WITHOUT_DEFAULTS = [[
unset SLURM_CLUSTERS $(env | sed -n 's/^\(S\(QUEUE\|CANCEL\)_[A-Z_]*\)=.*/\1/p'); exec "$@"]]

---@param done tare.ProcessResult
---@param program string
---@return string stdout
local function output_of(done, program)
  if not done.ok then options.refuse(("%s: %s"):format(program, devices.complaint(done))) end
  return done.stdout
end

---@param words string[]
---@return string stdout
local function call(words) return output_of(process.run(words, { timeout = PROGRAM_SECONDS }), words[1]) end

--- Runs a program of Slurm's other than sbatch.
---@param clusters? string those that it is to ask, in place of the submitter's own
---@param words string[]
---@return string stdout
local function ask(clusters, words)
  local command = { "sh", "-c", WITHOUT_DEFAULTS, "sh", words[1] }
  if clusters then table.insert(command, "--clusters=" .. clusters) end
  table.move(words, 2, #words, #command + 1, command)
  return output_of(process.run(command, { timeout = PROGRAM_SECONDS }), words[1])
end

--- The clusters that sbatch chooses among, if it is told of any. Its last such flag wins over its variables.
---@param given table<string, any>
---@return string?
local function wanted_clusters(given)
  local clusters = os.getenv "SLURM_CLUSTERS" or os.getenv "SBATCH_CLUSTERS"
  local words = given.options or {}
  for i = 1, #words do
    local word = tostring(words[i])
    if word == "-M" or word:find("^%-%-clusters?$") then
      clusters = tostring(words[i + 1] or "")
    else
      clusters = word:match("^%-M(.+)") or word:match("^%-%-clusters?=(.*)") or clusters
    end
  end
  if clusters ~= "" then return clusters end
end

--- The batch has a note of its clusters, since the tare that resumes it may have other variables.
---@param batch tare.Batch
---@param ctx tare.HardwareContext
---@return string?
local function clusters_of(batch, ctx)
  local noted = fs.read(batch.directory .. "/clusters")
  if not noted then return wanted_clusters(ctx.options) end
  return noted:match("%S+")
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
  local words = { "sinfo", "--noheader", "--format=%D %T", given.partition and "--partition=" .. given.partition }
  local counts = {}
  for line in ask(wanted_clusters(given), words):gmatch("[^\n]+") do
    if line:find("^%d") then table.insert(counts, line) end -- Other lines name a cluster.
  end
  if not counts[1] then options.refuse "there is no such partition" end
  return "nodes: " .. table.concat(counts, ", ")
end

--- scontrol asks one cluster at a time, so it cannot ask `all`. The submitter's own cluster then stands for them.
---@param cluster? string
---@return integer
local function array_limit(cluster)
  if cluster == "all" then cluster = nil end
  local limit = ask(cluster, { "scontrol", "show", "config" }):match("MaxArraySize%s*=%s*(%d+)")
  return math.tointeger(tonumber(limit or "")) or DEFAULT_ARRAY_SIZE
end

--- The most jobs that an array may have, whichever of the clusters gets it.
---@param clusters? string
---@return integer
local function array_size(clusters)
  if not clusters then return array_limit() end
  local size = MOST_JOBS
  for _, cluster in ipairs(options.names(clusters)) do
    size = math.min(size, array_limit(cluster))
  end
  return size
end

--- The words for sbatch that every array of a batch has.
---@param ctx tare.HardwareContext
---@return string[]
local function sbatch_words(ctx)
  local given = ctx.options
  local words = { "sbatch", "--parsable", "--requeue", "--nodes=" .. (given.nodes or 1) }
  table.insert(words, "--chdir=" .. fs.absolute(ctx.directory))
  if given.partition then table.insert(words, "--partition=" .. given.partition) end
  if given.gpus then table.insert(words, "--gres=gpu:" .. given.gpus) end
  if given.time then table.insert(words, "--time=" .. minutes(given.time)) end
  return table.move(given.options or {}, 1, #(given.options or {}), #words + 1, words)
end

function M.submit(_, batch, ctx)
  local folder, clusters = batch.directory, wanted_clusters(ctx.options)
  assert(fs.write(folder .. "/clusters", clusters or ""))
  -- A copy, so that the nodes see it and a new build does not change the jobs that are still queued.
  call { "cp", system.program(), folder .. "/tare" }
  local size = array_size(clusters)
  if size < 1 then options.refuse "this cluster allows no job arrays" end
  for first = 0, batch.jobs - 1, size do
    -- The script's name tells `poll` where the array starts. Unlike a comment, it cannot be changed once it is queued.
    local script = ("%s/job-%d.sh"):format(folder, first)
    assert(fs.write(script, SCRIPT))
    local words = sbatch_words(ctx)
    local own = {
      "--job-name=" .. batch.name,
      "--array=0-" .. math.min(size, batch.jobs - first) - 1,
      ("--output=%s/slurm-%%A_%%a.out"):format((folder:gsub("%%", "%%%%"))),
      script,
      folder,
      first,
    }
    system.message("tare: submitted job " .. call(table.move(own, 1, #own, #words + 1, words)):match("%d*"))
  end
end

---@param state string
---@return boolean
local function is_over(state) return (" " .. OVER .. " "):find(" " .. state .. " ", 1, true) ~= nil end

--- squeue forgets a job some minutes after its end. Accounting may still know of it, where there is any.
--- Another cluster may have given the same id to someone else's job, so the name must match too.
---@param clusters? string
---@param name string
---@param id? string
---@return string?
local function accounted_state(clusters, name, id)
  if not id then return nil end
  local words =
    { "sacct", "--noheader", "--parsable2", "--allocations", "--format=state", "--name=" .. name, "--jobs=" .. id }
  local ok, said = pcall(ask, clusters, words)
  if ok then return said:match("^[%u_]+") end
end

function M.poll(_, batch, ctx)
  local clusters = clusters_of(batch, ctx)
  local listed = ask(clusters, {
    "squeue",
    "--noheader",
    "--all",
    "--array",
    "--states=all",
    "--name=" .. batch.name,
    "--format=%K|%i|%T|%r|%o",
  })
  local states = {}
  -- Lines that start with no index name a cluster, or an array that was cancelled before its jobs began.
  for index, id, state, reason, command in ("\n" .. listed):gmatch("\n(%d+)|([^|]*)|([^|]*)|([^|]*)|([^\n]*)") do
    -- The script of an older tare has the number only as its last argument, which not every Slurm shows.
    local first = command:match(".*/job%-(%d+)%.sh") or command:match("/job%.sh .* (%d+)$") or 0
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
      local state = not known.unlisted and accounted_state(clusters, batch.name, known.id)
      if state and is_over(state) then known.fate = ("the job %s ended as %s"):format(known.id, state) end
      if not state or known.fate then known.unlisted = known.unlisted or os.time() end
      local is_lost = known.unlisted and os.time() - known.unlisted > PATIENCE_SECONDS
      local ending = known.fate or is_lost and ("the job %s is not known to Slurm"):format(known.id or job)
      states[job] = ending and { ending = ending } or { waiting = "not listed by squeue", is_unsure = not state }
    end
  end
  return states
end

function M.cancel(_, batch, ctx) ask(clusters_of(batch, ctx), { "scancel", "--name=" .. batch.name }) end

return M
