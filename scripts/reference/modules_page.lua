--- The page of Lua modules, from the annotations in their source.
local annotations = require "annotations"
local fs = require "tare.fs"
local markdown = require "markdown"
local options = require "tare.options"

--- Each group has the modules in its folders, and those that it names by their files.
local GROUPS = {
  { "General modules", folders = { "lua/types", "lua/stdlib/general" }, files = { tare = "lua/stdlib/init.lua" } },
  { "The kit for reporters", folders = { "lua/stdlib/kits/reporters" } },
  { "The kit for parsers and drop-ins", folders = { "lua/stdlib/kits/suites" } },
  { "The kit for instruments", folders = { "lua/stdlib/kits/instruments" } },
  {
    "The kit for hardware",
    folders = { "lua/stdlib/kits/hardware" },
    files = {
      ["tare.hardware.android"] = "lua/stdlib/hardware/android.lua",
      ["tare.hardware.gpu"] = "lua/stdlib/hardware/gpu.lua",
      ["tare.hardware.local"] = "lua/stdlib/hardware/local.lua",
      ["tare.hardware.ssh"] = "lua/stdlib/hardware/ssh.lua",
    },
  },
}

--- Lua patterns for the modules that only serve tare or another module.
local LEFT_OUT = {
  "^tare%.internal%.",
  "^tare%.buckets%.",
  "^tare%.chart%.frame$",
  "^tare%.chart%.line$",
  "^tare%.chart%.series$",
  "^tare%.remote%.transfer$",
}

--- The name by which a file is required, or nil if it is not a module for users.
---@param path string within its folder
---@param source string
---@return string?
local function public_name(path, source)
  if not path:find("%.lua$") or source:find("^%-%-%-@meta\n") then return nil end
  local name = source:match("^%-%-%-@meta (%S+)")
  name = name or "tare." .. path:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  for _, pattern in ipairs(LEFT_OUT) do
    if name:find(pattern) then return nil end
  end
  return name
end

---@param checkout string
---@param group table
---@return table<string, string> sources by their modules' names
local function sources_of(checkout, group)
  local sources = {}
  for name, path in pairs(group.files or {}) do
    sources[name] = assert(fs.read(fs.join(checkout, path)))
  end
  for _, folder in ipairs(group.folders) do
    local root = fs.join(checkout, folder)
    for _, path in ipairs(fs.files(root)) do
      local source = assert(fs.read(path))
      local name = public_name(path:sub(#root + 2), source)
      if name then sources[name] = source end
    end
  end
  return sources
end

--- Such as "path: string, limit?: integer".
---@param list Annotated[]
---@return string
local function declared(list)
  local parts = {}
  for i, item in ipairs(list) do
    local is_whole = item.name and item.type ~= ""
    parts[i] = is_whole and item.name .. ": " .. item.type or item.name or item.type
  end
  return table.concat(parts, ", ")
end

---@param code string
---@param comment string
---@return string
local function item(code, comment)
  if comment == "" then return ("- `%s`"):format(code) end
  return ("- `%s`  \n  %s"):format(code, markdown.prose(comment))
end

---@param lines string[]
---@param list Annotated[]
local function add_notes(lines, list)
  for _, each in ipairs(list) do
    local label = each.name and "`" .. each.name:gsub("%?$", "") .. "`" or "The result"
    if each.note ~= "" then table.insert(lines, ("  - %s: %s"):format(label, markdown.prose(each.note))) end
  end
end

---@param member Member
---@param module_name string
---@return string
local function member_text(member, module_name)
  local code = member.name
  if member.owner then code = member.owner:match("[%w_]+$") .. ":" .. code end
  if code == "" then code = module_name:match("[%w_]+$") end
  if member.params then code = ("%s(%s)"):format(code, declared(member.params)) end
  if #member.returns > 0 then code = code .. " -> " .. declared(member.returns) end
  local lines = { item(code, member.comment) }
  add_notes(lines, member.params or {})
  add_notes(lines, member.returns)
  return table.concat(lines, "\n")
end

---@param named NamedType
---@return string
local function type_text(named)
  if named.definition then return item(named.name .. " = " .. named.definition, named.comment) end
  local title = named.parent and named.name .. ": " .. named.parent or named.name
  local lines = { item(title, named.comment) }
  for _, field in ipairs(named.fields) do
    local line = ("  - `%s` %s"):format(declared { field }, markdown.prose(field.note))
    table.insert(lines, (line:gsub(" $", "")))
  end
  return table.concat(lines, "\n")
end

--- The module's own members, and then each type that they lead to, with its methods. Other types are private.
---@param name string
---@param module Module
---@return string
local function interface_text(name, module)
  local items = {}
  local function add_members(owner)
    for _, member in ipairs(module.members) do
      if member.owner == owner then table.insert(items, member_text(member, name)) end
    end
  end
  add_members(nil)

  local is_shown = {}
  repeat
    local count, text = #items, table.concat(items, "\n")
    for _, named in ipairs(module.types) do
      local is_used = named.name == name or text:find(named.name .. "%f[^%w_]")
      if is_used and not is_shown[named] then
        is_shown[named] = true
        table.insert(items, type_text(named))
        add_members(named.name)
      end
    end
  until #items == count
  return table.concat(items, "\n")
end

---@param checkout string
---@return string
local function result_types_text(checkout)
  local items = {}
  local source = assert(fs.read(fs.join(checkout, "lua/types/result.lua")))
  -- A comment is read when a line follows it.
  for i, named in ipairs(annotations.read(source .. "\n").types) do
    items[i] = type_text(named)
  end
  return table.concat(items, "\n")
end

---@param checkout string
---@return string[] blocks
return function(checkout)
  local index, blocks = {}, {}
  for _, group in ipairs(GROUPS) do
    table.insert(blocks, "## " .. group[1])
    local sources, links = sources_of(checkout, group), {}
    for _, name in ipairs(options.keys(sources)) do
      local module = annotations.read(sources[name])
      assert(module.comment ~= "", name .. " needs a comment at its top")
      table.insert(links, ("[`%s`](#%s)"):format(name, name:gsub("%.", "")))
      table.insert(blocks, ("### `%s`\n\n%s"):format(name, markdown.prose(module.comment)))
      table.insert(blocks, interface_text(name, module))
    end
    table.insert(index, { group[1], table.concat(links, ", ") })
  end
  table.insert(blocks, "## The result\n\nReporters get these types. [results.md](results.md#the-result) explains them.")
  table.insert(blocks, result_types_text(checkout))
  table.insert(index, { "Types", "[The result](#the-result)" })
  table.insert(blocks, 1, "Any script may `require` these modules. [lua.md](lua.md) says how to write an extension.")
  table.insert(blocks, 2, markdown.table({ "Group", "Modules" }, index))
  return blocks
end
