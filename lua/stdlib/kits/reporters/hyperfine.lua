--- A run's cases as hyperfine's exports describe its commands.
local json = require "tare.json"

local M = {}

---@class tare.HyperfineRow
---@field command string
---@field mean number this and all other times are seconds
---@field stddev? number
---@field median number
---@field user? number
---@field system? number
---@field min number
---@field max number
---@field times number[]
---@field exit_codes integer[]
---@field parameters? table<string, string>

--- The names of the figures in a row.
M.FIGURES = { "mean", "stddev", "median", "user", "system", "min", "max" }
--- The option types for a reporter that uses these rows.
M.OPTIONS = { parameters = "table" }

local KEYS = { "command", "mean", "stddev", "median", "user", "system", "min", "max", "times", "exit_codes" }

---@param case tare.Case
---@param time tare.Metric
---@return tare.HyperfineRow
local function row_of(case, time)
  local row = { command = case.class == "time" and case.method or case.id, times = time.values, exit_codes = {} }
  if case.class and case.class:find "^time%d+$" then row.command = case.method end
  row.mean, row.stddev, row.median, row.min, row.max = time.mean, time.stddev, time.median, time.min, time.max
  row.user, row.system = (case.metrics.user_time or {}).mean, (case.metrics.system_time or {}).mean
  for i, trial in ipairs(case.trials) do
    local is_last_attempt = (case.trials[i + 1] or {}).number ~= trial.number
    if is_last_attempt and trial.status == "ok" then table.insert(row.exit_codes, trial.exit_code or json.null) end
  end
  return json.object(row, KEYS)
end

--- A row for each case that passed and has a time. hyperfine has no way to say that a command failed.
---@param result tare.Result
---@param parameters? table<string, table<string, string>> by command; otherwise the cases' own
---@return tare.HyperfineRow[]
function M.rows(result, parameters)
  local rows = {}
  for _, case in ipairs(result.cases) do
    local time = case.metrics.wall_time or case.metrics.duet_time
    if case.status == "ok" and time and time.values[1] then
      local row = row_of(case, time)
      row.parameters = (parameters or {})[row.command] or next(case.params) and case.params or nil
      table.insert(rows, row)
    end
  end
  return rows
end

return M
