--- What reporters that upload share: their options, their requests and their batches.
local http = require "tare.http"
local options = require "tare.options"
local text = require "tare.text"

local M = {}

local DEFAULT_BATCH = 500
local NOT_HTTP = "the URL must start with http:// or https://"
local BATCH_BYTES = 4 << 20 -- well under BigQuery's 10 MB, and proxies' usual limits

--- The recipe is stored with the run, so a password must not be in it.
---@param url any
---@param key string
local function check_url(url, key)
  if type(url) ~= "string" then options.refuse("`url` must be text", nil, key) end
  if url:find("^[^/]*//[^/?#]*:[^/?#]*@") or url:lower():find("%f[%w]password%s*=") then
    options.refuse("`url` must not hold a password, as it is stored", "use `password_env`, or `url_env`")
  end
end

---@param count any
---@param key string
local function check_count(count, key)
  local least = key == "batch" and 1 or 0
  if math.type(count) ~= "integer" or count < least then
    options.refuse(("`%s` must be a whole number, %d or more"):format(key, least), nil, key)
  end
end

--- A reporter's option types, with those of every upload.
---@param own? tare.OptionTypes
---@return tare.OptionTypes
function M.options(own)
  local types = { url = check_url, retries = check_count, batch = check_count, timeout = "number" }
  for _, key in ipairs { "url_env", "token_env", "user", "password_env" } do
    types[key] = "string"
  end
  for key, allowed in pairs(own or {}) do
    types[key] = allowed
  end
  return types
end

--- A reporter's `check`, for one that has no address of its own.
---@param given table<string, any>
---@param name string
function M.needs_url(given, name)
  if given.url and given.url_env then options.refuse("give `url` or `url_env`, not both", nil, "url_env") end
  if not (given.url or given.url_env) then
    options.refuse(('the reporter "%s" needs `url`'):format(name), ("on the command line: -O %s.url=URL"):format(name))
  end
end

--- `needs_url`, for one that speaks HTTP.
---@param given table<string, any>
---@param name string
function M.needs_http(given, name)
  M.needs_url(given, name)
  if given.url and not given.url:lower():find("^https?://") then options.refuse(NOT_HTTP, nil, "url") end
  if given.password_env and not given.user then options.refuse("`password_env` needs `user`", nil, "password_env") end
end

--- The reporter's address, from `url` or `url_env`.
---@param ctx tare.ReportContext
---@return string?
function M.url(ctx) return ctx.options.url_env and ctx:secret(ctx.options.url_env) or ctx.options.url end

--- One try at a request, a POST to the reporter's `url` unless it says otherwise, with the reporter's credentials.
--- Raises if no answer comes.
---@param ctx tare.ReportContext
---@param request tare.Request|table<string, any>
---@return tare.Response
function M.ask(ctx, request)
  local given = ctx.options
  request.url, request.method = request.url or M.url(ctx), request.method or "POST"
  request.retries, request.timeout, request.headers = 0, given.timeout, request.headers or {}
  if not request.url:lower():find("^https?://") then options.refuse(NOT_HTTP) end
  if given.token_env then request.headers.Authorization = "Bearer " .. ctx:secret(given.token_env) end
  if given.user then
    request.user, request.password = given.user, given.password_env and ctx:secret(given.password_env) or ""
  end
  local response, problem = http.request(request)
  return response or error(given.url_env and (problem or ""):gsub("^%S+", "$" .. given.url_env .. ":") or problem, 0)
end

--- Raises unless the status is a success: an error that is tried again if it may pass, and else a refusal.
---@param response tare.Response
---@return tare.Response
function M.accepted(response)
  local status = response.status
  if status // 100 == 2 then return response end
  local body = response.body:sub(1, 4096):gsub("^.*<Code>(.-)</Code>%s*<Message>(.-)</Message>.*", "%1: %2") -- S3's
  local reason = text.fit(text.printable((body:gsub("%s+", " "))), 400)
  local message = ("the server answered %d%s"):format(status, reason ~= "" and ": " .. reason or "")
  if status < 500 and status ~= 408 and status ~= 429 then options.refuse(message) end
  local problem = { message = message, wait = tonumber(response.headers["retry-after"] or "") }
  error(setmetatable(problem, { __tostring = function() return message end }))
end

--- `ask`, and then `accepted`.
---@param ctx tare.ReportContext
---@param request tare.Request|table<string, any>
---@return tare.Response
function M.request(ctx, request) return M.accepted(M.ask(ctx, request)) end

--- Joins lines into payloads of at most `batch` lines and 4 MiB. A longer line is a payload by itself.
---@param lines string[] without line ends
---@param ctx tare.ReportContext
---@return string[]
function M.batches(lines, ctx)
  local payloads, first, bytes = {}, 1, 0
  for i, line in ipairs(lines) do
    bytes = bytes + #line + 1
    if i == #lines or i - first + 1 >= (ctx.options.batch or DEFAULT_BATCH) or bytes + #lines[i + 1] > BATCH_BYTES then
      payloads[#payloads + 1], first, bytes = table.concat(lines, "\n", first, i) .. "\n", i + 1, 0
    end
  end
  return payloads
end

return M
