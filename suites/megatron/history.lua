--- The history folder of TransformerEngine's summary: a file for each pipeline, with a line for each log.
local fs = require "tare.fs"
local scan = require "tare.scan"
local system = require "tare.system"

local M = {}

---@class tare.MegatronRow
---@field config string
---@field experiment string
---@field loss? number
---@field perplexity? number
---@field step_time? number

--- Two decimals at most and one at least, as Python prints a rounded float.
---@param value? number
---@return string
function M.rounded(value) return value and (("%.2f"):format(value):gsub("0$", "")) or "nan" end

--- A line has five fields, whatever a name holds.
---@param name string
---@return string
local function encoded(name)
  return (name:gsub("[%s%%]", function(byte) return ("%%%02X"):format(byte:byte()) end))
end

---@param field string
---@return string
local function decoded(field)
  return (field:gsub("%%([02]%x)", function(code) return string.char(tonumber(code, 16)) end))
end

---@param directory string
---@param rows tare.MegatronRow[]
function M.write(directory, rows)
  local lines, now = {}, os.date("*t")
  for _, row in ipairs(rows) do
    local fields = {
      encoded(row.config),
      encoded(row.experiment),
      M.rounded(row.loss),
      M.rounded(row.perplexity),
      M.rounded(row.step_time),
    }
    lines[#lines + 1] = row.step_time and table.concat(fields, " ") .. "\n" or nil
  end
  local name = (os.getenv("CI_PIPELINE_ID") or ""):gsub("/", "_")
  if name == "" then
    name = ("unknown_pipeline_id_%d_%d_%d_%d_%d"):format(now.month, now.day, now.year, now.hour, now.min)
  end
  -- A rerun in which every log failed must not erase the figures of the pipeline's first try.
  if not lines[1] then return end
  local ok, problem = fs.write(fs.join(directory, name .. ".txt"), table.concat(lines))
  if not ok then error(problem, 0) end
end

--- What kind of name a file has, and its place among those of that kind.
---@param name string
---@return string, number?
local function rank(name)
  local month, day, year, hour, minute = name:match("^unknown_pipeline_id_(%d+)_(%d+)_(%d+)_(%d+)_(%d+)%.txt$")
  if month then return "dated", (((year * 13 + month) * 32 + day) * 24 + hour) * 60 + minute end
  local number = tonumber(name:match("^(%d+)%.txt$") or "")
  return number and "numbered" or "other", number
end

--- The oldest first. Copying a folder loses its times, so they only interleave the kinds of name; within a kind, the
--- pipeline's number or date decides.
---@param directory string
---@return string[]
local function files_in_order(directory)
  local files, kinds, paths = {}, {}, {}
  for i, name in ipairs(fs.list(directory) or {}) do
    local path = fs.join(directory, name)
    local kind, place = rank(name)
    local file = name:find("%.txt$")
      and fs.kind(path) == "file"
      and { path = path, kind = kind, index = i, time = fs.modified(path) }
    if file then
      files[#files + 1], file.place, kinds[kind] = file, place or file.time, kinds[kind] or {}
      table.insert(kinds[kind], file)
    end
  end
  ---@param key string
  ---@return fun(left: table, right: table): boolean
  local function by(key)
    return function(left, right)
      if left[key] == right[key] then return left.index < right.index end
      return left[key] < right[key]
    end
  end
  table.sort(files, by "time")
  for _, kind in pairs(kinds) do
    table.sort(kind, by "place")
  end
  for i, file in ipairs(files) do
    paths[i] = table.remove(kinds[file.kind], 1).path
  end
  return paths
end

--- The rows of the newest `count` pipelines, the oldest first. A bad line is told of and passed over.
---@param directory string
---@param count integer
---@return tare.MegatronRow[][]
function M.read(directory, count)
  local paths, pipelines = files_in_order(directory), {}
  for i = math.max(#paths - count + 1, 1), #paths do
    local rows = {}
    for line in (fs.read_text(paths[i]) or ""):gmatch("[^\r\n]+") do
      local config, experiment, loss, step_time = line:match("^%s*(%S+)%s+(.-)%s+(%S+)%s+%S+%s+(%S+)%s*$")
      local row = config
        and {
          config = decoded(config),
          experiment = decoded(experiment),
          loss = scan.number(loss),
          step_time = (scan.number(step_time)),
        }
      rows[#rows + 1] = row and row.loss and row.step_time and row or nil
      if line:find("%S") and (not row or rows[#rows] ~= row) then
        system.message(("tare: warning: %s: a line is not five fields: %s"):format(paths[i], line))
      end
    end
    pipelines[#pipelines + 1] = rows
  end
  return pipelines
end

return M
