--- What TransformerEngine's summary writes: a table for each model configuration and, given a `history` folder, the
--- pipeline's file and the plots there.
local chart = require "tare.chart"
local fs = require "tare.fs"
local history = require "tare.suites.megatron.history"
local options = require "tare.options"
local overview = require "tare.overview"
local system = require "tare.system"
local tables = require "tare.table"

---@type tare.Reporter
local M = { ignores_series = true, options = { history = "any" } }

local RUNS_PLOTTED = 100
local PLOTS = {
  { field = "loss", name = "loss", label = "LM-Loss" },
  { field = "step_time", name = "perf", label = "Time per step (ms)" },
}

--- A case is called CONFIG/EXPERIMENT, after its log.
---@param case tare.Case
---@return tare.MegatronRow
local function row_of(case)
  local config, experiment = case.id:match("^(.-)/(.*)$")
  local row = { config = config or case.class or "megatron", experiment = experiment or case.id }
  for _, name in ipairs { "loss", "perplexity", "step_time" } do
    row[name] = (case.metrics[name] or {}).mean
  end
  return row
end

---@param rows tare.MegatronRow[]
---@param ctx tare.ReportContext
local function write_tables(rows, ctx)
  local by_config = {}
  for _, row in ipairs(rows) do
    by_config[row.config] = by_config[row.config]
      or tables.new { "Config", "Loss", "Perplexity", "Avg time per step (ms)" }
    local figures = { history.rounded(row.loss), history.rounded(row.perplexity), history.rounded(row.step_time) }
    by_config[row.config]:add { row.experiment, table.unpack(row.step_time and figures or { "-", "-", "failed" }) }
  end
  for _, config in ipairs(options.keys(by_config)) do
    ctx:write(by_config[config]:boxed(config))
  end
end

--- For each configuration and experiment, its row in each pipeline that has one.
---@param pipelines tare.MegatronRow[][]
---@return table<string, table<string, table<integer, tare.MegatronRow>>>
local function by_experiment(pipelines)
  local configs = {}
  for position, rows in ipairs(pipelines) do
    for _, row in ipairs(rows) do
      configs[row.config] = configs[row.config] or {}
      configs[row.config][row.experiment] = configs[row.config][row.experiment] or {}
      configs[row.config][row.experiment][position] = row
    end
  end
  return configs
end

---@param directory string
local function write_plots(directory)
  local pipelines = history.read(directory, RUNS_PLOTTED)
  for config, experiments in pairs(by_experiment(pipelines)) do
    for _, plot in ipairs(PLOTS) do
      local series = {}
      for i, experiment in ipairs(options.keys(experiments)) do
        series[i] = { name = experiment, values = {} }
        for position = 1, #pipelines do
          series[i].values[position] = (experiments[experiment][position] or {})[plot.field] or (0 / 0)
        end
      end
      local svg = chart.line {
        title = config .. " " .. plot.name,
        x_label = ("Last %d runs"):format(RUNS_PLOTTED),
        y_label = plot.label,
        series = series,
      }
      assert(chart.save(fs.join(directory, ("plots/%s_%s.png"):format(config:gsub("/", "_"), plot.name)), svg))
    end
  end
end

function M.report(result, ctx)
  local rows = {}
  for i, case in ipairs(result.cases) do
    rows[i] = row_of(case)
  end
  write_tables(rows, ctx)
  for _, warning in ipairs(overview.warnings(result)) do
    system.message("tare: warning: " .. warning)
  end
  if not ctx.options.history then return end
  ctx:flush() -- a history folder that cannot be written must not cost the tables
  local directory = fs.join(ctx.directory, tostring(ctx.options.history))
  history.write(directory, rows)
  write_plots(directory)
end

return M
