--- Runs a command's reporters. One that fails costs only its own output.
local fs = require "tare.fs"
local guard = require "tare.internal.guard"
local json = require "tare.json"
local modules = require "tare.internal.modules"
local options = require "tare.options"
local outbox = require "tare.internal.outbox"
local store = require "tare.store"
local system = require "tare.system"
local units = require "tare.units"

local M = {}

-- The heap grows to this percentage before it is collected. A whole result is built once and kept, so little is found.
local USUAL_PAUSE, PAUSE_FOR_WHOLE_RESULT = 200, 400
local NO_PAYLOADS = "ctx:upload takes a list of strings, such as { json.encode(result) }"

---@class tare.ReportContext
---@field options table<string, any> the recipe's and those of -O
---@field output? string the file that will get what is written; nil for standard output
---@field directory string where the reporter's relative paths start
---@field width? integer the columns of the terminal, if the output is one
---@field colour boolean
---@field is_repeat? boolean in `send`: the server may have had this payload before
---@field package problem? any
---@field package pieces (string|tare.Producer)[]
---@field package payloads string[]
local Context = {}
Context.__index = Context

--- Adds to the report. Numbers keep all their digits, and nil adds nothing.
---@param ... string|number|boolean|nil
function Context:write(...)
  if getmetatable(self) ~= Context then error("call ctx:write, with a colon", 2) end
  local pieces, given = self.pieces, table.pack(...)
  for i = 1, given.n do
    local piece = given[i]
    if type(piece) == "table" and not (getmetatable(piece) or {}).__tostring then
      error("ctx:write cannot write a table", 2)
    end
    if piece ~= nil then pieces[#pieces + 1] = type(piece) == "number" and units.exact(piece) or tostring(piece) end
  end
end

---@alias tare.Producer fun(add: fun(piece: string))

--- Adds a part that is too large to hold. `produce` is called when the report is written out, and gives it in pieces.
--- Secrets are blanked piece by piece, so a piece must not end inside a text that may hold one.
---@param produce tare.Producer
function Context:stream(produce)
  if type(produce) ~= "function" then error("ctx:stream takes a function", 2) end
  table.insert(self.pieces, produce)
end

--- Makes the reporter count as failed, with its output still written. For a fault that spoils only a part of it.
---@param problem any
function Context:fail(problem) self.problem = self.problem or problem end

--- Another stored run, named as for `tare report`; nil and a message if there is none.
---@param reference string
---@return tare.Result?, string?
function Context.run(_, reference) return store.result(reference) end

--- Puts payloads in the outbox. Once every report is written, the reporter's `send` gets each in turn.
---@param payloads string[]
function Context:upload(payloads)
  if type(payloads) ~= "table" or next(payloads) and not payloads[1] then error(NO_PAYLOADS, 2) end
  for _, payload in ipairs(payloads) do
    self.payloads[#self.payloads + 1] = type(payload) == "string" and payload or error(NO_PAYLOADS, 2)
  end
end

--- Without the line end that a secret read from a file comes with.
---@param name string
---@return string?
local function read_secret(name)
  local secret = (os.getenv(name) or ""):match("^(.-)[\r\n]*$")
  local in_json = json.encode(secret):sub(2, -2)
  for _, spelling in ipairs { json.encode(in_json):sub(2, -2), in_json, secret } do
    system.keep_secret(spelling)
  end
  return secret ~= "" and secret or nil
end

--- The value of an environment variable, which is blanked from then on in reports and messages.
---@param name string
---@return string
function Context.secret(_, name)
  return read_secret(name) or options.refuse(("the environment variable %s is not set"):format(name))
end

--- All that is needed to load a reporter again, from any folder.
---@class tare.ReporterDescription
---@field name string
---@field path? string
---@field directory string
---@field search_directory? string
---@field known? tare.KnownNames
---@field options table<string, any>

---@class tare.ActiveReporter
---@field name string
---@field description tare.ReporterDescription
---@field parcel? tare.Parcel
---@field module tare.Reporter
---@field is_built_in? boolean
---@field is_optional boolean
---@field has_failed? boolean
---@field ctx tare.ReportContext

local active = {} ---@type tare.ActiveReporter[]

---@param module tare.Reporter
---@param given table<string, any>
---@param name string
---@param known? tare.KnownNames
local function check_options(module, given, name, known)
  ---@type tare.OptionTypes?
  local types = module.options and { output = "string", optional = "boolean" }
  for key, allowed in pairs(module.options or {}) do
    types[key] = allowed
  end
  options.check(given, types, ('the reporter "%s"'):format(name))
  if module.check then module.check(given, name, known) end
  if module.send and given.output then
    options.refuse(('the reporter "%s" uploads, and has no output'):format(name), ("use -O %s.url=URL"):format(name))
  end
end

--- A reporter, or else that of the suite of that name.
---@param name string
---@return tare.Reporter, boolean is_built_in
local function find(name)
  local suite = not modules.exists("reporters", name)
    and modules.exists("suites", name)
    and modules.find("suites", name, "suite")
  if suite and suite.reporter then return suite.reporter, false end
  return modules.find("reporters", name, "reporter")
end

---@param given tare.ReporterDescription
---@return tare.ActiveReporter
function M.load(given)
  local module, is_built_in
  if given.path then
    module = modules.run_file(given.path)
  else
    module, is_built_in = find(given.name)
  end
  if type(module) ~= "table" or type(module.report) ~= "function" then
    options.refuse(("%s must return a table with a function `report`"):format(given.path or given.name))
  end
  check_options(module, given.options, given.name, given.known)
  -- From the start, so that the reporters before this one blank them too.
  for key, name in pairs(given.options) do
    if key:find("_env$") and not read_secret(tostring(name)) and not given.search_directory then
      system.message(
        ('tare: warning: the reporter "%s" needs the variable %s, which is not set'):format(given.name, name)
      )
    end
  end

  local output = given.options.output ~= "-" and given.options.output and tostring(given.options.output) or nil
  local ctx = setmetatable({
    options = given.options,
    output = output,
    directory = given.directory,
    colour = false,
    pieces = {},
    payloads = {},
  }, Context)
  if not output then
    ctx.width, ctx.colour = system.terminal()
  end
  return {
    name = given.name,
    description = {
      name = given.name,
      path = given.path and fs.absolute(given.path),
      directory = fs.absolute(given.directory),
      search_directory = fs.absolute(modules.directory()),
      options = given.options,
    },
    module = module,
    is_built_in = is_built_in,
    is_optional = given.options.optional == true,
    ctx = ctx,
  }
end

---@param given tare.ReporterDescription
---@return table<string, boolean> events which of a run's events it follows
function M.add(given)
  local reporter = M.load(given)
  local module, output = reporter.module, reporter.ctx.output
  for _, other in ipairs(output and not output:find("^/dev/") and active or {}) do
    if output and other.ctx.output and fs.absolute(other.ctx.output) == fs.absolute(output) then
      options.refuse(('the reporters "%s" and "%s" would both write %s'):format(other.name, given.name, output))
    end
  end
  active[#active + 1] = reporter
  return { on_start = module.on_start ~= nil, on_trial = module.on_trial ~= nil, on_case = module.on_case ~= nil }
end

--- An error without a place in the user's code gets the nearest line of it.
---@param problem any
---@return string
local function locate(problem)
  local message = options.describe(problem)
  for level = 2, message:find("%.lua:%d") and 0 or math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.source:find("^@") then return ("%s:%d: %s"):format(frame.short_src, frame.currentline, message) end
  end
  return message
end

---@param pieces (string|tare.Producer)[]
---@param write fun(text: string)
local function write_pieces(pieces, write)
  local function add(text) write(system.blank_secrets(text)) end
  local first_text = 1
  for i, piece in ipairs(pieces) do
    if type(piece) == "function" then
      add(table.concat(pieces, "", first_text, i - 1))
      piece(add)
      first_text = i + 1
    end
  end
  add(table.concat(pieces, "", first_text))
end

---@param ok? boolean
---@param problem? string
local function check_written(ok, problem)
  if not ok then error(problem, 0) end
end

---@param ctx tare.ReportContext
local function deliver(ctx)
  local pieces = ctx.pieces
  ctx.pieces = {}
  if ctx.output then
    check_written(fs.write(ctx.output, function(write) write_pieces(pieces, write) end))
  else
    write_pieces(pieces, function(text) check_written(system.write(text)) end)
  end
end

--- Sends what has been written so far, if the output is standard output. A file is written whole, at the end.
function Context:flush()
  if not self.output then deliver(self) end
end

--- Runs an action of a reporter's. Its failure costs no other report.
---@param reporter tare.ActiveReporter
---@param action fun()
local function attempt(reporter, action)
  if reporter.has_failed then return end
  -- Ctrl-C ends a user's reporter, which may be stuck, but lets the built-in ones finish.
  local call = reporter.is_built_in and xpcall or guard.xpcall
  local ok, problem = call(action, locate)
  reporter.has_failed = not ok
  if not ok then
    system.message(
      ('tare: %s: the reporter "%s" failed: %s'):format(
        reporter.is_optional and "warning" or "error",
        reporter.name,
        problem
      )
    )
  end
end

---@param event "on_start"|"on_trial"|"on_case"
---@param ... table
function M.notify(event, ...)
  for _, reporter in ipairs(active) do
    local arguments = { ... }
    arguments[#arguments + 1] = reporter.ctx
    if reporter.module[event] then
      attempt(reporter, function()
        reporter.module[event](table.unpack(arguments))
        reporter.ctx:flush()
      end)
    end
  end
end

--- A reporter that is made from a built-in one inherits its flag, but its own `report` may change or sort the cases.
--- So a flag that names a function holds for that function alone.
---@param module tare.Reporter
---@return boolean
local function takes_views(module) return module.loads_on_demand == true or module.loads_on_demand == module.report end

---@param reporter tare.ActiveReporter
---@param result tare.Result
local function write_report(reporter, result)
  -- A view of the cases holds the store still, so it is closed as soon as the report is out.
  local _ <close> = type(result.cases) == "userdata" and result.cases or nil
  local returned = reporter.module.report(result, reporter.ctx)
  if type(returned) == "string" and #reporter.ctx.pieces == 0 then
    error("`report` returned text; give it to ctx:write", 0)
  end
  deliver(reporter.ctx)
end

---@param load_result fun(with_series: boolean, is_on_demand?: boolean): tare.Result
---@return boolean ok false if a reporter that is not optional has failed
function M.report(load_result)
  local ok, whole_result, with_series = true, nil, false
  for _, reporter in ipairs(active) do
    if not (reporter.module.ignores_series or takes_views(reporter.module)) then with_series = true end
  end
  for _, reporter in ipairs(active) do
    attempt(reporter, function()
      local result
      if takes_views(reporter.module) then
        collectgarbage("incremental", USUAL_PAUSE)
        result = load_result(not reporter.module.ignores_series, true)
      else
        collectgarbage("incremental", PAUSE_FOR_WHOLE_RESULT)
        whole_result = whole_result or load_result(with_series)
        result = whole_result
      end
      write_report(reporter, result)
      if reporter.ctx.payloads[1] then
        if not reporter.module.send then error("ctx:upload needs a function `send`", 0) end
        reporter.parcel = outbox.add(reporter, result.run.id, reporter.ctx.payloads)
      end
    end)
    if not reporter.is_built_in then whole_result = nil end -- it may have sorted or changed what it was given
  end
  for _, reporter in ipairs(active) do
    attempt(reporter, function()
      if reporter.parcel then outbox.deliver(reporter.parcel) end
      if reporter.ctx.problem then error(reporter.ctx.problem, 0) end
    end)
    ok = ok and (reporter.is_optional or not reporter.has_failed)
  end
  return ok
end

--- Refuses a reporter that cannot show a history, before the work of reading one.
function M.expect_history()
  for _, reporter in ipairs(active) do
    if type(reporter.module.history) ~= "function" then
      options.refuse(
        ('the reporter "%s" cannot show a history'):format(reporter.name),
        "use table, markdown, json, html, or a file of yours with a function `history`"
      )
    end
  end
end

---@param history tare.History
---@return boolean ok false if a reporter that is not optional has failed
function M.history(history)
  if #history.lines == 0 then
    system.message(("tare: no such measurement is stored in %s; `tare history` shows all"):format(system.workspace))
  end
  local ok = true
  for i, reporter in ipairs(active) do
    attempt(reporter, function()
      local may_spoil = not reporter.is_built_in and i < #active
      reporter.module.history(may_spoil and json.decode(json.encode(history)) or history, reporter.ctx)
      deliver(reporter.ctx)
    end)
    ok = ok and (reporter.is_optional or not reporter.has_failed)
  end
  return ok
end

return M
