--- Megatron-LM's training log, and those of its forks. Fields come and go between versions, so they are found by label.
local formats = require "tare.formats"
local scan = require "tare.scan"

-- A field counts only if it is a number up to its bar: ranks garble one another's lines, and a job may stop in one.
local STEP = [[(?:iteration +(?<iteration>\d+)/[^|]*\|(?:[^|]*\|)*? *)?]]
  .. [[elapsed time per iteration \((?<time_unit>m?s)\): *(?:(?<time>\d[\d.,]*(?:[eE][-+]?\d+)?) *\|]]
  .. [[(?:(?:[^|]*\|)*? *lm loss: *(?<loss>-?\d+\.?\d*(?:[eE][-+]?\d+)?) *\|)?)?]]
local STEP_WITH_EQUALS_SIGNS = [[(?:iteration= *(?<iteration>\d+)/.*?)?]]
  .. [[elapsed_time_per_iteration_ms= *(?<time>\d[\d.]*) *\|]]
  .. [[(?:.*?\blm[ _]loss= *(?<loss>-?\d+\.?\d*(?:[eE][-+]?\d+)?) *\|)?]]
local EVALUATION = [[valid(?:ation)?(?:[-_]([^\s|]+))? loss at ([^|]*)\|(?:[^|]*\|)*? *]]
  .. [[lm loss value[:=] *([^\s|]+) *\| *lm loss PPL[:=] *([^\s|]+) *(\|)?]]

-- When every iteration since the last line had a NaN loss, Megatron prints no loss and counts them.
local NAN_LOSS =
  [[iteration[= ] *(\d+)/(?:.*\blm[ _]loss[:=] *-?(?i:nan|inf)|(?!.*\blm[ _]loss).*nan iterations: *[1-9])]]

---@type tare.Parser
local parser = {
  signature = [[elapsed[ _]time[ _]per[ _]iteration(?: \(m?s\):|_ms=)]],
  words = { "elapsed time per iteration", "lm loss", "consumed samples", "tensor_model_parallel_size", "megatron" },
}

---@class tare.MegatronEvaluations of one validation set
---@field suffix string for its metrics' names
---@field losses number[]
---@field perplexities number[]
---@field steps number[]

--- The perplexity of a line without its closing bar is whole if it agrees with the loss.
---@param loss number
---@param text string
---@return boolean
local function is_whole(loss, text)
  local perplexity, rest = scan.number(text)
  return perplexity ~= nil
    and not rest
    and (loss ~= loss or math.abs(perplexity / math.exp(math.min(loss, 20)) - 1) < 0.01)
end

---@param source tare.Source
---@param step_pattern string
---@return tare.ScanRule steps, tare.MegatronEvaluations[], string? crash
local function read_log(source, step_pattern)
  local steps = { step_pattern, columns = { iteration = "", time = "ms", loss = "" } } ---@type tare.ScanRule
  local sets, by_suffix = {}, {}
  local function add_evaluation(name, where, loss_text, perplexity_text, bar)
    local loss, suffix = formats.number(loss_text), name and "_" .. name or ""
    if where:find("test") or not (bar or is_whole(loss, perplexity_text)) then return end
    if not by_suffix[suffix] then
      by_suffix[suffix] = { suffix = suffix, losses = {}, perplexities = {}, steps = {} }
      table.insert(sets, by_suffix[suffix])
    end
    local set = by_suffix[suffix]
    table.insert(set.losses, loss)
    -- Megatron caps the perplexity, so beside a NaN loss it prints a number that means nothing.
    table.insert(set.perplexities, loss < math.huge and formats.number(perplexity_text) or loss)
    table.insert(set.steps, tonumber(where:match("iteration (%d+)")) or steps.iteration[#steps.iteration] or 0)
  end
  local rules = { steps, { EVALUATION, add_evaluation } }
  local crash = formats.watch_for_crash(rules, function() return #steps.time end)
  source:scan(rules)
  return steps, sets, crash()
end

--- The training loss. A step that gives no number is left out, unless that is because the loss was not finite.
---@param source tare.Source
---@param steps tare.ScanRule
---@return tare.Record
local function read_train_loss(source, steps)
  local record, is_nan = { name = "train_loss", better = "lower", reduce = "last" }, {}
  if steps.loss:known() < #steps.loss then
    source:scan { { NAN_LOSS, function(iteration) is_nan[tonumber(iteration)] = true end } }
  end
  if not next(is_nan) then return formats.curve(source, record, steps.loss, steps.iteration) end
  record.series, record.steps = {}, {}
  for i = 1, #steps.loss do
    local loss, iteration = steps.loss[i], steps.iteration[i]
    if loss == loss or is_nan[iteration] then
      table.insert(record.series, loss)
      table.insert(record.steps, iteration)
    end
  end
  return record
end

--- Ranks may crash as they shut down, which spoils no figure.
---@param source tare.Source
---@return boolean
local function has_finished(source)
  local is_done = false
  source:scan {
    { [[after training is done|exiting program a]], function() is_done = true end },
    { parser.signature, function() is_done = false end },
  }
  return is_done
end

function parser.parse(source, emit)
  local steps, evaluations, crash = read_log(source, STEP)
  if #steps.time == 0 then
    steps, evaluations, crash = read_log(source, STEP_WITH_EQUALS_SIGNS)
  end
  local finding = { extra = { file = source.name } } ---@type tare.Finding
  if steps.time:known() == 0 then
    finding.status, finding.message = "failed", "the log has no step line"
    return emit(finding)
  end
  finding.metrics = { formats.curve(source, { name = "step_time", unit = "ms" }, steps.time, steps.iteration) }
  for _, set in ipairs(evaluations) do
    for _, curve in ipairs { { "loss", set.losses }, { "perplexity", set.perplexities } } do
      local name = curve[1] .. set.suffix
      table.insert(
        finding.metrics,
        { name = name, better = "lower", series = curve[2], steps = set.steps, reduce = "last" }
      )
    end
  end
  table.insert(finding.metrics, read_train_loss(source, steps))

  local restarts = steps.iteration:falls()
  if restarts > 0 then
    local warning = "the log holds %d runs, or repeats its lines; step_time is of all, and loss of the last evaluation"
    table.insert(source.warnings, warning:format(restarts + 1))
  end
  -- A trial has an exit code to say whether it crashed.
  if crash and source.is_import and has_finished(source) then
    table.insert(source.warnings, crash .. ", after its training was done")
  elseif crash and source.is_import then
    finding.status, finding.message = "failed", crash
  end
  emit(finding)
end

return parser
