--- A CSV of a dynamo benchmark, as a child case for each model. A model that is not accurate has not passed.
local fs = require "tare.fs"
local json = require "tare.json"
local matrix = require "tare.suites.dynamo.matrix"
local scan = require "tare.scan"
local sheets = require "tare.suites.dynamo.sheet"

---@type tare.Parser
local parser = {}

local KNOWN = {
  speedup = { better = "higher" },
  abs_latency = { unit = "ms", better = "lower" },
  compilation_latency = { unit = "s", better = "lower" },
  compression_ratio = { better = "higher" },
  eager_peak_mem = { unit = "GB", better = "lower" },
  dynamo_peak_mem = { unit = "GB", better = "lower" },
  graph_breaks = { better = "lower" },
  unique_graph_breaks = { better = "lower" },
}

function parser.detect(head)
  if head:find('^%s*[%a"]+,[^,\n]+,0,0%.0000%s') then return 0.9 end -- a crash in place of the header
  local columns = ","
    .. table.concat(head:lower():find("batch_size", 1, true) and select(2, sheets.sniff(head)) or {}, ",")
  return columns:find(",batch_size") and (columns:find(",speedup") or columns:find(",accuracy")) and 1
end

---@param row tare.DynamoRow
---@param sheet tare.DynamoSheet
---@return tare.Record[], string[] warnings
local function records(row, sheet)
  local all, warnings = {}, {}
  for _, column in ipairs(sheet.columns) do
    local cell, known = row[column], KNOWN[column] or {}
    if cell and column ~= "dev" and column ~= "name" then
      local value, rest = scan.number(cell, sheet.mark)
      if rest == "ambiguous" then
        value, rest = scan.number(cell, cell:match("[.,]")) -- the scripts write no thousands
      end
      if rest and KNOWN[column] then
        value, warnings[#warnings + 1] = 0 / 0, ('line %d: the %s "%s" is not a number'):format(row.line, column, cell)
      end
      local is_text = rest and not KNOWN[column] or column == "accuracy"
      local record = { name = column, unit = known.unit, better = known.better, text = is_text and cell or nil }
      record.value = not is_text and value or nil
      all[#all + 1] = (is_text or value - value == 0) and record or nil
    end
  end
  return all, warnings
end

---@param row tare.DynamoRow
---@param accuracies? tare.DynamoSheet
---@return string? failure
local function judge(row, accuracies)
  if row.accuracy then return not sheets.passes(row.accuracy) and "its accuracy is " .. row.accuracy or nil end
  if not sheets.was_timed(row) then return "it did not run" end
  local accuracy = accuracies and (accuracies.by_name[row.name] or {}).accuracy
  return accuracies and not sheets.passes(accuracy) and "its accuracy is " .. (accuracy or "not known") or nil
end

function parser.parse(source, emit)
  local name = source.name:match("[^/]*$")
  local cell, test = matrix.parse_file(name)
  local sheet, warnings, accuracies = sheets.read(source, test), {}, nil
  test = test or table.concat(sheet.columns, ","):find("accuracy") and "accuracy" or "performance"
  if cell and test == "performance" then
    local path = fs.join(fs.parent(source.path), matrix.file(cell, "accuracy"))
    local ok, read = pcall(sheets.read, path, "accuracy")
    accuracies = ok and read or nil
    warnings[1] = not ok and ("%s has no accuracy file beside it that can be read"):format(name) or nil
  end
  for _, flaw in ipairs(sheet.flaws) do
    warnings[#warnings + 1] = name .. ": " .. flaw
  end
  if not sheet.rows[1] then warnings[#warnings + 1] = name .. " has no model" end
  if sheet.repeats > 0 then
    warnings[#warnings + 1] = ("%s has %d repeated row(s); the last of each model stands"):format(name, sheet.repeats)
  end
  if sheet.columns[1] ~= "dev" or sheet.columns[2] ~= "name" then
    warnings[#warnings + 1] = name .. " has its columns in an unusual order; they are read by their headings"
  end

  -- An import has no trial to be the parent, and makes the one that a run would have had.
  local params, prefix, parent = nil, "", nil
  if source.is_import then
    params, prefix = cell or json.object { file = fs.stem(name) }, test .. "/"
    local settings = {}
    for key, value in pairs(params) do
      settings[#settings + 1] = key .. "=" .. value
    end
    parent = ("Dynamo.%s[%s]"):format(test, table.concat(settings, ","))
  end
  local class = parent and "Dynamo"
  emit { class = class, case = parent and test, params = params, status = "ok", warnings = warnings }
  for _, row in ipairs(sheet.rows) do
    local failure, metrics, flaws = judge(row, accuracies), records(row, sheet)
    emit {
      class = class,
      parent = parent,
      case = prefix .. row.name,
      params = params,
      metrics = metrics,
      warnings = flaws,
      status = failure and "failed",
      message = failure,
    }
  end
end

return parser
