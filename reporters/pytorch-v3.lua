--- Records for PyTorch's benchmark database: one for each metric of a case, or one for its failure.
local exports = require "tare.exports"
local json = require "tare.json"
local overview = require "tare.overview"
local pytorch = require "tare.pytorch"
local units = require "tare.units"

---@type tare.Reporter
local M = {
  ignores_series = true,
  options = { metrics = "string|table", name = "string", mode = "string", dtype = "string", backend = "string" },
}

--- The host's facts do not describe another device.
---@param case tare.Case
---@param run tare.Run
---@return table<string, any>?
local function runner_of(case, run)
  local device, host = run.devices[case.device] or {}, run.environment
  if (case.device or "local") ~= "local" then return { name = case.device, type = device.os or device.kind } end
  return host.host and { name = host.host, type = host.os, cpu_info = host.cpu, cpu_count = host.cpus }
end

---@param figure tare.Figure
---@return table
local function metric_of(figure)
  local metric, values = figure.metric, {}
  local unit = exports.steady_unit(metric.unit)
  for i, value in ipairs(metric.values[1] and metric.values or { figure.value }) do
    values[i] = units.convert(value, metric.unit, unit)
  end
  local summary = not metric.values[1] and (metric.median and "median" or "mean") or nil
  return {
    name = figure.name,
    benchmark_values = values,
    extra_info = { unit = unit, better = metric.better, summary = summary },
  }
end

function M.report(result, ctx)
  local given, lines = ctx.options, {}
  for _, exported in ipairs(exports.cases(result, given.metrics)) do
    local case = exported.case
    local params = case.params
    ---@type tare.V3Parts
    local parts = {
      benchmark = {
        name = given.name or result.run.name,
        mode = given.mode or params.mode,
        dtype = given.dtype or params.dtype,
        extra_info = { case = case.id, variant = exported.variant },
      },
      model = {
        name = params.model or (case.class and case.class .. "." or "") .. case.method,
        backend = given.backend or params.backend or exported.variant,
        extra_info = params,
      },
      runner = runner_of(case, result.run),
    }
    for _, figure in ipairs(exported.figures) do
      parts.metric = metric_of(figure)
      lines[#lines + 1] = json.encode(pytorch.record(parts))
    end
    if overview.STATUS_STYLES[case.status] == "red" then
      local info = parts.benchmark.extra_info --[[@as table]]
      info.failure_type, info.message = case.status, case.message
      lines[#lines + 1] = json.encode(pytorch.failure(parts))
    end
  end
  ctx:write("[", table.concat(lines, ",\n"), "]\n")
end

return M
