--- The file that a parser is given. It is also a tare.File, for `tare.scan` and `tare.csv`.
local formats = require "tare.formats"
local json = require "tare.json"
local options = require "tare.options"
local scan = require "tare.scan"

---@class tare.Source
---@field path string
---@field name string
---@field title? string of an import: what a case is called that the file does not name
---@field entry? integer under `--each`: which run to read, of a file that holds many
---@field is_partial? boolean the program that wrote it did not end well
---@field is_import? boolean and not the output of a trial
---@field with table<string, any> the options for the format
---@field is_optional? boolean it may hold no result
---@field is_cut_short? boolean its last results are lost, which counts as a failure
---@field format? string
---@field sequel? string
---@field warnings string[]
local Source = {}
Source.__index = Source

local CLOSERS = { ["{"] = "}", ["["] = "]" }
local DEEPEST_LIST_OF_RESULTS = 2

---@return string
function Source:text() return scan.text(self) end

--- The position of the quote that ends the string which starts at `position`.
---@param content string
---@param position integer
---@return integer?
local function end_of_string(content, position)
  local found = content:find('["\\]', position + 1)
  while found and content:sub(found, found) == "\\" do
    found = content:find('["\\]', found + 2)
  end
  return found
end

--- A program that crashes leaves its list of results open. This closes it after the last one that is whole.
---@param content string
---@return boolean is_open, string? closed
local function close_last_list(content)
  local open, closed_at, closers = {}, nil, nil
  local position = content:find "[%[{]"
  while position do
    local mark = content:sub(position, position)
    if mark == '"' then
      position = end_of_string(content, position) or #content
    elseif CLOSERS[mark] then
      table.insert(open, CLOSERS[mark])
    else
      table.remove(open)
      if #open == 0 then return false end
      if mark == "}" and open[#open] == "]" and #open <= DEEPEST_LIST_OF_RESULTS then
        closed_at, closers = position, table.concat(open):reverse()
      end
    end
    position = content:find('[%[%]{}"]', position + 1)
  end
  return #open > 0, closed_at and content:sub(1, closed_at) .. closers
end

--- The file as one JSON document. Lines before it, as a driver or a build prints them, are passed over.
---@param content? string in place of the file's
---@return table
function Source:json(content)
  content = content or formats.without_stamps(self:text())
  local start = content:find("^%s*{")
    or content:find('^%s*%[%s*[{%]"]')
    or content:find("\n{")
    or content:find("\n%[%s*[{\n]")
    or 1
  -- They become empty lines, so that a message has the right line.
  if start > 1 then content = content:sub(1, start - 1):gsub("[^\n]", "") .. content:sub(start) end
  local document, problem = json.decode(content)
  if type(document) == "table" then return document end
  if not problem then options.refuse "it is no JSON object or list" end

  local is_open, closed = close_last_list(content)
  document = closed and json.decode(closed)
  if not document then options.refuse(is_open and "it is cut short: " .. problem or problem or "") end
  self.is_cut_short = true
  return document --[[@as table]]
end

---@param rules tare.ScanRule[]
function Source:scan(rules)
  local warning = scan.lines(self, rules)
  if warning then table.insert(self.warnings, warning) end
end

return Source
