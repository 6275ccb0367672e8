--- FAI-PEP's frameworks, reporters and command line. Each part is loaded when it is needed.
local observer = require "tare.suites.observer"

---@type tare.Parser
local parser = { options = { framework = "string", marker = "string", keep = "integer" } }

--- Of a program that was run again until it had printed enough, the last `keep` values of each metric stand.
---@param source tare.Source
---@param emit fun(finding: tare.Finding)
local function parse_observer(source, emit)
  local all, names, warnings = {}, {}, nil
  observer.parser.parse(source, function(finding)
    warnings = warnings or (finding.warnings or {})[1] and finding.warnings
    for _, record in ipairs(finding.metrics) do
      names[#names + 1], all[record.name] = not all[record.name] and record.name or nil, all[record.name] or {}
      record.text = not all[record.name][1] and record.text or nil
      table.insert(all[record.name], record)
    end
  end)
  local metrics = {}
  for _, name in ipairs(names) do
    local records = all[name]
    local first = records[1].value and math.max(#records - (source.with.keep or #records), 0) + 1 or 1
    table.move(records, first, #records, #metrics + 1, metrics)
  end
  if metrics[1] then emit { metrics = metrics, warnings = warnings } end
end

--- report.json: a list of lists of figures.
---@param source tare.Source
---@param emit fun(finding: tare.Finding)
local function parse_oculus(source, emit)
  local units, metrics = {}, {}
  for _, figures in ipairs(source.name:find("report%.json$") and source:json() or {}) do
    for _, figure in ipairs(figures) do
      local record = observer.record_of(figure.type, figure.metric, figure)
      record.name = ("%s_%s"):format(figure.type, figure.metric)
      metrics[#metrics + 1], units[record.name] =
        record, (units[record.name] == nil or units[record.name] == record.unit) and record.unit or false
    end
  end
  for _, record in ipairs(metrics) do
    record.unit = units[record.name] or nil
  end
  if metrics[1] then emit { metrics = metrics } end
end

function parser.parse(source, emit)
  local framework = source.with.framework
  if framework == "oculus" then
    parse_oculus(source, emit)
  elseif framework == "glow" then
    require "tare.suites.pep.glow"(source, emit)
  elseif framework == "tflite" and not source.with.marker then
    require("tare.suites.tflite").parser.parse(source, emit)
  else
    parse_observer(source, emit)
  end
end

return setmetatable({ parser = parser }, {
  __index = function(_, key)
    return (key == "reporter" or key == "command") and require("tare.suites.pep." .. key) or nil
  end,
})
