--- trainer_state.json of Hugging Face's Trainer. Each figure that it logs is a curve, which stands for its last value.
local formats = require "tare.formats"
local options = require "tare.options"

---@type tare.Parser
local parser = { words = { "global_step", "learning_rate", "eval_loss", "epoch" } }

local NO_FIGURES = { step = true, epoch = true }

-- A Lua pattern for a figure's name, with its direction and unit.
local KINDS = {
  { "loss$", "lower" },
  { "runtime$", "lower", "s" },
  { "samples_per_second$", "higher", "samples/s" },
  { "steps_per_second$", "higher", "steps/s" },
  { "tokens_per_second$", "higher", "tokens/s" },
  { "^eval_.*[wc]er$", "lower" },
  { "^eval_.*perplexity$", "lower" },
  { "^eval_.*accuracy$", "higher" },
  { "^eval_.*f1$", "higher" },
  { "^eval_.*bleu$", "higher" },
  { "^eval_rouge", "higher" },
}

function parser.detect(head) return formats.has_keys(head, "log_history") end

---@param name string
---@return tare.Record
local function new_curve(name)
  local curve = { name = name, series = {}, steps = {}, reduce = "last" }
  for _, kind in ipairs(KINDS) do
    if name:find(kind[1]) then
      curve.better, curve.unit = kind[2], kind[3]
      break
    end
  end
  return curve
end

function parser.parse(source, emit)
  local state, curves = source:json(), {}
  for i, entry in ipairs(formats.need(state, "log_history", "table")) do
    for name, value in pairs(entry) do
      if type(value) == "number" and not NO_FIGURES[name] then
        curves[name] = curves[name] or new_curve(name)
        table.insert(curves[name].series, value)
        table.insert(curves[name].steps, tonumber(entry.step) or i)
      end
    end
  end
  local metrics = {}
  for i, name in ipairs(options.keys(curves)) do
    metrics[i] = curves[name]
  end
  if (tonumber(state.global_step) or 0) < (tonumber(state.max_steps) or 0) and not curves.train_runtime then
    table.insert(source.warnings, ("it is a checkpoint at step %s of %s"):format(state.global_step, state.max_steps))
  end
  if metrics[1] then emit { metrics = metrics } end
end

return { parser = parser }
