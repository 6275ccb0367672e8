--- What ExecuTorch's benchmark apps leave behind: a JSON file in a zip on Android, and XCTest's lines on iOS.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local scan = require "tare.scan"
local stats = require "tare.stats"
local xctest = require "tare.suites.xctest"

local M = {}

---@class tare.FarmResult
---@field metric string with its unit, as in "model_load_time(ms)"
---@field value number
---@field target number
---@field method string
---@field model string
---@field backend string
---@field os? string
---@field memory number|string

-- XCTest's kB is 1,000 bytes, but dashboards hold a 1,024th of it.
local CLOCK, PEAK = "Clock Monotonic Time", "Memory Peak Physical"
local IOS_METRICS = {
  load = { [CLOCK] = "model_load_time(ms)", [PEAK] = "peak_load_mem_usage(mb)" },
  forward = { [CLOCK] = "avg_inference_latency(ms)", [PEAK] = "peak_inference_mem_usage(mb)" },
  generate = {
    [CLOCK] = "generate_time(ms)",
    [PEAK] = "peak_generate_mem_usage(mb)",
    ["Tokens Per Second"] = "token_per_sec",
  },
}
local FACTORS = { [CLOCK] = 1000, [PEAK] = 1 / 1024 }
local BACKENDS = { "xnnpack", "coreml", "mps", "qnn", "vulkan", "llama3" }

---@param archive string
---@param folder string a new one to unpack it in
---@return tare.FarmResult[], string? problem with an item that is left out
function M.android(archive, folder)
  local ok, problem = fs.extract(archive, folder)
  if not ok then options.refuse(tostring(problem)) end
  local content
  for _, path in ipairs(fs.files(folder)) do
    content = content or path:find("benchmark_results.json", #folder, true) and scan.text(path) or nil
  end
  if not (content or ""):find("%S") then return {} end
  local rows, fault = json.decode(content --[[@as string]])
  if type(rows) ~= "table" then options.refuse("benchmark_results.json: " .. (fault or "it is no list")) end
  local results, flaw = {}, nil
  for i, row in ipairs(rows) do
    row = type(row) == "table" and row or {}
    local model, device, value = row.benchmarkModel or {}, row.deviceInfo, row.actualValue or row.actual
    local is_sound = type(row.metric) == "string" and type(value) == "number" and value - value == 0
    flaw = flaw or not is_sound and ("item %d of benchmark_results.json has no metric or no number"):format(i) or nil
    local version = not device and (row.arch or ""):match("/%s*(%S+)")
    results[#results + 1] = is_sound
        and {
          metric = row.metric,
          value = value,
          target = row.targetValue or row.target or 0,
          method = "",
          model = model.name or "",
          backend = model.backend or "",
          os = device and device.os or version and "Android " .. version or nil,
          memory = device and device.availMem or "",
        }
      or nil
  end
  return results, flaw
end

--- A model's name may have `_` in it, so a backend that is known by name says where that ends.
---@param file string
---@return string model, string backend
local function split_model(file)
  for _, backend in ipairs(BACKENDS) do
    local model, rest = file:match("^(.+)_(" .. backend .. "%f[%W].*)$")
    if model then return model, rest end
  end
  local model, rest = file:match("^([^_]+)_(.+_.+)$")
  return model or file, rest or ""
end

---@param log string
---@return tare.FarmResult[]
function M.ios(log)
  local results, last = {}, nil
  local rule = xctest.measurements(function(found)
    local method, rest = found.test:match("test_(%a+)_(.*)$")
    local metric = (IOS_METRICS[method] or {})[found.metric]
    local average = found.average ~= 0 and found.average or stats.reduce(found.values, "mean")
    if not (metric and average and average >= 0) then return end
    local file = rest:match("^(.-)_pte") or rest:gsub("^models_", ""):gsub("_iP[ha].*", ""):gsub("_iP?a?d?OS_.*", "")
    local model, backend = split_model(file)
    local version = rest:match("OS_(%d[%d_.]*)")
    results[#results + (last == found.test .. metric and 0 or 1)] = {
      metric = metric,
      value = average * (FACTORS[found.metric] or 1),
      target = 0,
      method = method,
      model = model,
      backend = backend,
      os = version and "iOS " .. version:gsub("_$", ""):gsub("_", "."),
      memory = 0,
    }
    last = found.test .. metric
  end)
  scan.lines(log, { rule })
  return results
end

return M
