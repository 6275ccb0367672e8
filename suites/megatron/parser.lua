--- Megatron-LM's training log, and those of its forks. Fields come and go between versions, so they are found by label.
local formats = require "tare.formats"
local scan = require "tare.scan"

-- A field counts only if it is a number up to its bar: ranks garble one another's lines, and a job may stop in one.
local STEP = [[(?:iteration +(?<iteration>\d+)/[^|]*\|(?:[^|]*\|)*? *)?]]
  .. [[elapsed time per iteration \((?<time_unit>m?s)\): *(?:(?<time>\d[\d.,]*(?:[eE][-+]?\d+)?) *\|]]
  .. [[(?:(?:[^|]*\|)*? *lm loss: *(?<loss>-?\d+\.?\d*(?:[eE][-+]?\d+)?) *\|)?)?]]
local EVALUATION = [[valid(?:ation)? loss at ([^|]*)\|(?:[^|]*\|)*? *]]
  .. [[lm loss value: *([^\s|]+) *\| *lm loss PPL: *([^\s|]+) *(\|)?]]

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
        losses[#losses + 1], perplexities[#losses + 1] =
          loss, loss < math.huge and formats.number(perplexity_text) or loss
        places[#losses] = tonumber(where:match("iteration (%d+)")) or steps.iteration[#steps.iteration] or 0
      end,
    },
  }
  local finding = { extra = { file = source.name }, warnings = {} } ---@type tare.Finding
  if steps.time:known() == 0 then
    finding.status, finding.message = "failed", "the log has no step line"
    return emit(finding)
  end
  ---@param record tare.Record
  ---@param series tare.Series
  ---@return tare.Record
  local function per_step(record, series)
    local iterations, missing = steps.iteration, #series - series:known()
    if missing == #series then return record end
    if missing > 0 then
      table.insert(
        finding.warnings,
        ("%s: %d step line(s) give no number, and are left out"):format(record.name, missing)
      )
      iterations, series = iterations:where_known(series), series:where_known(series)
    end
    record.series, record.steps = series, iterations:known() > 0 and iterations or nil
    return record
  end
  finding.metrics = {
    per_step({ name = "step_time", unit = "ms", better = "lower" }, steps.time),
    { name = "loss", better = "lower", series = losses[1] and losses, steps = places, reduce = "last" },
    { name = "perplexity", better = "lower", series = losses[1] and perplexities, steps = places, reduce = "last" },
    per_step({ name = "train_loss", better = "lower", reduce = "last" }, steps.loss),
  }
  local restarts = steps.iteration:falls()
  if restarts > 0 then
    local warning = "the log holds %d runs, or repeats its lines; step_time is of all, and loss of the last evaluation"
    table.insert(finding.warnings, warning:format(restarts + 1))
  end
  emit(finding)
end

return parser
