--- An upload is stored before it is sent, and removed only when its server has accepted it.
local json = require "tare.json"
local options = require "tare.options"
local pending = require "tare.internal.pending"
local process = require "tare.process"
local system = require "tare.system"
local upload = require "tare.upload"

local M = {}

local DEFAULT_RETRIES, LONGEST_WAIT_SECONDS = 3, 60

--- What one reporter has to send of one run.
---@class tare.Parcel
---@field reporter tare.ActiveReporter
---@field list? tare.Pending nil if the outbox could not take it
---@field rows integer[]
---@field payloads? string[] without them, they are taken from the outbox
---@field is_repeat? boolean

--- A run that is reported again must not wait twice for the same server.
---@param list tare.Pending
---@param reporter tare.ActiveReporter
---@param run_id string
---@param payloads string[]
---@param first_new integer the row of the first of these payloads
---@return boolean had_any
local function drop_twins(list, reporter, run_id, payloads, first_new)
  ---@param about tare.ReporterDescription
  ---@return string
  local function address(about)
    local parts = { about.name }
    for _, key in ipairs(options.keys(about.options)) do
      local is_manner = key == "retries" or key == "timeout" or key == "optional"
      if not is_manner then table.insert(parts, key .. json.encode(about.options[key])) end
    end
    return table.concat(parts, "\n")
  end
  local own, is_new, had_any = address(reporter.description), {}, false
  for _, payload in ipairs(payloads) do
    is_new[payload] = true
  end
  for _, entry in ipairs(list:list() or {}) do
    local is_alike = entry.kind == "upload" and entry.run == run_id and address(entry.about) == own
    if is_alike and entry.row < first_new and not entry.is_claimed and is_new[list:take(entry.row) or false] then
      had_any = list:remove(entry.row) or had_any
    end
  end
  return had_any
end

--- Without room in the workspace, sending is the best way left to save the result.
---@param reporter tare.ActiveReporter
---@param run_id string
---@param payloads string[]
---@return tare.Parcel
function M.add(reporter, run_id, payloads)
  for i, payload in ipairs(payloads) do
    payloads[i] = system.blank_secrets(payload)
  end
  local list, rows
  local _, problem = pcall(function()
    list = pending.open()
    rows = list:add("upload", run_id, reporter.description, payloads)
  end)
  if not rows then
    system.message(('tare: warning: what "%s" sends cannot be kept in the outbox: %s'):format(reporter.name, problem))
  end
  local is_repeat = list and rows and drop_twins(list, reporter, run_id, payloads, rows[1])
  return { reporter = reporter, list = rows and list, rows = rows or {}, payloads = payloads, is_repeat = is_repeat }
end

--- A `send` that ends in `return http.request { ... }` has not raised, whatever became of the request.
---@param reporter tare.ActiveReporter
---@param payload string
local function send_once(reporter, payload)
  local answer, problem = reporter.module.send(payload, reporter.ctx)
  if answer == false or answer == nil and problem ~= nil then error(problem or "`send` returned false", 0) end
  if type(answer) == "table" and math.type(answer.status) and answer.headers then upload.accepted(answer) end
end

--- A refusal is not tried again; any other error may pass.
---@param reporter tare.ActiveReporter
---@param payload string
---@param is_repeat boolean
---@return any problem nil once it is accepted
local function send(reporter, payload, is_repeat)
  local ctx, retries = reporter.ctx, reporter.ctx.options.retries or DEFAULT_RETRIES
  for failures = 0, math.huge do
    ctx.is_repeat = is_repeat or failures > 0
    local ok, problem = pcall(send_once, reporter, payload)
    if ok then return nil end
    local details = type(problem) == "table" and problem or {}
    local wait = math.min(math.max(details.wait or 0, 0.5 * 2 ^ failures), LONGEST_WAIT_SECONDS)
    if details.is_usage or failures >= retries or not process.sleep(wait) then
      return problem or "no cause was given"
    end
  end
end

--- Sends the batches in order, and raises if any is left. One that is refused holds no other up.
---@param parcel tare.Parcel
---@return integer sent
function M.deliver(parcel)
  local list, sent, left, first_problem, is_down = parcel.list, 0, 0, nil, false
  for i = 1, #(parcel.payloads or parcel.rows) do
    local payload = parcel.payloads and parcel.payloads[i] or list and list:take(parcel.rows[i])
    if payload then
      local problem = is_down and first_problem or send(parcel.reporter, payload, parcel.is_repeat or false)
      if problem then
        left, first_problem = left + 1, first_problem or problem
        is_down = is_down or not (type(problem) == "table" and problem.is_usage)
      else
        sent = sent + 1
        if list then list:remove(parcel.rows[i]) end
      end
    end
  end
  if left == 0 then return sent end
  local hint = type(first_problem) == "table" and first_problem.hint and first_problem.hint .. "; " or ""
  return options.refuse(
    tostring(first_problem),
    hint
      .. (
        list and ("the outbox keeps %d batch(es) for `tare resend`"):format(left) or "`tare report` can send it again"
      )
  )
end

return M
