--- Turns the address of a recipe's data into the HTTP requests that fetch it.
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

---@alias tare.DataOptions { endpoint: string?, token_env: string?, retries: integer?, timeout: number? }

--- A store of objects, at one bucket or repository.
---@class tare.Bucket
---@field object fun(key: string): tare.DataObject
---@field list fun(prefix: string, add: fun(key: string, size: integer?))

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
---@return { status: integer, headers: table<string, string>, body: string }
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
  ---@param rest string curl signs it just as it is written, so it must be encoded, and a query sorted
  ---@return tare.DataObject
  local function signed(rest)
    local headers = user and { ["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD", ["x-amz-security-token"] = session }
    return { url = base .. rest, user = user, password = password, aws = region, headers = headers }
  end
  return {
    object = function(key) return signed("/" .. escape.url(key, "/")) end,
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

---@param bucket string
---@param given tare.DataOptions
---@return tare.Bucket
local function gcs(bucket, given)
  local endpoint = given.endpoint or variable "STORAGE_EMULATOR_HOST"
  local token = own_token(given) or variable("GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN")
  -- gcloud's token is for Google alone. Without gcloud, or a login, public objects can still be read.
  if not token and not endpoint then
    local done = process.run(
      { "gcloud", "auth", "print-access-token" },
      { timeout = 30, env = { CLOUDSDK_CORE_CHECK_GCE_METADATA = "false" } }
    )
    token = done.ok and done.stdout or nil
  end
  local base, headers =
    ("%s/storage/v1/b/%s/o"):format(endpoint_of(endpoint or "https://storage.googleapis.com"), bucket), bearer(token)
  return {
    object = function(key) return { url = ("%s/%s?alt=media"):format(base, escape.url(key)), headers = headers } end,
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

--- A key that ends in a slash is a folder, and so is one that names no object but has objects under it.
---@param bucket tare.Bucket
---@param key string
---@param url string
---@return tare.DataObject[], boolean is_folder
local function find_objects(bucket, key, url)
  local is_folder, objects = key == "" or key:find("/$") ~= nil, {}
  if not is_folder then
    local probe = bucket.object(key)
    probe.method = "HEAD"
    is_folder = ask(probe).status == 404
  end
  local prefix = key:gsub("([^/])$", "%1/")
  if not is_folder then
    objects[1] = bucket.object(key)
    objects[1].path = key:match("[^/]*$")
    return objects, false
  end
  bucket.list(prefix, function(name, size)
    local object = not name:find("/$") and bucket.object(name) -- consoles make empty objects to stand for folders
    if object then
      objects[#objects + 1], object.path, object.size = object, name:sub(#prefix + 1), size
    end
  end)
  if #objects == 0 then options.refuse(url .. " names no object, and none lies under it", "check the address") end
  return objects, true
end

---@param url string
---@param given tare.DataOptions
---@return { is_folder: boolean, objects: tare.DataObject[] }
function M.resolve(url, given)
  local scheme, rest = url:match("^(%w+)://(.*)$")
  local objects, is_folder
  if scheme == "http" or scheme == "https" then
    local name = (rest:match("^[^?#]*"):match("/([^/]+)$") or ""):gsub(
      "%%(%x%x)",
      function(code) return string.char(tonumber(code, 16)) end
    )
    objects, is_folder =
      {
        {
          url = url:gsub(" ", "%%20"),
          headers = bearer(own_token(given)),
          path = name:find("[^.]") and name:gsub("[/%c]", "_") or "data",
        },
      }, false
  elseif scheme == "s3" or scheme == "gs" then
    local bucket, key = rest:match("^([^/]*)/?(.*)$")
    objects, is_folder = find_objects((scheme == "s3" and s3 or gcs)(bucket, given), key, url)
  elseif scheme == "hf" then
    local bucket, key = hugging_face(rest, given)
    objects, is_folder = find_objects(bucket, key, url)
  else
    options.refuse(
      http.redacted(url) .. " has no known scheme",
      "data comes from a path, file://, https://, s3://, gs:// or hf://"
    )
  end
  for _, object in ipairs(objects) do
    object.retries, object.timeout = given.retries, given.timeout
  end
  return { is_folder = is_folder, objects = objects }
end

return M
