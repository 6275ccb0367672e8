--- Tables of text, for a terminal or for Markdown. Widths are in terminal columns, whatever the script.
local escape = require "tare.escape"
local text = require "tare.text"
local units = require "tare.units"

local M = {}

---@alias tare.Style "bold"|"dim"|"red"|"green"|"yellow"|"cyan"
---@alias tare.Cell string|number|{ [1]: string, style: tare.Style?, value: number?, status: string? }

---@class tare.Column
---@field [1] string its heading
---@field align? "left"|"right"|"unit" `unit` lines up the ends of the numbers in cells such as "1.5 ms"
---@field optional? integer where room is short, the column with the highest number is dropped first
---@field joined? boolean it stays beside the column before it when a wide table is split
---@field value? string what the heading stands for, where it is shortened or has more in it

---@class tare.Table
---@field columns tare.Column[]
---@field rows tare.Cell[][]
---@field caption? string for the reporter to draw
local Table = {}
Table.__index = Table

local GAP = "  "
local NARROWEST_NAMES = 20
local STYLES = { bold = 1, dim = 2, red = 31, green = 32, yellow = 33, cyan = 36 }

--- An empty table. A column is a heading, or a table that starts with one, as `{ "Time", align = "right" }`.
---@param columns (string|tare.Column)[]
---@return tare.Table
function M.new(columns)
  local described = {}
  for i, column in ipairs(columns) do
    described[i] = type(column) == "table" and column or { column }
  end
  return setmetatable({ columns = described, rows = {} }, Table)
end

--- Adds a row.
---@param row tare.Cell[] a missing cell is empty
function Table:add(row) self.rows[#self.rows + 1] = row end

--- The text in a style, if `colour` is true.
---@param plain string
---@param style? tare.Style
---@param colour? boolean
---@return string
function M.paint(plain, style, colour)
  return colour and style and plain ~= "" and ("\27[%dm%s\27[0m"):format(STYLES[style], plain) or plain
end

--- Breaks text into lines of at most `width` columns, after a space or a punctuation mark where it can.
---@param plain string
---@param width? integer
---@return string[]
function M.wrap(plain, width)
  local lines = {}
  while true do
    local line, rest = text.fit(plain, math.max(width or math.maxinteger, 2))
    if rest == "" then break end
    local tidy = line:match("^.*[ ,/%[]")
    line = tidy and #tidy > #line // 2 and tidy or line
    lines[#lines + 1] = line:match("^(.-) ?$")
    plain = plain:sub(#line + 1)
  end
  lines[#lines + 1] = plain
  return lines
end

---@param cell tare.Cell?
---@return string
local function cell_text(cell)
  if type(cell) == "table" then return cell[1] or "" end
  return type(cell) == "number" and units.exact(cell) or tostring(cell or "")
end

---@class tare.LaidColumn
---@field column tare.Column
---@field index integer
---@field texts string[] the heading is at 0
---@field widths integer[] of those
---@field width integer

--- Runs of spaces, by their length.
---@type string[]
local SPACES = setmetatable({}, {
  __index = function(known, length)
    known[length] = (" "):rep(length)
    return known[length]
  end,
})

--- Pads each figure on its right, so that the ends of the numbers line up.
---@param texts string[]
local function align_units(texts)
  local unit_widths, widest = {}, 0
  for i = 1, #texts do
    unit_widths[i] = text.width(texts[i]:match("^[-%d.]+(%D*)$") or "")
    if unit_widths[i] > widest then widest = unit_widths[i] end
  end
  for i = 1, #texts do
    texts[i] = texts[i] .. SPACES[widest - unit_widths[i]]
  end
end

---@param self tare.Table
---@param clean fun(raw: string): string
---@return tare.LaidColumn[]
local function lay_out(self, clean)
  local laid = {}
  for index, column in ipairs(self.columns) do
    local texts, widths, width = { [0] = clean(column[1]) }, {}, 0
    for i = 1, #self.rows do
      texts[i] = clean(cell_text(self.rows[i][index]))
    end
    if column.align == "unit" then align_units(texts) end
    for i = 0, #self.rows do
      widths[i] = text.width(texts[i])
      if widths[i] > width then width = widths[i] end
    end
    laid[index] = { column = column, index = index, texts = texts, widths = widths, width = width }
  end
  return laid
end

---@param laid tare.LaidColumn
---@param width integer of a cell
---@return string before, string after
local function padding(laid, width)
  local spaces = SPACES[laid.width - width]
  if (laid.column.align or "left") == "left" then return "", spaces end
  return spaces, ""
end

---@param laid tare.LaidColumn[]
---@return integer
local function total_width(laid)
  local width = -#GAP
  for _, column in ipairs(laid) do
    width = width + column.width + #GAP
  end
  return width
end

---@param laid tare.LaidColumn[]
---@param width integer
local function drop_optional(laid, width)
  while total_width(laid) > width do
    local worst
    for i, candidate in ipairs(laid) do
      if (candidate.column.optional or 0) > (worst and laid[worst].column.optional or 0) then worst = i end
    end
    if not worst then return end
    table.remove(laid, worst)
  end
end

--- Splits the columns into tables that fit, each led by the first column, which wraps if it must.
---@param laid tare.LaidColumn[]
---@param width integer
---@return tare.LaidColumn[][]
local function split(laid, width)
  local names = laid[1]
  local excess = total_width(laid) - width
  if excess <= 0 then return { laid } end
  if names.width - excess >= math.max(NARROWEST_NAMES, names.width // 2) then
    names.width = names.width - excess
    return { laid }
  end
  local groups, widest = {}, 0
  for i = 2, #laid do
    if not (laid[i].column.joined and groups[1]) then table.insert(groups, {}) end
    table.insert(groups[#groups], laid[i])
    widest = math.max(widest, total_width(groups[#groups]))
  end
  names.width = math.min(names.width, math.max(width - widest - #GAP, NARROWEST_NAMES // 2))
  local parts = { { names } }
  for _, group in ipairs(groups) do
    if #parts[#parts] > 1 and total_width(parts[#parts]) + #GAP + total_width(group) > width then
      parts[#parts + 1] = { names }
    end
    table.move(group, 1, #group, #parts[#parts] + 1, parts[#parts])
  end
  return parts
end

---@param self tare.Table
---@param part tare.LaidColumn[]
---@param row integer 0 for the headings
---@param colour? boolean
---@return string
local function text_row(self, part, row, colour)
  local line, overflow = "", ""
  for i = 1, #part do
    local laid = part[i]
    local plain, width = laid.texts[row], laid.widths[row]
    if i == 1 and width > laid.width then
      local lines = M.wrap(plain, laid.width)
      plain, width = lines[1], text.width(lines[1])
      if lines[2] then overflow = table.concat(lines, "\n", 2) .. "\n" end
    end
    if colour then
      local cell = row > 0 and self.rows[row][laid.index]
      plain = M.paint(plain, row == 0 and "bold" or type(cell) == "table" and cell.style or nil, colour)
    end
    local before, after = padding(laid, width)
    line = line .. (i > 1 and GAP or "") .. before .. plain .. after
  end
  return (line:match("^.*[^ ]") or "") .. "\n" .. overflow
end

--- The table for a terminal.
---@param options? { width: integer?, colour: boolean? } a reporter's `ctx` will do
---@return string
function Table:text(options)
  options = options or {}
  local laid, width = lay_out(self, text.printable), options.width or math.maxinteger
  drop_optional(laid, width)
  local lines = {}
  for i, part in ipairs(split(laid, width)) do
    lines[#lines + 1] = i > 1 and "\n" or ""
    for row = 0, #self.rows do
      lines[#lines + 1] = text_row(self, part, row, options.colour)
    end
  end
  return table.concat(lines)
end

--- With rules all round and centred cells, as Python's PrettyTable draws it, or without a title its tabulate.
---@param title? string
---@return string
function Table:boxed(title)
  local laid, has_title = lay_out(self, text.printable), title ~= nil
  title = text.printable(title or "")
  local inner = total_width(laid) + #laid - 1
  laid[#laid].width = laid[#laid].width + math.max(text.width(title) - inner, 0)
  inner = math.max(inner, text.width(title))

  ---@param plain string
  ---@param width integer
  ---@return string
  local function centred(plain, width)
    local spare = width - text.width(plain)
    local before = (spare + (has_title and 1 - text.width(plain) % 2 or 0)) // 2
    return (" "):rep(before) .. plain .. (" "):rep(spare - before)
  end
  local rules = {}
  for i, column in ipairs(laid) do
    rules[i] = ("-"):rep(column.width + 2)
  end
  local rule = "+" .. table.concat(rules, "+") .. "+"
  local lines = has_title and { "+" .. ("-"):rep(inner + 2) .. "+", "| " .. centred(title, inner) .. " |", rule }
    or { rule }
  for row = 0, #self.rows do
    local cells = {}
    for i, column in ipairs(laid) do
      cells[i] = centred(column.texts[row], column.width)
    end
    lines[#lines + 1] = "| " .. table.concat(cells, " | ") .. " |"
    if row == 0 or row == #self.rows then table.insert(lines, rule) end
  end
  return table.concat(lines, "\n") .. "\n"
end

--- The table as Markdown.
---@return string
function Table:markdown()
  local laid, lines, rules = lay_out(self, escape.markdown), {}, {}
  for i, column in ipairs(laid) do
    column.width = math.max(column.width, 3)
    rules[i] = ("-"):rep(column.width - 1) .. ((column.column.align or "left") == "left" and "-" or ":")
  end
  for row = 0, #self.rows do
    local cells = {}
    for i, column in ipairs(laid) do
      local before, after = padding(column, column.widths[row])
      cells[i] = before .. column.texts[row] .. after
    end
    lines[#lines + 1] = "| " .. table.concat(cells, " | ") .. " |\n"
    if row == 0 then lines[2] = "| " .. table.concat(rules, " | ") .. " |\n" end
  end
  return table.concat(lines)
end

return M
