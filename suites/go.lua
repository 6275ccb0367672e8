--- The text that `go test -bench` prints.
local formats = require "tare.formats"

local RESULT = [[^(Benchmark\S*)\s+\d+((?:\s+[-+.,\dNI]\S*\s+\S+)+)\s*$]]
local NAMES = { ["ns/op"] = "time", ["MB/s"] = "throughput", ["B/op"] = "memory", ["allocs/op"] = "allocations" }

---@type tare.Parser
local parser = { signature = RESULT }

function parser.parse(source, emit)
  local findings, settings, package = {}, {}, nil
  local directions = { ["ns/op"] = "lower", ["MB/s"] = "higher", ["B/op"] = "lower", ["allocs/op"] = "lower" }
  ---@param name string
  ---@param finding tare.Finding
  local function add(name, finding)
    finding.case, finding.params, finding.extra = name, { pkg = package }, { settings = settings }
    findings[#findings + 1] = finding
  end
  source:scan {
    {
      RESULT,
      function(name, pairs_text)
        local metrics = {}
        for value, unit in pairs_text:gmatch("(%S+)%s+(%S+)") do
          metrics[#metrics + 1] = { name = NAMES[unit] or unit, value = formats.number(value), unit = unit }
        end
        add(name, { metrics = metrics })
      end,
    },
    {
      [[--- FAIL: (Benchmark\S*)]],
      function(name) add(name, { status = "failed", message = "go test reports that it failed" }) end,
    },
    { [[^Unit\s+(\S+)\s.*?\bbetter=(higher|lower)]], function(unit, better) directions[unit] = better end },
    {
      [[^([a-z][^\sA-Z:]*):[ \t]+(.*?)\s*$]],
      function(key, value)
        if key == "pkg" then
          package = value
        elseif settings[key] ~= value then
          local changed = { [key] = value }
          for name, old in pairs(settings) do
            changed[name] = changed[name] or old
          end
          settings = changed
        end
      end,
    },
  }
  -- A `key: value` line may be something that a test printed, so settings tell apart only results of one name.
  local by_name, order = {}, {}
  for _, finding in ipairs(findings) do
    for _, record in ipairs(finding.metrics or {}) do
      record.better = directions[record.unit]
    end
    local key = finding.case .. "\n" .. (finding.params.pkg or "")
    order[#order + 1], by_name[key] = not by_name[key] and key or nil, by_name[key] or {}
    table.insert(by_name[key], finding)
  end
  emit {
    run = {
      environment = {
        os = settings.goos,
        architecture = settings.goarch,
        cpu = settings.cpu,
        git = settings.commit and { commit = settings.commit },
      },
    },
  }
  for _, key in ipairs(order) do
    formats.emit_apart(by_name[key], emit)
  end
end

return { parser = parser }
