--- hyperfine's --export-json. Its memory figure is left out: on Unix it is the peak of every command so far.
local formats = require "tare.formats"
local json = require "tare.json"

---@type tare.Parser
local parser = {}

function parser.detect(head) return formats.has_keys(head, "results", "command") end

function parser.parse(source, emit)
  local seen = {}
  for index, row in ipairs(formats.need(source:json(), "results", "table")) do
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
