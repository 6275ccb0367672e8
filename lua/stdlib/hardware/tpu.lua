--- A Cloud TPU VM, or a slice of several workers.
local connections = require "tare.connection"
local devices = require "tare.devices"
local escape = require "tare.escape"
local http = require "tare.http"
local json = require "tare.json"
local options = require "tare.options"
local remotes = require "tare.remote"
local this_machine = require "tare.hardware.local"
local tpus = require "tare.cloud_tpu"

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
    queued = "boolean",
    existing = "boolean",
    run_on = "string",
    options = "table",
    dir = "string",
    probe = "string",
    max_wait = devices.quantity "s",
  },
}

local PLACES = { vm = true, ["first-worker"] = true, host = true }
local CONNECT_SECONDS = 600 -- gcloud may first have to give the TPU a key

local opened = {} ---@type tare.Connection[]
local workers = {} ---@type tare.Remote[] worker 0 is the first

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
  tpus.await_ready(ctx)
  local version = urls[1] and json.decode((http.request { url = urls[1] } or {}).body or "")
  return type(version) == "table" and version or {}
end

--- gcloud runs a broken command again, on whatever is left of its input. So it only holds the connection, and each
--- command is a plain ssh through that, which has no other way to the worker.
---@param given table<string, any>
---@param number integer from 0
---@param name string
local function start_connecting(given, number, name)
  local connection = connections.start(name, function(...)
    local words = tpus.gcloud(given, "ssh", "--worker=" .. number, "--", "-T", ...)
    return table.move(connections.OPTIONS, 1, #connections.OPTIONS, #words + 1, words)
  end)
  opened[number + 1] = connection
  workers[number + 1] = remotes.new(name, function(line)
    connection:ensure()
    return { "ssh", "-T", "-F/dev/null", "-S" .. connection.socket, "-oProxyCommand=false", "--", "worker", line }
  end)
end

---@param given table<string, any>
---@param count integer
local function connect(given, count)
  -- The first call may make a key and add it to the TPU, which several must not do at once.
  start_connecting(given, 0, count == 1 and given.name or "worker 0 of " .. given.name)
  opened[1]:await(CONNECT_SECONDS)
  for number = 1, count - 1 do
    start_connecting(given, number, ("worker %d of %s"):format(number, given.name))
  end
  for _, connection in ipairs(opened) do
    connection:await(CONNECT_SECONDS)
  end
end

--- Gives each worker its folder and its probe. The facts are the first one's.
---@param device tare.Device
---@param ctx tare.HardwareContext
local function prepare_workers(device, ctx)
  for i, worker in ipairs(workers) do
    local facts = worker:prepare(ctx.options.dir or ".cache/tare/tpu", not ctx.options.dir, ctx)
    if i == 1 then
      device.facts, device.directory = facts, worker.directory
    elseif worker.directory ~= device.directory then
      options.refuse(("%s has another home folder than worker 0"):format(worker.name), "give `dir` as a full path")
    end
  end
  device.workers = #workers
end

function M.check(given)
  for _, key in ipairs { "name", "zone", not given.existing and "runtime" or nil } do
    if not given[key] then options.refuse(("a TPU needs `%s`"):format(key), nil, key) end
  end
  if table.concat(given.options or {}, " "):find("%-%-labels") then
    options.refuse("give labels as the option `labels`, since tare adds one of its own", nil, "options")
  end
  if not given.name:find("^%w[%w_.-]*$") then options.refuse("`name` must be a TPU's name", nil, "name") end
  if not PLACES[given.run_on or "vm"] then
    options.refuse("`run_on` must be vm, first-worker or host", nil, "run_on")
  end
  if given.queued and given.existing then options.refuse("an `existing` TPU cannot be `queued`", nil, "queued") end
end

function M.find(given) return { { name = given.name, identity = ("tpu %s/%s"):format(given.zone, given.name) } } end

function M.survey(_, given)
  local node = tpus.describe(given)
  if given.existing then tpus.expect_alive(node, given.name) end
  return node and ("%s, %s"):format(node.acceleratorType or "TPU", node.state) or "not created yet"
end

function M.prepare(device, ctx)
  local given = ctx.options
  local node = tpus.acquire(device, ctx)
  local version = given.version_id and change_version(node, ctx) or {}
  local count = tpus.count_workers(node)
  device.env, device.facts = { TPU_NAME = given.name, TPU_ZONE = given.zone, TPU_PROJECT = given.project }, {}
  if given.run_on ~= "host" then
    connect(given, given.run_on == "first-worker" and 1 or math.max(count, 1))
    prepare_workers(device, ctx)
  end
  local facts = device.facts --[[@as table]]
  facts.accelerator, facts.runtime = node.acceleratorType or given.accelerator, node.runtimeVersion or given.runtime
  facts.build, facts.piper_id = version.currentVersion or version.buildLabel, version.piperOriginRevId
  facts.workers = count
end

---@param ctx tare.HardwareContext
---@return tare.Remote
local function current_worker(ctx) return workers[(ctx.worker or 0) + 1] end

function M.probe(device, role, ctx)
  if workers[1] then return current_worker(ctx):probe(role, ctx) end
  return this_machine.probe(device, role, ctx)
end

function M.diagnose(_, ctx)
  local ok, node = pcall(tpus.describe, ctx.options) -- that gcloud cannot say is no sign that the TPU is gone
  if ok then tpus.expect_alive(node, ctx.options.name) end
  for _, worker in ipairs(workers) do
    worker:run("true", { timeout = 120 })
  end
end

function M.restore(device, ctx)
  for i, worker in ipairs(workers) do
    -- A worker that has gone silent is not worth a new connection, and a slice has many.
    if not device.is_asked_for and opened[i]:is_open() then worker:tidy(ctx) end
    opened[i]:close()
  end
  tpus.release(device, ctx)
end

remotes.serve(M, current_worker)

return M
