--- What the clients of all stores share: variables, tokens, endpoints and requests for listings.
local http = require "tare.http"
local options = require "tare.options"
local system = require "tare.system"

local M = {}

---@param ... string
---@return string? the first of these variables that is set
function M.variable(...)
  for _, name in ipairs { ... } do
    if (os.getenv(name) or "") ~= "" then return os.getenv(name) end
  end
end

--- Fills in `~` and variables, as the stores' own tools do in the paths of their settings.
---@param path string
---@return string
function M.expand_path(path)
  if path == "~" or path:find("^~/") then path = (M.variable "HOME" or "") .. path:sub(2) end
  path = path:gsub("%${([%w_]+)}", os.getenv)
  return (path:gsub("%$([%w_]+)", os.getenv))
end

local is_told = {} ---@type table<string, boolean>

--- A store is opened again for each address and each batch, and one warning is enough for them all.
---@param warning string
function M.warn_once(warning)
  if not is_told[warning] then system.message("tare: warning: " .. warning) end
  is_told[warning] = true
end

---@param token? string
---@return table<string, string>
function M.bearer(token)
  token = token and token:match("%S+")
  if token then system.keep_secret(token) end
  return { Authorization = token and "Bearer " .. token }
end

---@param given tare.DataOptions
---@return string?
function M.own_token(given)
  return given.token_env
    and (M.variable(given.token_env) or options.refuse(("the variable %s is not set"):format(given.token_env)))
end

---@param address string
---@return string
function M.endpoint_of(address)
  address = address:gsub("/+$", "")
  return address:find("://") and address or "http://" .. address
end

--- Raises unless the server gives the listing.
---@param request tare.Request
---@return string body, table<string, string> headers
function M.listing(request)
  local response, problem = http.request(request)
  response = response or options.refuse(problem --[[@as string]], "check the address and the network")
  if response.status ~= 200 then
    local reason = response.body:match("<Code>(.-)</Code>") or response.body:match('"message"%s*:%s*"(.-)"') or ""
    options.refuse(
      ("%s: the server answered %d %s"):format(http.redacted(request.url), response.status, reason),
      "check the address and the credentials: docs/reference/data.md lists the variables"
    )
  end
  return response.body, response.headers
end

return M
