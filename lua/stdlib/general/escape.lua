--- Keeps users' text as text in the formats that reports are written in.
local text = require "tare.text"
local units = require "tare.units"

local M = {}

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ["@"] = "@&#8203;" }

--- Text for one line or table cell of Markdown, in which it makes no markup, tag or mention.
---@param raw string
---@return string
function M.markdown(raw)
  local plain = text.printable(raw)
  local escaped = plain:gsub("()([\\`*_%[%]|~$#&<>@])", function(at, mark)
    -- An underscore within a word is no markup, and names are full of them.
    if mark == "_" and at > 1 and plain:find("^%w_%w", at - 1) then return mark end
    return ENTITIES[mark] or ("\\" .. mark)
  end)
  return escaped
end

local XML = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

--- One line of text for XML, SVG or HTML, in an element or an attribute.
---@param raw string
---@return string
function M.xml(raw) return (text.printable(raw):gsub("\xEF\xBF[\xBE\xBF]", "\u{FFFD}"):gsub("[&<>\"']", XML)) end

--- Text for a part of a URL.
---@param raw string
---@param kept? string further characters that stay as they are, such as "/"
---@return string
function M.url(raw, kept)
  return (
    raw:gsub(
      "[^%w%-._~]",
      function(byte) return not (kept or ""):find(byte, 1, true) and ("%%%02X"):format(byte:byte()) or nil end
    )
  )
end

--- Undoes `url`.
---@param encoded string
---@return string
function M.from_url(encoded)
  return (encoded:gsub("%%(%x%x)", function(code) return string.char(tonumber(code, 16)) end))
end

--- Lines as a fenced block of Markdown, which nothing in them can close.
---@param lines string[]
---@return string
function M.markdown_block(lines)
  local body, fence = table.concat(lines, "\n"), "```"
  for run in body:gmatch("`+") do
    if #run >= #fence then fence = run .. "`" end
  end
  return fence .. "text\n" .. body .. "\n" .. fence .. "\n"
end

--- A line of CSV, with its ending. Numbers keep all their digits, and false or one that is not finite is an empty cell.
--- Text that a spreadsheet would run as a formula gets an apostrophe before it.
---@param cells (string|number|false)[]
---@return string
function M.csv(cells)
  local written = {}
  for i, cell in ipairs(cells) do
    if type(cell) == "string" then
      local plain = text.printable(cell):gsub("^ *[=+@-]", "'%0")
      -- Quotes also keep a cell whole where the separator is taken to be a semicolon.
      written[i] = plain:find('[",;]') and '"' .. plain:gsub('"', '""') .. '"' or plain
    else
      written[i] = cell and cell - cell == 0 and units.exact(cell) or ""
    end
  end
  return table.concat(written, ",") .. "\n"
end

return M
