--- hyperfine's --export-json and --export-csv. Its memory figure is left out: on Unix it is the peak of every
--- command so far.
local formats = require "tare.formats"
local json = require "tare.json"
local scan = require "tare.scan"

---@type tare.Parser
local parser = { words = { '"command"', '"results"', "stddev", "exit_codes" } }

---@param head string
---@return boolean
local function is_csv(head)
  return ("\n" .. head:lower():gsub('[" ]', "")):find "[\r\n]command[,;\t]mean[,;\t]stddev[,;\t]" ~= nil
end

function parser.detect(head) return formats.has_keys(head, "results", "command") or is_csv(head) end

---@param source tare.Source
---@return table[] as the JSON has them
local function read_rows(source)
  if not is_csv(formats.without_stamps(scan.head(source, 4096))) then
    return formats.need(source:json(), "results", "table")
  end
  local rows = {}
  for i, record in ipairs(formats.csv_records(source, "command")) do
    local row = {}
    for heading, cell in pairs(record) do
      local key, parameter = heading:lower(), heading:match "^parameter_(.+)"
      if parameter then
        row.parameters = row.parameters or {}
        row.parameters[parameter] = cell
      else
        row[key] = key == "command" and cell or scan.number(cell, cell:find "," and "," or ".")
      end
    end
    rows[i] = row
  end
  return rows
end

function parser.parse(source, emit)
  local seen = {}
  for index, row in ipairs(read_rows(source)) do
    local name = formats.need(row, "command", "string", "result " .. index)
    local key = name .. json.encode(row.parameters)
    seen[key] = (seen[key] or 0) + 1 -- nothing makes a name unique
    name = seen[key] > 1 and ("%s (%d)"):format(name, seen[key]) or name
    local once = {
      formats.summary("user_time", { mean = row.user }, "s"),
      formats.summary("system_time", { mean = row.system }, "s"),
    }
    if not row.times then
      local summary = {
        mean = formats.need(row, "mean", "number", name),
        median = row.median,
        min = row.min,
        max = row.max,
        stddev = row.stddev,
      }
      emit {
        case = name,
        params = row.parameters,
        metrics = { formats.summary("wall_time", summary, "s"), table.unpack(once) },
      }
    end
    for i, seconds in ipairs(row.times or {}) do
      local code = (row.exit_codes or {})[i] or 0
      code = tonumber(code) or code
      local finding = {
        case = name,
        params = row.parameters,
        exit_code = code,
        metrics = { formats.metric("wall_time", seconds, "s") },
      }
      if code == 0 then
        table.move(once, 1, #once, 2, finding.metrics)
        once = {}
      else
        finding.status, finding.message =
          "failed", code == json.null and "it gave no exit code" or "exited with code " .. code
      end
      emit(finding)
    end
  end
end

return { parser = parser }
