--- What every chart has: a title, a legend, axes and a grid, around the area in which its marks are drawn.
local axis = require "tare.chart.axis"
local escape = require "tare.escape"
local tables = require "tare.table"
local text = require "tare.text"

local M = {}

-- Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
local COLOURS = { "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999" }
local INK, FAINT, GRID = "#222222", "#555555", "#E3E3E3"
local FONT, LETTER, LINE = 12, 7.2, 18 -- LETTER is a generous width of one column of text
local MARGIN, LONGEST_NAME = 16, 40

---@class tare.ChartFrame
---@field width number
---@field height number
---@field left number
---@field right number
---@field top number
---@field bottom number
---@field parts string[]
local Frame = {}
Frame.__index = Frame

---@param index integer
---@return string
function M.colour(index) return COLOURS[(index - 1) % #COLOURS + 1] end

--- Past the palette's end, lines differ by their dashes.
---@param index integer
---@return string
function M.dashes(index) return ({ "none", "7 4", "2 3", "10 3 2 3" })[(index - 1) // #COLOURS % 4 + 1] end

--- A name short enough for a label. Its middle tells the least.
---@param name any
---@return string
function M.short(name)
  local plain = text.printable(tostring(name))
  local excess = text.width(plain) - LONGEST_NAME
  if excess <= 0 then return plain end
  return text.fit(plain, LONGEST_NAME // 2) .. "…" .. select(2, text.fit(plain, LONGEST_NAME // 2 + excess + 1))
end

---@param format string
---@param ... any
function Frame:add(format, ...) self.parts[#self.parts + 1] = format:format(...) end

---@param x number
---@param y number
---@param anchor "start"|"middle"|"end"
---@param label string
---@param attributes? string
function Frame:text(x, y, anchor, label, attributes)
  self:add(
    '<text x="%.1f" y="%.1f" text-anchor="%s" %s>%s</text>',
    x,
    y + FONT / 3,
    anchor,
    attributes or ('fill="' .. FAINT .. '"'),
    escape.xml(label)
  )
end

---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
---@param colour string
function Frame:line(x1, y1, x2, y2, colour)
  self:add('<path d="M%.1f %.1fL%.1f %.1f" stroke="%s"/>', x1, y1, x2, y2, colour)
end

---@param scale tare.Axis
---@param value number
---@return number
function Frame:x(scale, value) return self.left + axis.share(scale, value) * (self.right - self.left) end

---@param scale tare.Axis
---@param value number
---@return number
function Frame:y(scale, value) return self.bottom - axis.share(scale, value) * (self.bottom - self.top) end

---@param label? string
---@param unit? string
---@return string
local function with_unit(label, unit)
  if label and unit then return ("%s (%s)"):format(label, unit) end
  return label or unit or ""
end

---@param self tare.ChartFrame
---@param names string[]
local function add_legend(self, names)
  local x = MARGIN
  for i, name in ipairs(names) do
    local width = 34 + LETTER * text.width(M.short(name))
    if x > MARGIN and x + width > self.width then
      x, self.top = MARGIN, self.top + LINE
    end
    self:add(
      '<path d="M%.1f %.1fh20" stroke="%s" stroke-width="4" stroke-dasharray="%s"/>',
      x,
      self.top,
      M.colour(i),
      M.dashes(i)
    )
    self:text(x + 25, self.top, "start", M.short(name), 'fill="' .. INK .. '"')
    x = x + width
  end
  self.top = self.top + (#names > 0 and LINE or 0)
end

---@class tare.ChartLayout
---@field legend string[]
---@field across tare.Axis
---@field side? tare.Axis
---@field rows? string[] in place of `side`
---@field row_height? number
---@field spare? number pixels to the right, for labels

---@param chart tare.ChartOptions
---@param layout tare.ChartLayout
---@return tare.ChartFrame
function M.new(chart, layout)
  local self = setmetatable({ width = chart.width or 720, top = MARGIN + 4, parts = {} }, Frame)
  if chart.title then
    self:text(
      MARGIN,
      self.top,
      "start",
      (text.fit(text.printable(chart.title), self.width // 9)),
      ('fill="%s" font-size="15" font-weight="bold"'):format(INK)
    )
    self.top = self.top + LINE + 8
  end
  add_legend(self, layout.legend)
  local labels, widest = {}, 0
  for i, item in ipairs(layout.side and layout.side.ticks or layout.rows or {}) do
    labels[i] = layout.side and item.label or M.short(item)
    widest = math.max(widest, text.width(labels[i]))
  end
  local side_label = layout.side and with_unit(chart.y_label, layout.side.unit) or ""
  self.left = math.min(MARGIN + (side_label == "" and 0 or LINE + 4) + widest * LETTER + 6, self.width / 2)
  self.right = self.width - 2 * MARGIN - (layout.spare or 0)
  self.bottom = self.top + (layout.rows and math.max(#labels, 1) * layout.row_height or chart.height or 300)
  self.height = self.bottom + 2 * LINE + MARGIN

  for i, label in ipairs(labels) do
    local y = layout.side and self:y(layout.side, layout.side.ticks[i].value)
      or self.top + (i - 0.5) * layout.row_height
    if layout.side then self:line(self.left, y, self.right, y, GRID) end
    self:text(self.left - 8, y, "end", label)
  end
  for _, tick in ipairs(layout.across.ticks) do
    local x = self:x(layout.across, tick.value)
    self:line(x, layout.side and self.bottom or self.top, x, self.bottom + 4, layout.side and FAINT or GRID)
    self:text(x, self.bottom + 14, "middle", tick.label)
  end
  self:line(self.left, self.bottom, self.right, self.bottom, FAINT)
  self:text(
    (self.left + self.right) / 2,
    self.bottom + 2 * LINE,
    "middle",
    with_unit(chart.x_label, layout.across.unit)
  )
  self:text(
    -(self.top + self.bottom) / 2,
    MARGIN + 4,
    "middle",
    side_label,
    ('fill="%s" transform="rotate(-90)"'):format(FAINT)
  )
  return self
end

--- Adds lines of text under the chart.
---@param notes? string[]
function Frame:notes(notes)
  for _, note in ipairs(notes or {}) do
    for _, line in ipairs(tables.wrap(text.printable(note), math.floor((self.width - 2 * MARGIN) / LETTER))) do
      self:text(MARGIN, self.height + 2, "start", line)
      self.height = self.height + LINE
    end
  end
end

---@param title? string
---@return string
function Frame:svg(title)
  local head = '<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0f %.0f" role="img" '
    .. 'font-family="DejaVu Sans, Verdana, sans-serif" font-size="%d">\n'
    .. '<title>%s</title>\n<rect width="100%%" height="100%%" fill="#FFFFFF"/>\n'
  return head:format(self.width, self.height, self.width, self.height, FONT, escape.xml(title or "chart"))
    .. table.concat(self.parts, "\n")
    .. "\n</svg>\n"
end

return M
