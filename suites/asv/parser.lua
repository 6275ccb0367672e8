--- asv's results of one commit, in version 1 or 2. Cases and metrics are named as the suite `asv` names them.
local formats = require "tare.formats"
local fs = require "tare.fs"
local json = require "tare.json"

---@type tare.Parser
local parser = { words = { "commit_hash", "env_name", "result_columns" } }

local KINDS = {
  time = { "time", "s" },
  timeraw = { "time", "s" },
  mem = { "mem", "B" },
  peakmem = { "peakmem", "B" },
  track = { "value" },
}

--- asv keeps machine.json and benchmarks.json beside its results.
---@param head string
---@return boolean
local function is_description(head)
  if formats.has_keys(head, "results") then return false end
  return formats.has_keys(head, "machine", "arch", "ram") or formats.has_keys(head, "code", "name", "type", "unit")
end

function parser.detect(head)
  if formats.has_keys(head, "commit_hash", "results", "python") or is_description(head) then return true end
  -- Some versions write the results first, and these may be long.
  return head:find '^%s*{%s*"results"%s*:%s*{%s*"[^"]*%.%a+_[^"]*"%s*:' and 0.7
end

--- Every combination of the parameters' values, with the last changing fastest.
---@param name string
---@param axes string[][]
---@return string[]
local function case_names(name, axes)
  local names = { "" }
  for _, values in ipairs(axes) do
    local longer = {}
    for _, start in ipairs(names) do
      for _, value in ipairs(values) do
        table.insert(longer, start .. (start ~= "" and ", " or "") .. tostring(value):gsub(" at 0x%x+>", ">"))
      end
    end
    names = longer
  end
  for i, words in ipairs(names) do
    names[i] = axes[1] and ("%s(%s)"):format(name, words) or name
  end
  return names
end

---@param entry any a number, a map or, in version 2, a list in the order of `columns`
---@param columns? string[]
---@return { result: any[], params: string[][]?, samples: any[]? }
local function read_entry(entry, columns)
  if type(entry) ~= "table" or entry == json.null then return { result = { entry } } end
  local named = columns and {} or entry
  for i, column in ipairs(columns or {}) do
    named[column] = entry[i] ~= json.null and entry[i] or nil
  end
  if type(named.result) ~= "table" then named.result = { named.result } end
  return named
end

---@param name string
---@param description table
---@return string metric, string? unit
local function metric_of(name, description)
  local start = name:match "[^.]*$":gsub("^PeakMem", "peakmem"):match "^%a%l*"
  local kind = KINDS[(start or ""):lower()] or KINDS[description.type] or KINDS.track
  return kind[1], kind[2] or description.unit ~= "unit" and description.unit or nil
end

function parser.parse(source, emit)
  local file = source:json()
  source.is_optional = not file.results and (file.machine or file.version) ~= nil
  if source.is_optional then return end
  local machine, commit = file.params or {}, file.commit_hash
  local environment =
    { host = machine.machine, cpu = machine.cpu, os = machine.os, git = commit and { commit = commit } }
  local settings = { commit = commit, machine = machine.machine, environment = file.env_name or file.python }
  emit { run = { started = tonumber(file.date) and file.date / 1000, environment = environment, settings = settings } }
  local descriptions = json.decode(fs.read_text(fs.join(fs.parent(source.path), "../benchmarks.json")) or "") or {}

  local results = formats.need(file, "results", "table")
  for _, name in ipairs(json.keys(results)) do
    local entry = read_entry(results[name], file.result_columns)
    local metric, unit = metric_of(name, descriptions[name] or {})
    for i, case in ipairs(case_names(name, entry.params or {})) do
      local value, samples = entry.result[i], (entry.samples or {})[i]
      if type(value) ~= "number" then
        emit { case = case, status = "failed", message = "asv has no result for it" }
      elseif value ~= value then
        emit { case = case, status = "skipped", message = "asv skipped it" }
      else
        for _, sample in ipairs(type(samples) == "table" and samples[1] and samples or { value }) do
          emit { case = case, metrics = { { name = metric, value = sample, unit = unit, better = "lower" } } }
        end
      end
    end
  end
end

return parser
