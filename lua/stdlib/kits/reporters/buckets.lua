--- S3, Cloud Storage and Hugging Face: the requests that read and write their objects, with the usual credentials.
local escape = require "tare.escape"
local fs = require "tare.fs"
local http = require "tare.http"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

---@class tare.DataObject: tare.Request
---@field path? string
---@field size? integer

---@class tare.DataOptions
---@field endpoint? string
---@field token_env? string
---@field user? string with `password_env`, S3's keys
---@field password_env? string
---@field retries? integer
---@field timeout? number

--- A store of objects, at one bucket or repository.
---@class tare.Bucket
---@field object fun(key: string): tare.DataObject
---@field list fun(prefix: string, add: fun(key: string, size: integer?))
---@field upload? fun(key: string): tare.DataObject without its body

local XML_ENTITIES = { amp = "&", lt = "<", gt = ">", quot = '"', apos = "'" }

---@param ... string
---@return string? the first of these variables that is set
local function variable(...)
  for _, name in ipairs { ... } do
    if (os.getenv(name) or "") ~= "" then return os.getenv(name) end
  end
end

---@param token? string
---@return table<string, string>
local function bearer(token)
  token = token and token:match("%S+")
  if token then system.keep_secret(token) end
  return { Authorization = token and "Bearer " .. token }
end

---@param given tare.DataOptions
---@return string?
local function own_token(given)
  return given.token_env
    and (variable(given.token_env) or options.refuse(("the variable %s is not set"):format(given.token_env)))
end

---@param address string
---@return string
local function endpoint_of(address)
  address = address:gsub("/+$", "")
  return address:find("://") and address or "http://" .. address
end

---@param request tare.Request
---@return tare.Response
local function ask(request)
  local response, problem = http.request(request)
  return response or options.refuse(problem --[[@as string]], "check the address and the network")
end

---@param request tare.Request
---@return string body, table<string, string> headers
local function listing(request)
  local response = ask(request)
  if response.status ~= 200 then
    local reason = response.body:match("<Code>(.-)</Code>") or response.body:match('"message"%s*:%s*"(.-)"') or ""
    options.refuse(
      ("%s: the server answered %d %s"):format(http.redacted(request.url), response.status, reason),
      "check the address and the credentials: docs/data.md lists the variables"
    )
  end
  return response.body, response.headers
end

---@param xml string
---@return string
local function xml_text(xml)
  return (
    xml:gsub(
      "&(#?%w+);",
      function(name) return XML_ENTITIES[name] or utf8.char(tonumber("0" .. name:sub(2)) or 0xFFFD) end
    )
  )
end

--- The keys of the environment, or else of the profile in the usual file.
---@return string?, string?, string?
local function aws_keys()
  if variable "AWS_ACCESS_KEY_ID" then
    return variable "AWS_ACCESS_KEY_ID", variable "AWS_SECRET_ACCESS_KEY", variable "AWS_SESSION_TOKEN"
  end
  local file = fs.read_text(variable "AWS_SHARED_CREDENTIALS_FILE" or (variable "HOME" or "") .. "/.aws/credentials")
    or ""
  file = ("\n" .. file):gsub("\n%s*[#;][^\n]*", "") -- a line that is commented out may hold an old key
  for name, section in file:gmatch("%[([^%]\n]*)%]([^%[]*)") do
    if name == (variable "AWS_PROFILE" or "default") then
      return section:match("aws_access_key_id%s*=%s*(%S+)"),
        section:match("aws_secret_access_key%s*=%s*(%S+)"),
        section:match("aws_session_token%s*=%s*(%S+)")
    end
  end
end

---@param bucket string
---@param given tare.DataOptions
---@return tare.Bucket
local function s3(bucket, given)
  local endpoint, region =
    given.endpoint or variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), variable("AWS_REGION", "AWS_DEFAULT_REGION")
  if not endpoint and not region then
    region = ask({ url = "https://s3.amazonaws.com/" .. bucket, method = "HEAD" }).headers["x-amz-bucket-region"]
  end
  region = region or "us-east-1"
  local base = endpoint_of(endpoint or ("https://s3.%s.amazonaws.com"):format(region)) .. "/" .. bucket
  local user, password, session = aws_keys()
  if given.user then
    user, password, session = given.user, variable(given.password_env), nil
  end
  system.keep_secret(password or "")
  system.keep_secret(session or "")
  ---@param rest string curl signs it just as it is written, so it must be encoded, and a query sorted
  ---@return tare.DataObject
  local function signed(rest)
    local headers = user and { ["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD", ["x-amz-security-token"] = session }
    return { url = base .. rest, user = user, password = password, aws = region, headers = headers }
  end
  return {
    object = function(key) return signed("/" .. escape.url(key, "/")) end,
    upload = function(key)
      local request = signed("/" .. escape.url(key, "/"))
      request.method, request.headers = "PUT", request.headers or {}
      request.headers["Content-Type"] = "application/octet-stream"
      return request
    end,
    list = function(prefix, add)
      local token
      repeat
        local body = listing(
          signed(
            ("?%slist-type=2&prefix=%s"):format(
              token and "continuation-token=" .. escape.url(xml_text(token)) .. "&" or "",
              escape.url(prefix)
            )
          )
        )
        for entry in body:gmatch("<Contents>(.-)</Contents>") do
          add(xml_text(entry:match("<Key>(.-)</Key>")), tonumber(entry:match("<Size>(%d+)")))
        end
        token = body:match("<NextContinuationToken>(.-)</NextContinuationToken>")
      until (token or "") == ""
    end,
  }
end

local gcloud_token, gcloud_time = nil, -math.huge

--- That of the usual variables, or else gcloud's. Without gcloud, or a login, public objects can still be read.
---@param is_for_google boolean gcloud's token goes to no other server
---@return string?
function M.google_token(is_for_google)
  local token = variable("GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN")
  if not token and is_for_google and system.clock() - gcloud_time > 60 then
    local done = process.run(
      { "gcloud", "auth", "print-access-token" },
      { timeout = 30, env = { CLOUDSDK_CORE_CHECK_GCE_METADATA = "false" } }
    )
    gcloud_token, gcloud_time = done.ok and done.stdout or nil, system.clock()
  end
  token = (token or is_for_google and gcloud_token or ""):match("%S+")
  system.keep_secret(token or "")
  return token
end

---@param bucket string
---@param given tare.DataOptions
---@return tare.Bucket
local function gcs(bucket, given)
  local endpoint = given.endpoint or variable "STORAGE_EMULATOR_HOST"
  local root, headers =
    endpoint_of(endpoint or "https://storage.googleapis.com"), bearer(own_token(given) or M.google_token(not endpoint))
  local base = ("%s/storage/v1/b/%s/o"):format(root, bucket)
  return {
    object = function(key) return { url = ("%s/%s?alt=media"):format(base, escape.url(key)), headers = headers } end,
    upload = function(key)
      return {
        url = ("%s/upload/storage/v1/b/%s/o?uploadType=media&name=%s"):format(root, bucket, escape.url(key)),
        method = "POST",
        headers = { Authorization = headers.Authorization, ["Content-Type"] = "application/octet-stream" },
      }
    end,
    list = function(prefix, add)
      local page = {}
      repeat
        local url = base
          .. "?prefix="
          .. escape.url(prefix)
          .. (page.nextPageToken and "&pageToken=" .. escape.url(page.nextPageToken) or "")
        page = assert(json.decode((listing { url = url, headers = headers })))
        for _, item in ipairs(page.items or {}) do
          local may_arrive_unpacked = item.contentEncoding ~= nil
          add(item.name, not may_arrive_unpacked and tonumber(item.size) or nil)
        end
      until not page.nextPageToken
    end,
  }
end

---@param address string such as datasets/OWNER/NAME@REVISION/PATH
---@param given tare.DataOptions
---@return tare.Bucket, string key
local function hugging_face(address, given)
  local sort, rest = address:match("^(datasets)/(.*)$")
  local name, revision, key = (rest or address):match("^([^/]+/[^/@]+)@?([^/]*)/?(.*)$")
  if not name then options.refuse("an hf:// address is hf://[datasets/]OWNER/NAME[@REVISION][/PATH]") end
  revision = revision == "" and "main" or revision
  local endpoint = endpoint_of(given.endpoint or variable "HF_ENDPOINT" or "https://huggingface.co")
  local headers = bearer(
    own_token(given)
      or variable "HF_TOKEN"
      or fs.read((variable "HF_HOME" or (variable "HOME" or "") .. "/.cache/huggingface") .. "/token")
  )
  return {
    object = function(path)
      return {
        url = ("%s/%s%s/resolve/%s/%s"):format(
          endpoint,
          sort and sort .. "/" or "",
          name,
          revision,
          escape.url(path, "/")
        ),
        headers = headers,
      }
    end,
    list = function(prefix, add)
      local folder = prefix == "" and "" or "/" .. escape.url(prefix:sub(1, -2), "/")
      ---@type string?
      local url = ("%s/api/%s/%s/tree/%s%s?recursive=true"):format(endpoint, sort or "models", name, revision, folder)
      while url do
        local body, answer =
          listing { url = url, headers = url:sub(1, #endpoint + 1) == endpoint .. "/" and headers or nil }
        for _, item in ipairs(assert(json.decode(body))) do
          if item.type == "file" then add(item.path, item.size) end
        end
        url = (answer.link or ""):match('<([^>]*)>;%s*rel="next"')
      end
    end,
  },
    key
end

--- The store of an s3://, gs:// or hf:// address, and the key that the address has in it.
---@param url string
---@param given tare.DataOptions
---@return tare.Bucket, string key
function M.open(url, given)
  local scheme, rest = url:match("^(%w+)://(.*)$")
  if scheme == "hf" then return hugging_face(rest, given) end
  local open = ({ s3 = s3, gs = gcs })[scheme] or options.refuse(http.redacted(url) .. " is no bucket's address")
  local bucket, key = rest:match("^([^/]*)/?(.*)$")
  return open(bucket, given), key
end

--- The header for the token that `token_env` names, if it names one.
---@param given tare.DataOptions
---@return table<string, string>
function M.token_headers(given) return bearer(own_token(given)) end

return M
