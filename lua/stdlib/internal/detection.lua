--- Which format a file is in or, if it is in none, what it resembles.
local formats = require "tare.formats"
local options = require "tare.options"
local scan = require "tare.scan"

local M = {}

local HEAD_BYTES = 64 * 1024
local LEAST_SHARED_WORDS = 2

-- A Lua pattern for a file's start, and what such a file is.
local OTHER_KINDS = {
  { "^version https://git%-lfs", "a pointer of Git LFS; `git lfs pull` fetches the file itself" },
  { "^PK\3\4", "a zip archive or a workbook; unpack it, or save its sheet as CSV" },
  { "^\208\207\17\224", "a workbook; save its sheet as CSV" },
  { "^%%PDF", "a PDF" },
  { "^%s*<![Dd][Oo][Cc][Tt][Yy][Pp][Ee] [Hh][Tt]", "a web page; download the raw file" },
  { "^%s*<html", "a web page; download the raw file" },
  { "^%s*<%?xml", "XML, which tare does not read" },
}

---@param head string
---@param parsers table<string, tare.Parser>
---@return string? format, number confidence
local function best_by_head(head, parsers)
  local best, confidence = nil, 0.0
  for _, name in ipairs(options.keys(parsers)) do
    local answer = parsers[name].detect and parsers[name].detect(head)
    local own = type(answer) == "number" and answer or answer and 1 or 0
    if own > confidence then
      best, confidence = name, own
    end
  end
  return best, confidence
end

---@param source tare.Source
---@param parsers table<string, tare.Parser>
---@return string? format
local function first_signed(source, parsers)
  local rules, signed = {}, nil
  for _, name in ipairs(options.keys(parsers)) do
    local function sign()
      signed = name
      return true
    end
    if parsers[name].signature then table.insert(rules, { parsers[name].signature, sign }) end
  end
  scan.lines(source, rules)
  return signed
end

--- The format with most of whose usual words the file begins.
---@param head string
---@param parsers table<string, tare.Parser>
---@return string?
local function nearest_format(head, parsers)
  local lowered, nearest, most = head:lower(), nil, LEAST_SHARED_WORDS - 1
  for _, name in ipairs(options.keys(parsers)) do
    local count, lacking = 0, nil
    for _, word in ipairs(parsers[name].words or {}) do
      if lowered:find(word:lower(), 1, true) then
        count = count + 1
      else
        lacking = lacking or word
      end
    end
    if count > most then
      most = count
      nearest = ('the format "%s", but %s'):format(
        name,
        lacking and "lacks `" .. lacking .. "`" or "is laid out otherwise"
      )
    end
  end
  return nearest
end

---@param head string
---@param parsers table<string, tare.Parser>
---@return string
local function resemblance(head, parsers)
  for _, kind in ipairs(OTHER_KINDS) do
    if head:find(kind[1]) then return kind[2] end
  end
  local nearest = nearest_format(head, parsers)
  if nearest then return nearest end
  local key = head:match '^%s*%[?%s*{%s*("[^"\n]*")%s*:'
  if key then return ("JSON of another tool, whose first key is %s"):format(key) end
  if head:find "^[^\n]*[,;\t|][^\n]*\n[^\n]*[,;\t|]" then
    return "a sheet, but has no header above rows with numbers"
  end
  return head:find "%z%z" and "binary data" or "plain text, which a metric's `match` can read"
end

--- The start of a file decides if some parser is sure of it. Otherwise the first line that only one tool prints does,
--- however far down, and only then a guess.
---@param source tare.Source
---@param parsers table<string, tare.Parser>
---@return string format
function M.detect(source, parsers)
  local head = scan.head(source, HEAD_BYTES)
  if not head:find("%S") and #head < HEAD_BYTES then options.refuse "it is empty" end
  local best, confidence = best_by_head(head, parsers)
  local bare = formats.without_stamps(head)
  if confidence < 1 and bare ~= head then
    local other, other_confidence = best_by_head(bare, parsers)
    if other_confidence >= 1 then
      return other --[[@as string]]
    end
  end
  if confidence < 1 then best = first_signed(source, parsers) or best end
  return best
    or options.refuse(
      "it is in no known format; it most resembles " .. resemblance(head, parsers),
      "name one with --format; `tare import --help` lists them"
    )
end

return M
