--- Inserts the run's rows into PostgreSQL through `psql`, so that the user's own settings and password file apply.
local escape = require "tare.escape"
local options = require "tare.options"
local process = require "tare.process"
local rows = require "tare.rows"
local system = require "tare.system"
local text = require "tare.text"
local upload = require "tare.upload"

---@type tare.Reporter
local M = {
  ignores_series = true,
  options = upload.options { schema = "string", table = "string" },
  check = upload.needs_url,
  report = rows.upload,
}

local TYPES = {
  text = "text",
  json = "jsonb",
  time = "timestamptz",
  count = "bigint",
  number = "double precision",
  numbers = "double precision[]",
}
local UNDEFINED_TABLE = "42P01"
local PASSING_CLASSES = { ["08"] = true, ["40"] = true, ["53"] = true, ["57"] = true }

-- JSON columns arrive as text.
local INSERT = [[
INSERT INTO %s (%s) SELECT %s FROM json_to_recordset(%s::json) AS given (%s) ON CONFLICT (row_key) DO NOTHING;
]]
-- The lock keeps two first uploads from making the table at once.
local CREATE = [[
SELECT pg_advisory_xact_lock(hashtext('tare'));
CREATE TABLE IF NOT EXISTS %s (%s, PRIMARY KEY (row_key));
]]

---@param name string
---@return string
local function quote(name) return '"' .. name:gsub('"', '""') .. '"' end

--- A password in the URL goes to the environment, where other users cannot read it.
---@param ctx tare.ReportContext
---@return string url, table<string, string|number> environment
local function connection(ctx)
  local given, url = ctx.options, assert(upload.url(ctx))
  local secret = given.password_env or given.token_env
  local env = { PGUSER = given.user, PGPASSWORD = secret and ctx:secret(secret), PGCLIENTENCODING = "UTF8" }
  env.PGCONNECT_TIMEOUT, env.PGAPPNAME = math.ceil(given.timeout or 60), "tare"
  ---@param password string
  local function keep(password)
    env.PGPASSWORD = escape.from_url(password)
    system.keep_secret(env.PGPASSWORD --[[@as string]])
  end
  url = url:gsub("^([^/]*//[^/:@]*):([^/]*)@", function(start, password) return keep(password) or start .. "@" end)
  url = url
    :gsub("([?&])password=([^&]*)&?", function(mark, password) return keep(password) or mark end)
    :gsub("[?&]$", "")
  if url:find("password%s*=") then options.refuse("a password must be in a postgresql:// URL, or in `password_env`") end
  return url, env
end

--- The server's fault and its SQLSTATE. psql prints `SEVERITY:  STATE: message`, and only the state is the same in
--- every language. The classes 00 and 01 are notices and warnings. A failure to connect has no state.
---@param stderr string
---@return string? line, string? state
local function find_fault(stderr)
  for line in stderr:gmatch("[^\n]+") do
    local fault, state = line:match("(%S+:  ([%u%d][%u%d][%u%d][%u%d][%u%d]): .*)")
    if state and not state:find("^0[01]") then return fault, state end
  end
end

--- Runs statements as one transaction. Notices are switched off, since some have the state of an error.
---@param ctx tare.ReportContext
---@param statements string
---@return tare.ProcessResult
local function execute(ctx, statements)
  local url, env = connection(ctx)
  return process.run({ "psql", "-Xqw1", "-v", "ON_ERROR_STOP=1", "-v", "VERBOSITY=verbose", "-d", url, "-f", "-" }, {
    input = "SET LOCAL client_min_messages = error;\n" .. statements,
    env = env,
    timeout = 5 * (ctx.options.timeout or 60),
  })
end

--- Raises an error that is tried again if the fault may pass, and else a refusal.
---@param done tare.ProcessResult
local function raise_fault(done)
  local fault, state = find_fault(done.stderr)
  local cause = text.printable(fault or done.stderr:match("[^\n]+") or done.message or "")
  if not done.exit_code and not done.signal and not done.timed_out then
    options.refuse(cause, "Debian's package of psql is postgresql-client")
  end
  if state and not PASSING_CLASSES[state:sub(1, 2)] then options.refuse(cause) end
  -- Only its words tell a wrong password from a server that is down. In another language it costs a few more tries.
  if not state and cause:find("password") then options.refuse(cause) end
  error(cause, 0)
end

function M.send(payload, ctx)
  local given = ctx.options
  local name = (given.schema and quote(given.schema) .. "." or "") .. quote(given.table or "tare_results")
  -- The batch's own digest is a quoting mark that cannot occur in it.
  local mark = "$tare" .. text.digest(payload) .. "$"
  local list = mark .. "[" .. payload:sub(1, -2):gsub("\n", ",") .. "]" .. mark
  local as_sent = setmetatable({ json = "text" }, { __index = TYPES })
  local insert = INSERT:format(
    name,
    rows.declare(TYPES, '"%s"'),
    rows.declare(TYPES, '"%s"::%s'),
    list,
    rows.declare(as_sent, '"%s" %s')
  )
  local done = execute(ctx, insert)
  if done.ok then return end
  local _, state = find_fault(done.stderr)
  if state == UNDEFINED_TABLE then
    done = execute(ctx, CREATE:format(name, rows.declare(TYPES, '"%s" %s')) .. insert)
  end
  if not done.ok then raise_fault(done) end
end

return M
