--- The files of a repository on the Hugging Face Hub.
local common = require "tare.buckets.common"
local escape = require "tare.escape"
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"

local M = {}

local FORM = "an hf:// address is hf://[models/|datasets/|spaces/|kernels/]OWNER/NAME[@REVISION][/PATH]"
local TYPES = { models = true, datasets = true, spaces = true, kernels = true }
local LARGEST_PLAIN_DOWNLOAD_BYTES = 50e9

---@class tare.HubAddress
---@field type string one of TYPES
---@field name string OWNER/NAME
---@field revision string encoded as one part of a URL's path
---@field key string

--- A revision ends at the first slash, except for the refs that the Hub itself makes. Any other has %2F for a slash.
---@param rest string what follows the @
---@return string revision, string key
local function split_revision(rest)
  local revision = rest:match("^refs/pr/%d+") or rest:match("^refs/convert/[%w_.-]+") or rest:match("^[^/]*")
  return escape.from_url(revision), (rest:sub(#revision + 1):gsub("^/", ""))
end

---@param address string without its scheme
---@return tare.HubAddress
local function parse(address)
  local first, after_first = address:match("^([^/]*)/(.*)$")
  if first == "buckets" then options.refuse("tare reads the Hub's repositories, but not its buckets", FORM) end
  local repository_type = "models"
  if TYPES[first] then
    repository_type, address = first, after_first
  end
  local name, rest = address:match("^([^/@]+/[^/@]+)(.*)$")
  if not name then options.refuse(FORM) end
  local revision, key = "", rest:sub(2)
  if rest:find("^@") then
    revision, key = split_revision(rest:sub(2))
  end
  if revision == "" then revision = "main" end
  return { type = repository_type, name = name, revision = escape.url(revision), key = key }
end

--- The token is looked for where the Hub's own library looks.
---@param given tare.DataOptions
---@return string?
local function find_token(given)
  local token = common.own_token(given) or common.variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")
  if token then return token end
  local home = common.variable "HF_HOME" or (common.variable "XDG_CACHE_HOME" or "~/.cache") .. "/huggingface"
  return (fs.read(common.expand_path(common.variable "HF_TOKEN_PATH" or home .. "/token")))
end

--- A mirror may still serve such a file, so it is tried.
---@param item { path: string, size: integer? }
local function warn_if_too_large(item)
  if (item.size or 0) <= LARGEST_PLAIN_DOWNLOAD_BYTES then return end
  local hint = "fetch it with `hf download`, and give its path"
  common.warn_once(("%s is over 50 GB, and the Hub serves such files only through Xet; %s"):format(item.path, hint))
end

---@param address string such as datasets/OWNER/NAME@REVISION/PATH
---@param given tare.DataOptions
---@return tare.Bucket, string key
function M.open(address, given)
  local parsed = parse(address)
  local endpoint = common.endpoint_of(given.endpoint or common.variable "HF_ENDPOINT" or "https://huggingface.co")
  local headers = common.bearer(find_token(given))
  -- The API names every type, but a model's files lie at the top of the site.
  local site = parsed.type == "models" and endpoint or endpoint .. "/" .. parsed.type
  local files = ("%s/%s/resolve/%s/"):format(site, parsed.name, parsed.revision)
  local tree = ("%s/api/%s/%s/tree/%s"):format(endpoint, parsed.type, parsed.name, parsed.revision)

  ---@param path string
  ---@return tare.DataObject
  local function object(path) return { url = files .. escape.url(path, "/"), headers = headers } end

  ---@param prefix string
  ---@param add fun(key: string, size: integer?)
  local function list(prefix, add)
    local folder = prefix == "" and "" or "/" .. escape.url(prefix:sub(1, -2), "/")
    local url = tree .. folder .. "?recursive=true" ---@type string?
    while url do
      local is_own_server = url:sub(1, #endpoint + 1) == endpoint .. "/"
      local body, answer = common.listing { url = url, headers = is_own_server and headers or nil }
      for _, item in ipairs(assert(json.decode(body))) do
        if item.type == "file" then
          warn_if_too_large(item)
          add(item.path, item.size)
        end
      end
      url = (answer.link or ""):match('<([^>]*)>;%s*rel="next"')
    end
  end

  return { object = object, list = list }, parsed.key
end

return M
