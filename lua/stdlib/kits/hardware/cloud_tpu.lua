--- A Cloud TPU from its creation to its deletion, through gcloud. One that tare creates has the run's id as a label,
--- and no other is deleted.
local devices = require "tare.devices"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

local READY_SECONDS, CALL_SECONDS, DELETE_TRIES = 1200, 1800, 3
local COMING_SECONDS = 600 -- how long a request whose gcloud was ended may take to show
local LABEL = "tare-run"
-- gcloud's two groups of commands. A queued request makes a TPU of the same name, and outlives it.
local NODES, QUEUE = "tpu-vm", "queued-resources"

-- No wait helps in these states. All the others lead on to READY, or for a request to ACTIVE.
local NODE_ENDINGS = {
  DELETING = "is being deleted",
  HIDDEN = "is hidden",
  HIDING = "is being hidden",
  PREEMPTED = "was pre-empted",
  STOPPED = "is stopped",
  STOPPING = "is stopping",
  TERMINATED = "was terminated",
  UNKNOWN = "is in an unknown state, after a failed repair",
}
local REQUEST_ENDINGS = {
  DELETING = "is being deleted",
  FAILED = "has failed",
  SUSPENDED = "is suspended",
  SUSPENDING = "is being suspended",
}
-- A request cannot be deleted in these states, which pass by themselves.
local IS_CHANGING = { CREATING = true, PROVISIONING = true, SUSPENDING = true, DELETING = true }

---@param group string
---@param given table<string, any>
---@param action string
---@param ... string
---@return string[]
local function command(group, given, action, ...)
  local words = { "gcloud", "compute", "tpus", group, action, given.name, "--zone=" .. given.zone, "--quiet" }
  if given.project then table.insert(words, "--project=" .. given.project) end
  return table.move({ ... }, 1, select("#", ...), #words + 1, words)
end

--- The command line of a gcloud action on the TPU.
---@param given table<string, any>
---@param action string
---@param ... string
---@return string[]
function M.gcloud(given, action, ...) return command(NODES, given, action, ...) end

---@param group string
---@param given table<string, any>
---@return table? resource nil only if it surely does not exist
local function describe(group, given)
  local done = process.run(command(group, given, "describe", "--format=json"), { timeout = 120 })
  local resource = done.ok and json.decode(done.stdout)
  if type(resource) == "table" then return resource end
  if done.stderr:find("NOT_FOUND") then return nil end
  return options.refuse(("cannot ask for the TPU %s: %s"):format(given.name, devices.complaint(done)))
end

--- Asks gcloud for the TPU's description.
---@param given table<string, any>
---@return table? node nil only if it surely does not exist
function M.describe(given) return describe(NODES, given) end

--- The group of what tare creates and deletes.
---@param given table<string, any>
---@return string
local function own_group(given) return given.queued and QUEUE or NODES end

---@param resource table a node, or a request, which has the labels of the node that it asks for
---@return string? run_id
local function label_of(resource)
  local node = resource
  if resource.tpu then node = ((resource.tpu.nodeSpec or {})[1] or {}).node or {} end
  return (node.labels or {})[LABEL]
end

--- Raises if the TPU is gone, or is in a state from which it will not become ready.
---@param node? table
---@param name string
---@return table node
function M.expect_alive(node, name)
  if not node then return options.refuse(("the TPU %s does not exist"):format(name)) end
  if NODE_ENDINGS[node.state] then options.refuse(("the TPU %s %s"):format(name, NODE_ENDINGS[node.state])) end
  return node
end

--- A worker has an endpoint on each of the TPU's networks.
---@param node table
---@return integer
function M.count_workers(node) return #(node.networkEndpoints or {}) // math.max(#(node.networkConfigs or {}), 1) end

--- Raises if the request will never give a TPU.
---@param given table<string, any>
---@return string? obstacle
local function why_still_queued(given)
  local what = "the request for the TPU " .. given.name
  local request = describe(QUEUE, given) or options.refuse(what .. " does not exist")
  local status = request.state or {}
  if REQUEST_ENDINGS[status.state] then
    local cause = ((status.failedData or {}).error or {}).message
    options.refuse(("%s %s%s"):format(what, REQUEST_ENDINGS[status.state], cause and ": " .. cause or ""))
  end
  if status.state ~= "ACTIVE" then return ("%s is %s"):format(what, status.state) end
end

---@param node table
---@param name string
---@return string? obstacle
local function why_unready(node, name)
  if node.state ~= "READY" then return ("the TPU %s is %s"):format(name, node.state) end
  local health = node.health or ""
  if health:find("^UNHEALTHY") or health == "TIMEOUT" then return ("the TPU %s is %s"):format(name, health) end
end

--- Waits until the TPU is ready, and returns its description.
---@param ctx tare.HardwareContext
---@return table node
function M.await_ready(ctx)
  local given, node = ctx.options, nil
  local obstacle = devices.await(ctx, function()
    local queued = given.queued and why_still_queued(given)
    if queued then return queued end
    node = M.expect_alive(M.describe(given), given.name)
    return why_unready(node, given.name)
  end, READY_SECONDS)
  if obstacle then options.refuse(obstacle .. ", and `max_wait` has passed") end
  return assert(node)
end

---@param given table<string, any>
---@param run_id string
---@return string[]
local function create_command(given, run_id)
  local labels = ("--labels=%s=%s"):format(LABEL, run_id)
  for key, value in pairs(given.labels or {}) do
    labels = ("%s,%s=%s"):format(labels, key, value)
  end
  local words = command(NODES, given, "create", "--version=" .. given.runtime, labels)
  if given.queued then
    words = command(QUEUE, given, "create", "--node-id=" .. given.name, "--runtime-version=" .. given.runtime, labels)
  end
  if given.accelerator then table.insert(words, "--accelerator-type=" .. given.accelerator) end
  if given.spot then table.insert(words, "--spot") end
  return table.move(given.options or {}, 1, #(given.options or {}), #words + 1, words)
end

---@param device tare.Device
---@param ctx tare.HardwareContext
local function create(device, ctx)
  local given, what = ctx.options, "the TPU " .. ctx.options.name
  device.is_asked_for, device.may_come_until = true, os.time() + COMING_SECONDS
  ctx:remember(what)
  system.message("tare: creating " .. what)
  local done = process.run(create_command(given, ctx.run_id), { timeout = CALL_SECONDS })
  device.is_created = done.ok
  -- Once gcloud has answered, nothing more is on its way.
  if done.exit_code then device.may_come_until = nil end
  if done.ok then
    ctx:remember(what)
    return
  end

  local cause = devices.complaint(done)
  if cause:lower():find("capacity") or cause:find("RESOURCE_EXHAUSTED") then
    what = ("%s, for lack of capacity or quota in %s"):format(what, given.zone)
  end
  options.refuse(("cannot create %s: %s"):format(what, cause))
end

--- Creates the TPU, unless it is an `existing` one, and waits until it is ready.
---@param device tare.Device
---@param ctx tare.HardwareContext
---@return table node
function M.acquire(device, ctx)
  local given, what = ctx.options, "the TPU " .. ctx.options.name
  if given.existing then return M.await_ready(ctx) end
  local before = describe(own_group(given), given)
  if before and label_of(before) == ctx.run_id then -- left by this run, before it was killed
    device.is_asked_for = true
    ctx:remember(what)
  elseif before or given.queued and M.describe(given) then
    options.refuse(what .. " exists already; `existing: true` uses it, and leaves it")
  else
    create(device, ctx)
  end
  local node = M.await_ready(ctx)
  if node.labels then
    device.is_created = nil -- from here on the label decides, since another may later take the name
    ctx:remember(what)
  end
  return node
end

--- Raises if gcloud cannot say whether the TPU is there.
---@param device tare.Device
---@param ctx tare.HardwareContext
---@return string? problem nil if nothing of this run's is left
---@return boolean? will_pass the problem is one that a wait cures
local function try_to_delete(device, ctx)
  local given = ctx.options
  local resource = describe(own_group(given), given)
  if not resource then
    if os.time() >= (device.may_come_until or 0) then return nil end
    return "it is not there yet, but was asked for less than ten minutes ago"
  end
  local label = label_of(resource)
  local is_own = label == ctx.run_id or device.is_created and not label
  if not is_own then return nil end

  local words = command(own_group(given), given, "delete")
  if given.queued then
    local state = (resource.state or {}).state
    if IS_CHANGING[state] then return ("the request for the TPU %s is %s"):format(given.name, state), true end
    table.insert(words, "--force") -- which deletes its TPU too
  end
  system.message("tare: deleting the TPU " .. given.name)
  local done = process.run(words, { timeout = CALL_SECONDS })
  if not done.ok then return devices.complaint(done) end
end

--- Deletes the TPU if this run has created it. Raises if it may still be there.
---@param device tare.Device
---@param ctx tare.HardwareContext
function M.release(device, ctx)
  if not device.is_asked_for then return end
  local problem
  local function why_waiting()
    local ok, found, will_pass = pcall(try_to_delete, device, ctx)
    problem = found
    if ok and will_pass then return found end
  end
  for try = 1, DELETE_TRIES do
    -- `max_wait` has no say here, since it may be short and a TPU that stays is billed.
    local is_stuck = devices.await({ options = {} } --[[@as any]], why_waiting, READY_SECONDS)
    if not problem then return end
    if is_stuck or try == DELETE_TRIES or not process.sleep(try) then break end
  end
  options.refuse(("the TPU %s may still be up, and `tare gc` will try again: %s"):format(ctx.options.name, problem))
end

return M
