--- NVIDIA NeMo's training log: the step lines of version 2, or the progress bar of version 1.
local formats = require "tare.formats"

---@type tare.Parser
local parser =
  { signature = [[train_step_timing(?: in s)?[:=] ?\d]], words = { "[NeMo", "reduced_train_loss", "global_step" } }

-- A line's label, and the metric that it gives.
local FIGURES = {
  { "train_step_timing", { name = "step_time", unit = "s" } },
  { "reduced_train_loss", { name = "train_loss", better = "lower", reduce = "last" } },
  { "val_loss", { name = "loss", better = "lower", reduce = "last" } },
  { "TFLOPS_per_GPU", { name = "tflops_per_gpu", better = "higher" } },
  { "tokens_per_second_per_gpu", { name = "tokens_per_second_per_gpu", unit = "tokens/s" } },
  { "peak_memory_usage", { name = "peak_gpu_memory", unit = "B", reduce = "max" } },
}

---@param line string
---@param label string
---@return number?
local function field(line, label)
  local text = line:gsub(" in s([:=])", "%1"):match("%f[%w]" .. label .. "[:=] ?([-+.%w]+)")
  return text and (text:lower() == "nan" and 0 / 0 or tonumber(text))
end

function parser.parse(source, emit)
  local curves, count, last_step, last_line, restarts = {}, 0, nil, nil, 0
  for i, figure in ipairs(FIGURES) do
    curves[i] = { series = {}, steps = {} }
    for key, value in pairs(figure[2]) do
      curves[i][key] = value
    end
  end
  ---@param line string
  local function add_step(line)
    -- A progress bar is drawn several times for each step, and rounds the step's number once that is large.
    local step, figures = field(line, "global_step") or count, line:match "reduced_train_loss.*" or line
    if not field(line, "train_step_timing") or step == last_step and figures == last_line then return end
    if last_step and step < last_step then restarts = restarts + 1 end
    count, last_step, last_line = count + 1, step, figures
    for i, figure in ipairs(FIGURES) do
      local value = field(line, figure[1])
      if value then
        table.insert(curves[i].series, value)
        table.insert(curves[i].steps, step)
      end
    end
  end
  local rules = { { [[^.*train_step_timing\b.*]], add_step } }
  local crash = formats.watch_for_crash(rules, function() return count end)
  source:scan(rules)
  if count == 0 then return end

  local finding = { metrics = {} }
  for _, curve in ipairs(curves) do
    if curve.series[1] then table.insert(finding.metrics, curve) end
  end
  if restarts > 0 then
    table.insert(source.warnings, ("the log holds %d runs; step_time is of all"):format(restarts + 1))
  end
  if crash() and source.is_import then
    finding.status, finding.message = "failed", crash()
  end
  emit(finding)
end

return { parser = parser }
