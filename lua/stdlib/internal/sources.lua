--- Turns the address of a recipe's data into the HTTP requests that fetch it.
local buckets = require "tare.buckets"
local escape = require "tare.escape"
local http = require "tare.http"
local options = require "tare.options"

local M = {}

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
    local response, problem = http.request(probe)
    is_folder = (response or options.refuse(problem --[[@as string]], "check the address and the network")).status
      == 404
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
    local name = escape.from_url(rest:match("^[^?#]*"):match("/([^/]+)$") or "")
    objects, is_folder =
      {
        {
          url = url:gsub(" ", "%%20"),
          headers = buckets.token_headers(given),
          path = name:find("[^.]") and name:gsub("[/%c]", "_") or "data",
        },
      }, false
  elseif scheme == "s3" or scheme == "gs" or scheme == "hf" then
    local bucket, key = buckets.open(url, given)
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
