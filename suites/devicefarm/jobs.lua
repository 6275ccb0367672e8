--- The devices of a Device Farm run, each with its artifacts on this machine and its benchmark config.
local fs = require "tare.fs"
local http = require "tare.http"
local json = require "tare.json"
local options = require "tare.options"
local scan = require "tare.scan"

local M = {}

---@class tare.FarmArtifact
---@field type string
---@field name? string
---@field s3_url? string
---@field path string where it is, or would be
---@field problem? string why it is not there

---@class tare.FarmJob
---@field report table<string, any>
---@field app_type string
---@field name string the device's
---@field artifacts tare.FarmArtifact[]

local WANTED = {
  ANDROID_APP = { TESTSPEC_OUTPUT = true, CUSTOMER_ARTIFACT = true },
  IOS_APP = { TESTSPEC_OUTPUT = true },
}

--- In the order of their first artifacts; those with none come last. The first artifacts files had no reports.
---@param document table
---@param warnings string[]
---@return tare.FarmJob[]
function M.list(document, warnings)
  local jobs, by_arn, reports = {}, {}, {}
  for i, report in ipairs(document.job_reports or {}) do
    report.arn = report.arn or ("job report %d, without an arn"):format(i)
    reports[report.arn] = report
  end
  ---@param key string
  ---@param report table<string, any>
  ---@param artifact table<string, any>
  local function add(key, report, artifact)
    by_arn[key] = { report = report, artifacts = {}, app_type = artifact.app_type or report.app_type }
    jobs[#jobs + 1], by_arn[key].name = by_arn[key], artifact.job_name or report.name or "unknown"
  end
  for i, artifact in ipairs(document.artifacts or document) do
    if type(artifact) ~= "table" then options.refuse(("artifact %d is no object"):format(i)) end
    local key = artifact.job_arn or ("%s %s"):format(artifact.job_name, artifact.os)
    local report = reports[key]
      or not document.job_reports
        and {
          name = artifact.job_name,
          arn = artifact.job_arn or "",
          os = artifact.os,
          app_type = artifact.app_type,
          result = artifact.job_conclusion or "PASSED",
        }
    local wanted = WANTED[artifact.app_type]
    if wanted and report then
      if not by_arn[key] then add(key, report, artifact) end
      if wanted[artifact.type] then table.insert(by_arn[key].artifacts, artifact) end
    elseif WANTED.ANDROID_APP[artifact.type] then
      warnings[#warnings + 1] = ("artifact %d is of no known job or app, and is left out"):format(i)
    end
  end
  for _, report in ipairs(document.job_reports or {}) do
    if not by_arn[report.arn] then add(report.arn, report, {}) end
  end
  return jobs
end

---@param job tare.FarmJob
---@return boolean
function M.has_run(job) return job.report.result == "PASSED" or job.report.result == "WARNED" end

---@param jobs tare.FarmJob[]
---@param beside string the folder of the artifacts file
---@param scratch string
function M.fetch(jobs, beside, scratch)
  local requests, fetched = {}, {}
  for _, job in ipairs(jobs) do
    for _, artifact in ipairs(M.has_run(job) and job.artifacts or {}) do
      local url = tostring(artifact.s3_url or "")
      artifact.path, artifact.problem = fs.join(beside, url), url == "" and 'it has no "s3_url"' or nil
      if url:lower():find("^https?://") then
        artifact.path = ("%s/%d"):format(scratch, #requests + 1)
        requests[#requests + 1], fetched[#fetched + 1] = { url = url, path = artifact.path, retries = 2 }, artifact
      end
    end
  end
  for i, problem in pairs(http.download(requests)) do
    fetched[i].problem = problem
  end
end

---@param folder? string
---@param id string
---@return table?
function M.config(folder, id)
  local config = folder and json.decode(fs.read_text(fs.join(folder, id:gsub("[^%w._-]", "_") .. ".json")) or "")
  return type(config) == "table" and not config[1] and config or nil
end

--- The first config that a job's log names and that can be read.
---@param log string
---@param folder? string
---@return table?
function M.named_config(log, folder)
  local config
  local function take(id)
    config = M.config(folder, id)
    return config ~= nil
  end
  scan.lines(log, { { [[^The benchmark config is (\S+)]], take } })
  return config
end

return M
