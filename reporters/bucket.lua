--- Copies the result, the logs and the trials' files to S3 or Cloud Storage, under the run's id.
local buckets = require "tare.buckets"
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local system = require "tare.system"
local upload = require "tare.upload"

---@class tare.BucketReporter: tare.Reporter
local M = { options = upload.options { endpoint = "string" } }

local SEARCHED_BYTES = 64 << 20 -- a larger file is streamed as it is, with no search for secrets

function M.check(given, name)
  upload.needs_url(given, name)
  if given.url and not (given.url:find("^s3://[^/]") or given.url:find("^gs://[^/]")) then
    options.refuse("a bucket's `url` is s3://BUCKET/PREFIX or gs://BUCKET/PREFIX", nil, "url")
  end
end

--- A line for each object. The result comes last, so that a folder which has it is whole.
function M.report(result, ctx)
  local id, lines, seen = result.run.id, {}, {}
  local folder = fs.absolute(fs.join(system.workspace, "runs/" .. id)) .. "/"
  ---@param path? string
  local function add(path)
    -- An imported result may name any path, and only the run's own files are to leave the machine.
    if not path or seen[path] or path:sub(1, #folder) ~= folder or path:find("/%.%./") or not fs.kind(path) then
      return
    end
    seen[path], lines[#lines + 1] = true, json.encode { run = id, file = path:sub(#folder + 1) }
  end
  for _, case in ipairs(result.cases) do
    add(case.log)
    for _, trial in ipairs(case.trials) do
      add(trial.log)
      for _, path in ipairs(trial.files) do
        add(path)
      end
    end
  end
  lines[#lines + 1] = json.encode { run = id, file = "result.json", content = json.encode(result) }
  ctx:upload(upload.batches(lines, ctx))
end

--- Gives a function that uploads a file, or `content` in its place, to a key below the bucket's address.
---@param url string
---@param ctx tare.ReportContext
---@return fun(key: string, path: string, content?: string)
function M.open(url, ctx)
  local bucket, prefix = buckets.open(url, ctx.options)
  return function(key, path, content)
    local request = bucket.upload(prefix:gsub("([^/])$", "%1/") .. key)
    if content or fs.kind(path) ~= "directory" and (fs.size(path) or 0) <= SEARCHED_BYTES then
      request.body = system.blank_secrets(content or fs.read(path) or options.refuse(path .. " is gone"))
    else
      request.file = path
    end
    if request.body or fs.kind(path) == "file" then upload.request(ctx, request) end
  end
end

function M.send(payload, ctx)
  local put = M.open(assert(upload.url(ctx)), ctx)
  for line in payload:gmatch("[^\n]+") do
    local object = assert(json.decode(line))
    local key = object.run .. "/" .. object.file
    put(key, fs.join(system.workspace, "runs/" .. key), object.content)
  end
end

return M
