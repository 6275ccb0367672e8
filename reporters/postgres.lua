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

--- Runs statements as one transaction. Raises on a fault other than a missing table.
---@param ctx tare.ReportContext
---@param statements string
---@return boolean has_table
local function execute(ctx, statements)
  local url, env = connection(ctx)
  local done = process.run(
    { "psql", "-Xqw1", "-v", "ON_ERROR_STOP=1", "-v", "VERBOSITY=verbose", "-d", url, "-f", "-" },
    { input = statements, env = env, timeout = 5 * (ctx.options.timeout or 60) }
  )
  local state = done.stderr:match("ERROR: +(%w%w%w%w%w):")
  if done.ok or state == UNDEFINED_TABLE and not statements:find("^SELECT") then return done.ok end
  local cause = text.printable(done.stderr:match("ERROR:[^\n]*") or done.stderr:match("[^\n]+") or done.message or "")
  if not done.exit_code and not done.signal and not done.timed_out then
    options.refuse(cause, "Debian's package of psql is postgresql-client")
  end
  if state and not PASSING_CLASSES[state:sub(1, 2)] or cause:find("password") then options.refuse(cause) end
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
  if not execute(ctx, insert) then execute(ctx, CREATE:format(name, rows.declare(TYPES, '"%s" %s')) .. insert) end
end

return M
