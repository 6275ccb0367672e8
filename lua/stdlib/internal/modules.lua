--- Finds and loads users' Lua. Loaded first in every state.
local fs = require "tare.fs"
local options = require "tare.options"
local system = require "tare.system"
local text = require "tare.text"

local M = {}

local directories = {} ---@type string[]
local found = {} ---@type table<string, table>

---@param directory string searched before those of TARE_PATH
function M.set_directory(directory)
  directories = { directory }
  for entry in (os.getenv("TARE_PATH") or ""):gmatch("[^:]+") do
    directories[#directories + 1] = entry
  end
end

---@return string
function M.directory() return directories[1] end

---@param source string
---@param path string
---@return function
local function compile(source, path)
  local chunk, problem = load(source:gsub("^#[^\n]*", ""), "@" .. path, "t")
  return chunk or error(problem, 0)
end

--- Runs a file as people save them: with a byte order mark, in UTF-16, or with a #! line.
---@param path string
---@return any
function M.run_file(path)
  local source, problem = fs.read_text(path)
  if not source then
    options.refuse(problem --[[@as string]])
  end
  return compile(source --[[@as string]], path)()
end

---@param path string
---@param source string
---@return table
function M.run_recipe(path, source)
  local recipe = compile(source, path)()
  if type(recipe) ~= "table" then
    options.refuse(path .. " must return a table, as in `return { benchmarks = { ... } }`")
  end
  return recipe
end

---@param names string[] paths without an ending, below each folder of the search
---@return string?
local function search(names)
  for _, directory in ipairs(directories) do
    for _, name in ipairs(names) do
      for _, ending in ipairs { ".lua", "/init.lua" } do
        if fs.kind(fs.join(directory, name .. ending)) == "file" then return fs.join(directory, name .. ending) end
      end
    end
  end
end

--- The names of the built-in extensions of one sort, and then of those in users' folders of that name.
---@param sort "reporters"|"suites"|"hardware"|"instruments"
---@return string[]
function M.names(sort)
  local names = {}
  for _, name in ipairs(system.embedded_names("tare." .. sort .. ".")) do
    if not name:find(".", 1, true) then table.insert(names, name) end
  end
  for _, directory in ipairs(directories) do
    for _, entry in ipairs(fs.list(fs.join(directory, sort)) or {}) do
      names[#names + 1] = entry:match("^(.+)%.lua$")
        or fs.kind(fs.join(directory, sort .. "/" .. entry .. "/init.lua")) and entry
    end
  end
  return names
end

---@param sort "reporters"|"suites"|"hardware"|"instruments"
---@param name string
---@return boolean
function M.exists(sort, name)
  return (system.embedded("tare." .. sort .. "." .. name) or search { sort .. "/" .. name, name }) ~= nil
end

--- A built-in extension, or else a user's: SORT/NAME.lua or NAME.lua, beside the recipe or on TARE_PATH.
---@param sort "reporters"|"suites"|"hardware"|"instruments"
---@param name string
---@param noun string for messages
---@return table module
---@return boolean is_built_in
function M.find(sort, name, noun)
  local module = "tare." .. sort .. "." .. name
  if system.embedded(module) then return require(module), true end
  local path = search { sort .. "/" .. name, name }
  if not path then options.refuse(('there is no %s "%s"'):format(noun, name), text.suggest(name, M.names(sort))) end
  ---@cast path string
  found[path] = found[path] or M.run_file(path)
  if type(found[path]) ~= "table" then options.refuse(path .. " must return a table") end
  return found[path], false
end

M.set_directory(".")

table.insert(package.searchers, 3, function(name)
  local path = search { (name:gsub("%.", "/")) } or package.searchpath(name, package.path)
  if not path then return ("no file '%s.lua' in %s"):format(name, table.concat(directories, " or ")) end
  return compile(assert(fs.read_text(path)), path), path
end)

-- It would change how numbers are written and strings are sorted, in every thread.
rawset(os, "setlocale", nil)

return M
