--- A Cloud TPU VM, through gcloud. One that tare creates has the run's id as a label, and no other is deleted.
local devices = require "tare.devices"
local escape = require "tare.escape"
local http = require "tare.http"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local remotes = require "tare.remote"
local system = require "tare.system"
local this_machine = require "tare.hardware.local"

---@type tare.HardwareKind
local M = {
  options = {
    name = "string",
    project = "string",
    zone = "string",
    accelerator = "string",
    runtime = "any",
    version_id = "any",
    version_port = "integer",
    spot = "boolean",
    labels = "table",
    existing = "boolean",
    run_on = "string",
    options = "table",
    dir = "string",
    probe = "string",
    max_wait = devices.quantity "s",
  },
}

local READY_SECONDS, CALL_SECONDS, DELETE_TRIES = 1200, 1800, 3
local COMING_SECONDS = 600 -- how long a request whose gcloud was ended may take to show
local LABEL = "tare-run"
local ENDED =
  { PREEMPTED = "was pre-empted", TERMINATED = "was terminated", DELETING = "is being deleted", STOPPED = "is stopped" }

local remote ---@type tare.Remote?

---@param given table<string, any>
---@param action string
---@param ... string
---@return string[]
local function gcloud(given, action, ...)
  local words = { "gcloud", "compute", "tpus", "tpu-vm", action, given.name, "--zone=" .. given.zone, "--quiet" }
  words[#words + 1] = given.project and "--project=" .. given.project
  return table.move({ ... }, 1, select("#", ...), #words + 1, words)
end

---@param given table<string, any>
---@return table? node nil only if it surely does not exist
local function describe(given)
  local done = process.run(gcloud(given, "describe", "--format=json"), { timeout = 120 })
  local node = done.ok and json.decode(done.stdout)
  if type(node) == "table" then return node end
  if done.stderr:find("NOT_FOUND") then return nil end
  return options.refuse(("cannot ask for the TPU %s: %s"):format(given.name, devices.complaint(done)))
end

---@param node? table
---@param name string
---@return table node
local function expect_alive(node, name)
  local ending = not node and "does not exist" or node and ENDED[node.state]
  return not ending and node or options.refuse(("the TPU %s %s"):format(name, ending))
end

---@param ctx tare.HardwareContext
---@return table node
local function await_ready(ctx)
  local node
  local obstacle = devices.await(ctx, function()
    node = expect_alive(describe(ctx.options), ctx.options.name)
    local state = node.state ~= "READY" and tostring(node.state)
      or (node.health or ""):match("^UNHEALTHY.*")
      or node.health == "TIMEOUT" and node.health
    return state and ("the TPU %s is %s"):format(ctx.options.name, state) or nil
  end, READY_SECONDS)
  return not obstacle and node or options.refuse(obstacle .. ", and `max_wait` has passed")
end

---@param device tare.Device
---@param ctx tare.HardwareContext
local function create(device, ctx)
  local given, what = ctx.options, "the TPU " .. ctx.options.name
  local labels = ("--labels=%s=%s"):format(LABEL, ctx.run_id)
  for key, value in pairs(given.labels or {}) do
    labels = ("%s,%s=%s"):format(labels, key, value)
  end
  local words = gcloud(given, "create", "--version=" .. given.runtime, labels)
  words[#words + 1] = given.accelerator and "--accelerator-type=" .. given.accelerator
  if given.spot then table.insert(words, "--spot") end
  table.move(given.options or {}, 1, #(given.options or {}), #words + 1, words)
  device.is_asked_for, device.may_come_until = true, os.time() + COMING_SECONDS
  ctx:remember(what)
  system.message("tare: creating " .. what)
  local done = process.run(words, { timeout = CALL_SECONDS })
  device.is_created, device.may_come_until = done.ok, not done.exit_code and device.may_come_until or nil
  if done.ok then
    ctx:remember(what)
    return
  end
  local cause = devices.complaint(done)
  local is_full = cause:lower():find("capacity") or cause:find("RESOURCE_EXHAUSTED")
  options.refuse(
    ("cannot create %s%s: %s"):format(
      what,
      is_full and ", for lack of capacity or quota in " .. given.zone or "",
      cause
    )
  )
end

--- Has every worker load another build of the runtime, and gives what the first then says of its version.
---@param node table
---@param ctx tare.HardwareContext
---@return table
local function change_version(node, ctx)
  local urls = {}
  for i, worker in ipairs(node.networkEndpoints or {}) do
    urls[i] = ("http://%s:%d/requestversion"):format(worker.ipAddress, ctx.options.version_port or 8475)
    local url = ("%s/%s?restartType=always"):format(urls[i], escape.url(tostring(ctx.options.version_id)))
    local answer, problem = http.request { url = url, method = "POST", body = "" }
    if not answer or answer.status ~= 200 then
      local cause = answer and (answer.status == 404 and "there is no such version" or answer.status) or problem
      options.refuse(("cannot set the TPU's version to %s: %s"):format(ctx.options.version_id, cause))
    end
  end
  await_ready(ctx)
  local version = urls[1] and json.decode((http.request { url = urls[1] } or {}).body or "")
  return type(version) == "table" and version or {}
end

function M.check(given)
  for _, key in ipairs { "name", "zone", not given.existing and "runtime" or nil } do
    if not given[key] then options.refuse(("a TPU needs `%s`"):format(key), nil, key) end
  end
  if table.concat(given.options or {}, " "):find("%-%-labels") then
    options.refuse("give labels as the option `labels`, since tare adds one of its own", nil, "options")
  end
  if not given.name:find("^%w[%w_.-]*$") then options.refuse("`name` must be a TPU's name", nil, "name") end
  if (given.run_on or "vm") ~= "vm" and given.run_on ~= "host" then
    options.refuse("`run_on` must be vm or host", nil, "run_on")
  end
end

function M.find(given) return { { name = given.name, identity = ("tpu %s/%s"):format(given.zone, given.name) } } end

function M.survey(_, given)
  local node = describe(given)
  if given.existing then expect_alive(node, given.name) end
  return node and ("%s, %s"):format(node.acceleratorType or "TPU", node.state) or "not created yet"
end

function M.prepare(device, ctx)
  local given = ctx.options
  local before = not given.existing and describe(given)
  if before and (before.labels or {})[LABEL] == ctx.run_id then -- left by this run, before it was killed
    device.is_asked_for = true
    ctx:remember("the TPU " .. given.name)
  elseif before then
    options.refuse(("the TPU %s exists already; `existing: true` uses it, and leaves it"):format(given.name))
  elseif not given.existing then
    create(device, ctx)
  end
  local node = await_ready(ctx)
  if device.is_asked_for and node.labels then
    device.is_created = nil -- from here on the label decides, since another may later take the name
    ctx:remember("the TPU " .. given.name)
  end
  local version = given.version_id and change_version(node, ctx) or {}
  device.env, device.facts = { TPU_NAME = given.name, TPU_ZONE = given.zone, TPU_PROJECT = given.project }, {}
  if given.run_on ~= "host" then
    remote = remotes.new(given.name, function(line) return gcloud(given, "ssh", "--command=" .. line, "--", "-T") end)
    device.facts, device.directory =
      remote:prepare(given.dir or ".cache/tare/tpu", not given.dir, ctx), remote.directory
  end
  local facts = device.facts --[[@as table]]
  facts.accelerator, facts.runtime = node.acceleratorType or given.accelerator, node.runtimeVersion or given.runtime
  facts.build, facts.piper_id = version.currentVersion or version.buildLabel, version.piperOriginRevId
  facts.workers = #(node.networkEndpoints or {})
end

function M.probe(device, role, ctx)
  if remote then return remote:probe(role, ctx) end
  return this_machine.probe(device, role, ctx)
end

function M.diagnose(_, ctx)
  local ok, node = pcall(describe, ctx.options) -- that gcloud cannot say is no sign that the TPU is gone
  if ok then expect_alive(node, ctx.options.name) end
  if remote then remote:run("true", { timeout = 120 }) end
end

function M.restore(device, ctx)
  local given, problem = ctx.options, nil
  if remote and not device.is_asked_for then remote:tidy(ctx) end
  if not device.is_asked_for then return end
  for try = 1, DELETE_TRIES do
    local ok, node = pcall(describe, given)
    local label = ok and node and (node.labels or {})[LABEL]
    if ok and not node and os.time() >= (device.may_come_until or 0) then return end
    problem = ok and not node and "it is not there yet, but was asked for less than ten minutes ago" or problem
    if ok and node and label ~= ctx.run_id and not (device.is_created and not label) then return end
    if ok and node then
      system.message("tare: deleting the TPU " .. given.name)
      local done = process.run(gcloud(given, "delete"), { timeout = CALL_SECONDS })
      if done.ok then return end
      problem = devices.complaint(done)
    end
    problem = not ok and node or problem
    if try < DELETE_TRIES and not process.sleep(try) then break end
  end
  options.refuse(("the TPU %s may still be up, and `tare gc` will try again: %s"):format(given.name, problem))
end

remotes.serve(M, function() return assert(remote) end)

return M
