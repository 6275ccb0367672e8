--- The Markdown that the generated pages share.
local M = {}

--- Text from the program may hold code in backticks, which stays as it is. Elsewhere, markup is escaped.
---@param text string
---@return string
function M.prose(text)
  local function escape_before_code(plain, code) return plain:gsub("[<*~\\]", "\\%0") .. code end
  return (text:gsub("([^`]*)(`?[^`]*`?)", escape_before_code))
end

---@param cells string[]
---@return string
local function row_of(cells)
  local escaped = {}
  for i, cell in ipairs(cells) do
    escaped[i] = cell:gsub("|", "\\|")
  end
  return "| " .. table.concat(escaped, " | ") .. " |"
end

---@param headings string[]
---@param rows string[][] cells that are Markdown already
---@return string
function M.table(headings, rows)
  local lines = { row_of(headings), ("| --- "):rep(#headings) .. "|" }
  for _, row in ipairs(rows) do
    table.insert(lines, row_of(row))
  end
  return table.concat(lines, "\n")
end

return M
