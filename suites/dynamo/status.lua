--- The exit code of the dynamo drop-in, from tare's own.
local matrix = require "tare.suites.dynamo.matrix"
local sheets = require "tare.suites.dynamo.sheet"
local system = require "tare.system"

local M = {}

--- Some models always fail, so a run gives 0 as it did with the runner, unless it has no speedup to report.
---@param exit_code integer tare's own
---@param result? tare.Result
---@return integer
function M.of_run(exit_code, result)
  if exit_code > 1 or not result then return exit_code end
  for _, case in ipairs(result.cases) do
    for _, trial in ipairs(case.trials) do
      local speedup = trial.samples.speedup
      if speedup and (speedup.value or 0) > 0 then return 0 end
    end
  end
  system.message "tare: error: no model was timed"
  return 1
end

--- Logs give 0 if any model in them was timed or checked, since accuracies alone are worth a report.
--- The first file usually tells, which is quicker than to load the result.
---@param exit_code integer that of the import
---@param paths string[] the CSVs that it read
---@return integer
function M.of_logs(exit_code, paths)
  if exit_code > 1 then return exit_code end
  local has_checked = false
  for _, path in ipairs(paths) do
    local _, test = matrix.parse_file(path:match("[^/]*$"))
    local ok, sheet = pcall(sheets.read, path, test)
    for _, row in ipairs(ok and sheet.rows or {}) do
      if sheets.was_timed(row) then return 0 end
      if row.accuracy == "pass" or row.accuracy == "fail_accuracy" then has_checked = true end
    end
  end
  if has_checked then
    system.message "tare: warning: no model was timed"
    return 0
  end
  system.message "tare: error: no model was timed or checked"
  return 1
end

--- With `--log-operator-inputs` no CSV is read, so only the commands can tell whether anything ran.
---@param exit_code integer tare's own
---@param result? tare.Result
---@return integer
function M.of_logging(exit_code, result)
  if exit_code > 1 or not result then return exit_code end
  for _, case in ipairs(result.cases) do
    if case.status == "ok" then return 0 end
  end
  system.message "tare: error: every command failed"
  return 1
end

return M
