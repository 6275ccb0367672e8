--- Records for PyTorch's benchmark database, schema v3. Its uploader adds the time, the commit and the workflow.
local json = require "tare.json"

local M = {}

---@class tare.V3Parts
---@field benchmark { name: string, mode: string?, dtype: string?, extra_info: table? }
---@field model { name: string, type: string?, backend: string?, origins: string[]?, extra_info: table? }
---@field metric? { name: string, benchmark_values: number[], target_value: number?, extra_info: table? }
---@field runner? table<string, any> without one, the uploader describes its own machine

--- Every `extra_info` is a map of strings, and must not be written as an empty list.
---@param part table<string, any>
---@return table<string, any>
local function with_text_info(part)
  local copy = {}
  for key, value in pairs(part) do
    copy[key] = value
  end
  copy.extra_info = part.extra_info and json.object()
  for key, value in pairs(part.extra_info or {}) do
    copy.extra_info[key] = type(value) == "string" and value or json.encode(value)
  end
  return copy
end

--- One record, made of `benchmark`, `model`, `metric` and `runner`.
---@param parts tare.V3Parts
---@return table
function M.record(parts)
  return {
    benchmark = with_text_info(parts.benchmark),
    model = with_text_info(parts.model),
    metric = with_text_info(parts.metric),
    runners = parts.runner and { with_text_info(parts.runner) },
  }
end

--- The record by which the dashboard shows a failure. `benchmark.extra_info` should give its `failure_type`.
---@param parts tare.V3Parts
---@return table
function M.failure(parts)
  local metric = { name = "FAILURE_REPORT", benchmark_values = { 0 }, target_value = 0, extra_info = { method = "" } }
  return M.record { benchmark = parts.benchmark, model = parts.model, runner = parts.runner, metric = metric }
end

return M
