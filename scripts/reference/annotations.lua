--- Reads the LuaLS annotations of one module. It knows only the forms that this project writes.
local M = {}

--- A parameter, a result or a field.
---@alias Annotated { name: string?, type: string, note: string }

---@class Member
---@field owner? string the class that it is a method of
---@field name string
---@field comment string
---@field params? Annotated[] nil for a constant
---@field returns Annotated[]

--- A class has fields, and an alias has a definition.
---@alias NamedType { name: string, parent: string?, comment: string, fields: Annotated[], definition: string? }

---@alias Module { comment: string, members: Member[], types: NamedType[] }

--- Splits text after the type that it starts with. Spaces within brackets, or in a function's results, are its own.
---@param text string
---@return string type, string rest
local function split_type(text)
  local depth, is_function = 0, text:find("fun(", 1, true) == 1
  local is_quoted = false
  for position, character in text:gmatch("()(.)") do
    if character == '"' then is_quoted = not is_quoted end
    if character:find("[<({[]") then depth = depth + 1 end
    if character:find("[]>)}]") then depth = depth - 1 end
    local is_continued = text:sub(position - 1, position - 1):find("[:,]")
    local is_end = (character == " " and not is_continued) or (character == "," and not is_function)
    if depth == 0 and is_end and not is_quoted then
      return text:sub(1, position - 1), (text:sub(position):gsub("^ ", ""))
    end
  end
  return text, ""
end

--- Reads what follows `@param` or `@field`.
---@param text string
---@return Annotated
local function read_named(text)
  local name, rest = text:match("^(%S+) (.*)")
  local type_name, note = split_type(rest)
  return { name = name, type = type_name, note = note }
end

--- Reads what follows `@return`: types that may have names, with commas between them, and then perhaps a note.
---@param text string
---@param returns Annotated[]
local function read_returns(text, returns)
  local type_name, rest = split_type(text)
  local name, after = rest:match("^([%w_.]*)(.*)")
  local result = { name = name ~= "" and name or nil, type = type_name, note = "" }
  table.insert(returns, result)
  if after:find("^, ") then return read_returns(after:sub(3), returns) end
  result.note = after:gsub("^[ #]*", "")
end

--- Reads a run of comment lines. The classes and aliases that it declares go to `types`.
---@param lines string[]
---@param types NamedType[]
---@return { comment: string, params: Annotated[], returns: Annotated[], class: string?, is_hidden: boolean? }
local function read_block(lines, types)
  local block = { comment = "", params = {}, returns = {} }
  for _, line in ipairs(lines) do
    local tag, text = line:match("^%-%-%-@(%a+) ?(.*)")
    if not tag then
      block.comment = (block.comment .. line:sub(4)):gsub("^ ", "")
    elseif tag == "param" then
      table.insert(block.params, read_named(text))
    elseif tag == "return" then
      read_returns(text, block.returns)
    elseif tag == "class" then
      block.class = text:match("^[%w_.]+")
      local parent = text:match(": *(.+)")
      table.insert(types, { name = block.class, parent = parent, comment = block.comment, fields = {} })
    elseif tag == "field" and not (text:find "^package " or text:find "^private ") then
      table.insert(types[#types].fields, read_named(text))
    elseif tag == "alias" then
      local alias = read_named(text)
      table.insert(types, { name = alias.name, comment = block.comment, fields = {}, definition = alias.type })
    elseif tag == "package" then
      block.is_hidden = true
    end
  end
  return block
end

--- The parameters of a function that has no annotations of its own, as where its module's type covers it.
---@param list string
---@return Annotated[]
local function bare_params(list)
  local params = {}
  for name in list:gmatch("[^, ]+") do
    table.insert(params, { name = name, type = "", note = "" })
  end
  return params
end

--- Adds what a line of code declares, if that is a part of the module's interface.
---@param module Module
---@param line string
---@param block table the comment above it
---@param classes table<string, string> for each local variable that holds methods, its class
local function read_code(module, line, block, classes)
  local variable = line:match("^local (%w+) = ")
  if variable and variable ~= "M" then classes[variable] = block.class end

  local holder, name, list = line:match("^function (%w+)[.:]([%w_]+)%((.-)%)")
  if not holder then
    holder, name = line:match("^(%w+)%.([%w_]+) =")
  end
  if line:find("^return function%(") then
    holder, name, list = "M", "", line:match("%((.-)%)")
  end
  local is_member = holder == "M" or classes[holder]
  if not is_member or block.is_hidden or name:find("^_") then return end

  local member = { owner = classes[holder], name = name, comment = block.comment, returns = block.returns }
  if #block.params > 0 then
    member.params = block.params
  elseif list then
    member.params = bare_params(list)
  end
  table.insert(module.members, member)
end

---@param source string
---@return Module
function M.read(source)
  local module = { members = {}, types = {} }
  local lines, classes = {}, {}
  for line in source:gmatch("(.-)\n") do
    if line:find("^%-%-%-") then
      table.insert(lines, line)
    else
      local block = read_block(lines, module.types)
      module.comment = module.comment or block.comment
      read_code(module, line, block, classes)
      lines = {}
    end
  end
  return module
end

return M
