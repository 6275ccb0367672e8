--- Text of a spec, mixed with parts that FAI-PEP's placeholders and quoting must not touch: tare's own placeholders,
--- and paths of tare's choosing. The parts stay apart until `for_recipe` spells them as one text.
local M = {}

---@class tare.PepPart
---@field kind "text"|"literal"|"placeholder" only "text" is expanded and split into words
---@field text string for a placeholder, its name

---@class tare.PepTemplate
---@field parts tare.PepPart[]
local Template = {}

--- For messages, and for a template that is known to be only text.
---@return string
function Template:__tostring()
  local texts = {}
  for _, part in ipairs(self.parts) do
    if part.kind == "placeholder" then
      table.insert(texts, "{{" .. part.text .. "}}")
    else
      table.insert(texts, part.text)
    end
  end
  return table.concat(texts)
end

---@param parts tare.PepPart[]
---@return tare.PepTemplate
function M.new(parts) return setmetatable({ parts = parts }, Template) end

---@param value any
---@return boolean
function M.is_template(value) return getmetatable(value) == Template end

--- One of tare's placeholders, which gets its value only when the command starts.
---@param name string
---@return tare.PepTemplate
function M.placeholder(name) return M.new { { kind = "placeholder", text = name } } end

--- A path that stays as it is, and in one word, whether or not the spec has quoted it.
---@param path string
---@return tare.PepTemplate
function M.literal(path) return M.new { { kind = "literal", text = path } } end

---@param value any a template, or else a spec's text or number
---@return tare.PepPart[]
function M.parts(value)
  if M.is_template(value) then return value.parts end
  return { { kind = "text", text = tostring(value) } }
end

--- Joins templates and texts. Texts that meet become one part, since a placeholder of FAI-PEP's may span them.
---@param items any[]
---@return tare.PepTemplate
function M.join(items)
  local parts = {}
  for _, item in ipairs(items) do
    for _, part in ipairs(M.parts(item)) do
      local last = parts[#parts]
      if last and last.kind == "text" and part.kind == "text" then
        parts[#parts] = { kind = "text", text = last.text .. part.text }
      else
        table.insert(parts, part)
      end
    end
  end
  return M.new(parts)
end

--- What follows the last slash.
---@param path tare.PepTemplate
---@return tare.PepTemplate
function M.file_name(path)
  local parts = {}
  for _, part in ipairs(path.parts) do
    local after_slash = part.text:match("^.*/(.*)$")
    if after_slash then
      parts = { { kind = part.kind, text = after_slash } }
    else
      table.insert(parts, part)
    end
  end
  return M.new(parts)
end

--- Spells it for a place where a recipe takes placeholders. The var `braces` stands for any other `{{`.
---@param value any a template, or else a spec's text
---@return string
function M.for_recipe(value)
  local finished, plain = "", ""
  for _, part in ipairs(M.parts(value)) do
    if part.kind == "placeholder" then
      finished = finished .. plain:gsub("{{", "{{braces}}") .. "{{" .. part.text .. "}}"
      plain = ""
    else
      plain = plain .. part.text
    end
  end
  return finished .. plain:gsub("{{", "{{braces}}")
end

return M
