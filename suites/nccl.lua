--- What nccl-tests and rccl-tests print. Each size of message is a case.
local formats = require "tare.formats"

local HEADER = [[#\s+(size\s+count\s+type\s.*busbw.*)]]

---@type tare.Parser
local parser = { may_crash = true, signature = HEADER, words = { "nThread", "minBytes", "busbw", "NCCL" } }

-- Each comes twice: out of place, and then in place.
local FIGURES = { time = "us", cputime = "us", algbw = "GB/s", busbw = "GB/s" }
local DEFAULTS = { type = "float", redop = "sum", root = "-1" }

---@param line string
---@return string[]
local function words_of(line)
  local words = {}
  for word in line:gmatch "%S+" do
    table.insert(words, word)
  end
  return words
end

---@param headings string[]
---@param cells string[]
---@return tare.Finding
local function finding_of(headings, cells)
  local finding, seen = { params = {}, metrics = {} }, {}
  for i, heading in ipairs(headings) do
    local value = tonumber(cells[i] or "")
    if FIGURES[heading] then
      table.insert(
        finding.metrics,
        formats.metric((seen[heading] and "in_place_" or "") .. heading, value, FIGURES[heading])
      )
      seen[heading] = true
    elseif heading == "#wrong" and (value or 0) > 0 then
      finding.status, finding.message = "failed", cells[i] .. " of its values are wrong"
    elseif heading == "size" or (DEFAULTS[heading] and cells[i] ~= DEFAULTS[heading] and cells[i] ~= "none") then
      finding.params[heading] = cells[i]
    end
  end
  return finding
end

function parser.parse(source, emit)
  local findings, headings, collective, ranks, table_count, is_open = {}, nil, nil, 0, 0, false
  local settings, failure = {}, nil
  local function begin_table(line)
    headings, table_count, is_open = words_of(line), table_count + 1, true
    -- Older versions do not name the collective, and two tables may then be of two.
    settings = { ranks = ranks > 0 and ranks or nil, table = not collective and table_count > 1 and table_count or nil }
    settings.collective, collective, ranks = collective, nil, 0
  end
  local function add_row(line)
    local cells = words_of(line)
    -- Some versions leave the operation empty where there is none.
    if headings and headings[4] == "redop" and #cells == #headings - 1 and tonumber(cells[4]) then
      table.insert(cells, 4, "none")
    end
    if not headings then return end
    if #cells < #headings then
      return table.insert(source.warnings, "a row is cut by other output, and left out: size " .. cells[1])
    end
    local finding = finding_of(headings, cells)
    finding.case, finding.extra = settings.collective or "collective", { settings = settings }
    table.insert(findings, finding)
  end
  local function fail(message) failure = failure or message end
  source:scan {
    { [[Collective test starting: (\w+?)(?:_perf)?\b]], function(name) collective = name end },
    { [[#\s+Rank\s+\d+ .*Pid]], function() ranks = ranks + 1 end },
    { HEADER, begin_table },
    { formats.line [[(?:\[\d+,\d+\]<stdout>:|\s*\d+:)?\s*(\d+\s+\d+\s+[a-z]\w+\s.*)]], add_row },
    { [[Avg bus bandwidth]], function() is_open = false end },
    { [[(Out of bounds values : \d+ FAILED)]], fail },
    { [[(Test (?:NCCL|CUDA|HIP) failure .*)]], fail },
  }
  if not settings.collective then emit { run = { settings = { file = source.title } } } end
  formats.emit_namesakes_apart(findings, emit)
  if is_open and source.is_import then fail "the log ends before its table does" end
  if failure then emit { status = "failed", message = failure } end
end

return { parser = parser }
