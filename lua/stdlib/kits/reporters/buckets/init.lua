--- S3, Cloud Storage and Hugging Face: the requests that read and write their objects, with the usual credentials.
local common = require "tare.buckets.common"
local gcs = require "tare.buckets.gcs"
local http = require "tare.http"
local hugging_face = require "tare.buckets.hugging_face"
local options = require "tare.options"
local s3 = require "tare.buckets.s3"

local M = { google_token = gcs.token }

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

--- The store of an s3://, gs:// or hf:// address, and the key that the address has in it.
---@param url string
---@param given tare.DataOptions
---@return tare.Bucket, string key
function M.open(url, given)
  local scheme, rest = url:match("^(%w+)://(.*)$")
  if scheme == "hf" then return hugging_face.open(rest, given) end
  local open = ({ s3 = s3.open, gs = gcs.open })[scheme]
    or options.refuse(http.redacted(url) .. " is no bucket's address")
  local bucket, key = rest:match("^([^/]*)/?(.*)$")
  return open(bucket, given), key
end

--- The header for the token that `token_env` names, if it names one.
---@param given tare.DataOptions
---@return table<string, string>
function M.token_headers(given) return common.bearer(common.own_token(given)) end

return M
