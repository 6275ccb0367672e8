--- The text that `go test -bench` prints.
local formats = require "tare.formats"

local RESULT = [[^(Benchmark\S*)\s+\d+((?:\s+[-+.,\dNI]\S*\s+\S+)+)\s*$]]
local NAMES = { ["ns/op"] = "time", ["MB/s"] = "throughput", ["B/op"] = "memory", ["allocs/op"] = "allocations" }

---@type tare.Parser
local parser = { signature = RESULT, options = { only = "string" } }

function parser.parse(source, emit)
  local findings, settings, package, begun = {}, {}, nil, nil
  local directions = { ["ns/op"] = "lower", ["MB/s"] = "higher", ["B/op"] = "lower", ["allocs/op"] = "lower" }
  ---@param name string
  ---@param finding tare.Finding
  local function add(name, finding)
    local only = source.with.only
    if only and finding.status ~= "failed" and name ~= only and name:gsub("%-%d+$", "") ~= only then return end
    finding.case, finding.params, finding.extra = name, { pkg = package }, { settings = settings }
    findings[#findings + 1], begun = finding, nil
  end
  ---@param name string
  ---@param figures string
  local function add_result(name, figures)
    local metrics = {}
    for value, unit in figures:gmatch("(%S+)%s+(%S+)") do
      metrics[#metrics + 1] = { name = NAMES[unit] or unit, value = formats.number(value), unit = unit }
    end
    add(name, { metrics = metrics })
  end
  ---@param key string
  ---@param value string
  local function add_setting(key, value)
    if key == "panic" then return end
    package = key == "pkg" and value or package
    if key == "pkg" or settings[key] == value then return end
    local changed = { [key] = value }
    for name, old in pairs(settings) do
      changed[name] = changed[name] or old
    end
    settings = changed
  end
  ---@param message string
  ---@return fun(name: string|false)
  local function failure(message)
    return function(name) add(name or begun or "go test", { status = "failed", message = message }) end
  end
  source:scan {
    { [[^(Benchmark\S*)]], function(name) begun = name end },
    { RESULT, add_result },
    -- What a benchmark prints comes between its name and its figures.
    {
      [[^\s+\d+(\s+[\d.]+ ns/op(?:\s+[\d.]+\s+\S+)*)\s*$]],
      function(figures) return begun and add_result(begun, figures) end,
    },
    { [[--- FAIL: (Benchmark\S*)]], failure "go test reports that it failed" },
    {
      [[--- SKIP: (Benchmark\S*)]],
      function(name) add(name, { status = "skipped", message = "it skipped itself" }) end,
    },
    { [[^(?:(Benchmark\S*)\s+)?(?:panic|fatal error): ]], failure "go test crashed" },
    { [[^Unit\s+(\S+)\s.*?\bbetter=(higher|lower)]], function(unit, better) directions[unit] = better end },
    { [[^([a-z][^\sA-Z:]*):[ \t]+(.*?)\s*$]], add_setting },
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

return parser
