--- github-action-benchmark's custom JSON: [{name, unit, value, range, extra}]. The file gives no direction.
local formats = require "tare.formats"

---@type tare.Parser
local parser = {}

function parser.detect(head) return head:find("^%s*%[") and formats.has_keys(head, "name", "value") and 0.6 end

function parser.parse(source, emit)
  local units = {}
  for i, row in ipairs(source:json()) do
    local name = formats.need(row, "name", "string", "item " .. i)
    local value = type(row.value) == "string" and formats.number(row.value)
      or formats.need(row, "value", "number", name)
    local record = { name = "value", value = value, unit = row.unit and tostring(row.unit) }
    units[name] = units[name] or record.unit -- one name in two units is two benchmarks
    emit {
      case = name,
      params = record.unit ~= units[name] and { unit = record.unit } or nil,
      metrics = { record },
      extra = (row.range or row.extra) and { range = row.range, note = row.extra },
    }
  end
end

return { parser = parser }
