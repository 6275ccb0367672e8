--- The run as hyperfine's --export-markdown writes one.
local hyperfine = require "tare.hyperfine"
local options = require "tare.options"
local text = require "tare.text"

local UNITS = {
  microsecond = { name = "µs", factor = 1e6, form = "%.1f" },
  millisecond = { name = "ms", factor = 1e3, form = "%.1f" },
  second = { name = "s", factor = 1, form = "%.3f" },
}

---@param unit any
---@param key string
local function check_unit(unit, key)
  if not UNITS[unit] then options.refuse("the unit must be microsecond, millisecond or second", nil, key) end
end

---@type tare.Reporter
local M = { ignores_series = true, options = { parameters = "table", unit = check_unit } }

--- Between more backticks than it holds, so that nothing in it is markup.
---@param command string
---@return string
local function code(command)
  local fence = "`"
  while command:find(fence, 1, true) do
    fence = fence .. "`"
  end
  local space = #fence > 1 and " " or ""
  return fence .. space .. text.printable(command):gsub("|", "\\|") .. space .. fence
end

--- Its ± is the deviation of a ratio of two single runs, and no interval of the means'.
---@param row tare.HyperfineRow
---@param fastest tare.HyperfineRow
---@return string
local function relative(row, fastest)
  local ratio = row.mean / fastest.mean
  if row == fastest or not (row.stddev and fastest.stddev) then return ("%.2f"):format(ratio) end
  return ("%.2f ± %.2f"):format(
    ratio,
    ratio * math.sqrt((row.stddev / row.mean) ^ 2 + (fastest.stddev / fastest.mean) ^ 2)
  )
end

function M.report(result, ctx)
  local rows = hyperfine.rows(result)
  local fastest = rows[1]
  for _, row in ipairs(rows) do
    if row.mean < fastest.mean then fastest = row end
  end
  local unit = UNITS[ctx.options.unit or (rows[1] and rows[1].mean < 1 and "millisecond" or "second")]
  ---@param seconds number
  ---@return string
  local function figure(seconds) return unit.form:format(seconds * unit.factor) end
  ctx:write(
    (("| Command | Mean [U] | Min [U] | Max [U] | Relative |\n"):gsub("U", unit.name)),
    "|:---|---:|---:|---:|---:|\n"
  )
  for _, row in ipairs(rows) do
    local mean = figure(row.mean) .. (row.stddev and " ± " .. figure(row.stddev) or "")
    ctx:write(
      "| ",
      table.concat({ code(row.command), mean, figure(row.min), figure(row.max), relative(row, fastest) }, " | "),
      " |\n"
    )
  end
end

return M
