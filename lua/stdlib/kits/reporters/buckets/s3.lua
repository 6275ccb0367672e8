--- The objects of S3, and of servers that speak its protocol.
local aws_profile = require "tare.buckets.aws_profile"
local common = require "tare.buckets.common"
local escape = require "tare.escape"
local http = require "tare.http"
local options = require "tare.options"
local system = require "tare.system"

local M = {}

local XML_ENTITIES = { amp = "&", lt = "<", gt = ">", quot = '"', apos = "'" }
local DEFAULT_REGION = "us-east-1"
--- The settings by which a profile gets its keys from a program or a service. tare asks neither.
local INDIRECT_LOGINS = { "credential_process", "sso_session", "sso_start_url", "role_arn", "login_session" }

local answers = {} ---@type table<string, tare.Response> to the question for a bucket's region, by its address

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

--- A public bucket can still be read, so this is no error. Someone who has set up no login expects none.
---@param profile tare.AwsProfile
local function warn_of_no_keys(profile)
  local start = ('requests to S3 are anonymous, since the AWS profile "%s"'):format(profile.name)
  for _, setting in ipairs(INDIRECT_LOGINS) do
    if profile.settings[setting] then
      local hint = '`eval "$(aws configure export-credentials --format env)"` hands its keys to tare'
      common.warn_once(("%s gets its keys through `%s`; %s"):format(start, setting, hint))
      return
    end
  end
  if profile.name == "default" then return end
  common.warn_once(start .. (profile.is_found and " has no keys" or " is in neither of AWS's files"))
end

--- The keys of the options, or else of the environment, or else of the profile.
---@param given tare.DataOptions
---@param profile tare.AwsProfile
---@return string? id, string? secret, string? session
local function find_keys(given, profile)
  if given.user then return given.user, common.variable(given.password_env) end
  local id = common.variable "AWS_ACCESS_KEY_ID"
  if id then return id, common.variable "AWS_SECRET_ACCESS_KEY", common.variable "AWS_SESSION_TOKEN" end
  local settings = profile.settings
  if not settings.aws_access_key_id then warn_of_no_keys(profile) end
  return settings.aws_access_key_id, settings.aws_secret_access_key, settings.aws_session_token
end

---@param region string
---@return string
local function amazon_endpoint(region) return ("https://s3.%s.amazonaws.com"):format(region) end

--- S3 names a bucket's region in any answer about it, also in a refusal. If no answer comes, the next request says why.
---@param url string the bucket's
---@param given tare.DataOptions
---@return string? region, boolean is_elsewhere
local function ask_region(url, given)
  local answer = answers[url] or http.request { url = url, method = "HEAD", retries = 1, timeout = given.timeout }
  if not answer then return nil, false end
  if answer.status < 500 then answers[url] = answer end
  return (answer.headers["x-amz-bucket-region"] or ""):match("^[%w-]+$"), answer.status == 301
end

--- Where a bucket is, and the region to sign for. The user's region is only where to ask, as for AWS's own tools.
---@param bucket string
---@param given tare.DataOptions
---@param profile tare.AwsProfile
---@return string url, string region
local function locate(bucket, given, profile)
  local region = common.variable("AWS_REGION", "AWS_DEFAULT_REGION") or profile.settings.region
  local endpoint = given.endpoint
    or common.variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    or profile.settings.endpoint_url
  if not endpoint then
    region = region or DEFAULT_REGION
    region = ask_region(amazon_endpoint(region) .. "/" .. bucket, given) or region
    return amazon_endpoint(region) .. "/" .. bucket, region
  end
  local url = common.endpoint_of(endpoint) .. "/" .. bucket
  local own_region, is_elsewhere = ask_region(url, given)
  if own_region and is_elsewhere then
    options.refuse(
      ("%s: the bucket is in the region %s, which this endpoint does not serve"):format(http.redacted(url), own_region),
      "give that region's endpoint, or none"
    )
  end
  return url, region or own_region or DEFAULT_REGION
end

---@param bucket string
---@param given tare.DataOptions
---@return tare.Bucket
function M.open(bucket, given)
  local profile = aws_profile.read()
  local base, region = locate(bucket, given, profile)
  local user, password, session = find_keys(given, profile)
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
        local body = common.listing(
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

return M
