--- The objects of Google's Cloud Storage, and the token that Google's services take.
local common = require "tare.buckets.common"
local escape = require "tare.escape"
local json = require "tare.json"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

local gcloud_token, gcloud_time = nil, -math.huge

--- That of the usual variables, or else gcloud's. Without gcloud, or a login, public objects can still be read.
---@param is_for_google boolean gcloud's token goes to no other server
---@return string?
function M.token(is_for_google)
  local token = common.variable("GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN")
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
function M.open(bucket, given)
  local endpoint = given.endpoint or common.variable "STORAGE_EMULATOR_HOST"
  local root, headers =
    common.endpoint_of(endpoint or "https://storage.googleapis.com"),
    common.bearer(common.own_token(given) or M.token(not endpoint))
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
        page = assert(json.decode((common.listing { url = url, headers = headers })))
        for _, item in ipairs(page.items or {}) do
          local may_arrive_unpacked = item.contentEncoding ~= nil
          add(item.name, not may_arrive_unpacked and tonumber(item.size) or nil)
        end
      until not page.nextPageToken
    end,
  }
end

return M
