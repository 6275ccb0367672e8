--- `tare resend`.
local json = require "tare.json"
local modules = require "tare.internal.modules"
local options = require "tare.options"
local outbox = require "tare.internal.outbox"
local pending = require "tare.internal.pending"
local reporting = require "tare.internal.reporting"
local system = require "tare.system"
local tables = require "tare.table"

local M = {}

---@class tare.WaitingUpload
---@field run string
---@field about tare.ReporterDescription
---@field rows integer[]

--- What no live tare is sending, by run and reporter.
---@param list tare.Pending
---@param chosen string[] reporters' names and starts of runs' ids
---@return tare.WaitingUpload[]
local function waiting(list, chosen)
  local uploads, by_key, is_used = {}, {}, {}
  for _, entry in ipairs(list:list()) do
    local is_chosen = #chosen == 0
    for _, word in ipairs(chosen) do
      if word == entry.about.name or entry.run:sub(1, #word) == word then
        is_chosen, is_used[word] = true, true
      end
    end
    if entry.kind == "upload" and is_chosen and not entry.is_claimed then
      local key = entry.run .. json.encode(entry.about)
      if not by_key[key] then
        by_key[key] = { run = entry.run, about = entry.about, rows = {} }
        uploads[#uploads + 1] = by_key[key]
      end
      table.insert(by_key[key].rows, entry.row)
    end
  end
  for _, word in ipairs(chosen) do
    if not is_used[word] then
      options.refuse(('nothing of "%s" is in the outbox'):format(word), "`tare resend --list` shows what is")
    end
  end
  return uploads
end

---@param uploads tare.WaitingUpload[]
local function show(uploads)
  local shown = tables.new { "run", "reporter", { "batches", align = "right" }, "to" }
  for _, upload in ipairs(uploads) do
    local given = upload.about.options
    shown:add {
      upload.run:sub(1, 8),
      upload.about.name,
      #upload.rows,
      given.url or given.url_env and "$" .. given.url_env,
    }
  end
  assert(system.write(shown:text()))
end

---@param upload tare.WaitingUpload
---@param changes table<string, any>
---@return tare.ActiveReporter
local function reporter_of(upload, changes)
  local given = upload.about.options
  if changes.url or changes.url_env then
    given.url, given.url_env = nil, nil
  end
  for key, value in pairs(changes) do
    given[key] = value
  end
  modules.set_directory(upload.about.search_directory)
  return reporting.load(upload.about)
end

---@param list tare.Pending
---@param upload tare.WaitingUpload
---@return integer sent
local function send(list, upload)
  return outbox.deliver { reporter = reporter_of(upload, {}), list = list, rows = upload.rows, is_repeat = true }
end

---@param request { chosen: string[], changes: table<string, table<string, any>>, lists: boolean, drops: boolean }
---@return integer exit_code
function M.command(request)
  if request.drops and #request.chosen == 0 then options.refuse("--drop needs a reporter's name or a run's id") end
  local list <close> = pending.open()
  local uploads, exit_code, names = waiting(list, request.chosen), 0, {}
  for _, upload in ipairs(uploads) do
    names[upload.about.name] = true
    -- Here, so that a bad option is refused before anything is sent.
    if request.changes[upload.about.name] then reporter_of(upload, request.changes[upload.about.name]) end
  end
  for name in pairs(next(names) and request.changes or {}) do
    if not names[name] then options.refuse(('-O names the reporter "%s", which has nothing waiting'):format(name)) end
  end
  if #uploads == 0 then
    system.message("tare: nothing is waiting in the outbox")
  elseif request.lists then
    show(uploads)
    return 0
  end
  for _, upload in ipairs(uploads) do
    local name = ('run %s, "%s"'):format(upload.run:sub(1, 8), upload.about.name)
    if request.drops then
      for _, row in ipairs(upload.rows) do
        if list:take(row) then list:remove(row) end
      end
      system.message(("tare: %s: dropped %d batch(es)"):format(name, #upload.rows))
    else
      local ok, outcome = pcall(send, list, upload)
      exit_code = ok and exit_code or 3
      system.message(
        ok and ("tare: %s: sent %d batch(es)"):format(name, outcome)
          or ("tare: error: %s: %s"):format(name, options.describe(outcome))
      )
    end
  end
  return exit_code
end

return M
