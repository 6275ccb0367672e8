--- What the suites share that run a project's own benchmarks.
local fs = require "tare.fs"

local M = {}

--- Where a side's built programs go. Variants and devices may share a folder, but not a build.
M.PROGRAMS = "{{tare.root}}/.tare/programs/{{device}}-{{variant}}"

local MOST_DEPTH = 6
local NOT_SOURCE = { node_modules = true, target = true, build = true, vendor = true, third_party = true, dist = true }

--- Joins lists of words. A single text stands for a list of one, and nil for none.
---@param ... string|string[]|nil
---@return string[]
function M.words(...)
  local words = {}
  for i = 1, select("#", ...) do
    local part = select(i, ...)
    for _, word in ipairs(type(part) == "table" and part or { part }) do
      table.insert(words, word)
    end
  end
  return words
end

--- A step that makes the folder of `PROGRAMS`, which git then ignores.
M.MAKE_PROGRAMS_FOLDER =
  { "sh", "-c", 'mkdir -p "$0" && echo "*" >"$1/.tare/programs/.gitignore"', M.PROGRAMS, "{{tare.root}}" }

--- A regex of RE2's kind that matches just this text.
---@param name string
---@return string
function M.exactly(name) return "^" .. name:gsub("[\\.*+?()%[%]{}|^$]", "\\%0") .. "$" end

---@param directory string
---@param folder string below it, ending in a slash unless it is empty
---@param depth integer
---@param visit fun(path: string, name: string)
local function walk(directory, folder, depth, visit)
  for _, name in ipairs(fs.list(fs.join(directory, folder .. ".")) or {}) do
    local path = fs.join(directory, folder .. name)
    if fs.kind(path) == "file" then
      visit(folder .. name, name)
    elseif
      depth < MOST_DEPTH
      and not name:find "^[._]"
      and not NOT_SOURCE[name]
      and not fs.kind(path .. "/pyvenv.cfg")
    then
      walk(directory, folder .. name .. "/", depth + 1, visit)
    end
  end
end

--- The project's own source files whose names and contents match these Lua patterns, as paths below `directory`.
---@param directory string
---@param name_pattern string
---@param content_pattern string
---@return string[]
function M.find(directory, name_pattern, content_pattern)
  local found = {}
  walk(directory, "", 0, function(path, name)
    if name:find(name_pattern) and (fs.read(fs.join(directory, path)) or ""):find(content_pattern) then
      table.insert(found, path)
    end
  end)
  return found
end

--- The project's Python environment, if it has one in a usual place.
---@param directory string
---@return string?
function M.python_environment(directory)
  for _, name in ipairs { ".venv", "venv", "env" } do
    if fs.kind(fs.join(directory, name .. "/bin/python")) then return name end
  end
end

return M
