--- Megatron-LM's training log, and those of its forks. Fields come and go between versions, so they are found by label.
local formats = require "tare.formats"
local scan = require "tare.scan"

-- A field counts only with the bar after it: the last line of a cancelled job may stop in the middle of a number.
local STEP = [[(?:iteration +(?<iteration>\d+)/[^|]*\|(?:[^|]*\|)*? *)?elapsed time per iteration \((?<time_unit>m?s)\): *(?<time>[^\s|]+) *\|]]
  .. [[(?:(?:[^|]*\|)*? *lm loss: *(?<loss>[^\s|]+) *\|)?]]
local EVALUATION =
  [[valid(?:ation)? loss at ([^|]*)\|(?:[^|]*\|)*? *lm loss value: *([^\s|]+) *\| *lm loss PPL: *([^\s|]+) *(\|)?]]

---@type tare.Parser
local parser = { signature = [[elapsed time per iteration \(m?s\):]] }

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

function parser.parse(source, emit)
  local steps = { STEP, columns = { iteration = "", time = "ms", loss = "" } } ---@type tare.ScanRule
  local losses, perplexities, places = {}, {}, {}
  source:scan {
    steps,
    {
      EVALUATION,
      function(where, loss_text, perplexity_text, bar)
        local loss = formats.number(loss_text)
        if where:find("test") or not (bar or is_whole(loss, perplexity_text)) then return end
        -- Megatron caps the perplexity, so beside a NaN loss it prints a number that means nothing.
        losses[#losses + 1], perplexities[#losses + 1] = loss, loss == loss and formats.number(perplexity_text) or loss
        places[#losses] = tonumber(where:match("iteration (%d+)")) or steps.iteration[#steps.iteration] or 0
      end,
    },
  }
  local finding = { extra = { file = source.name } } ---@type tare.Finding
  if #steps.time == 0 then
    if source.is_raw and #losses == 0 then return end -- a trial's other stream may have them
    finding.status, finding.message = "failed", "the log has no step line"
    return emit(finding)
  end
  local iterations = steps.iteration:known() > 0 and steps.iteration or nil
  finding.metrics = {
    { name = "step_time", unit = "ms", better = "lower", series = steps.time, steps = iterations },
    { name = "loss", better = "lower", series = losses[1] and losses, steps = places, reduce = "last" },
    { name = "perplexity", better = "lower", series = losses[1] and perplexities, steps = places, reduce = "last" },
    {
      name = "train_loss",
      better = "lower",
      series = steps.loss:known() > 0 and steps.loss or nil,
      steps = iterations,
      reduce = "last",
    },
  }
  local restarts = steps.iteration:falls()
  if restarts > 0 then
    finding.warnings = {
      ("the log holds %d runs, or repeats its lines; step_time is of them all, and loss of the last evaluation"):format(
        restarts + 1
      ),
    }
  end
  emit(finding)
end

return parser
