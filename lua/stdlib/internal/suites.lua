--- Asks a suite for its part of a class, or to stand in for its tool.
local fs = require "tare.fs"
local json = require "tare.json"
local modules = require "tare.internal.modules"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"
local text = require "tare.text"

local M = {}

local DISCOVERY_SECONDS = 300 -- importing a large framework from a network disk takes minutes
local SHOWN_BYTES = 1500

---@class tare.SuiteContext
---@field directory string the recipe's
---@field env table<string, string> the class's
local Context = {}
Context.__index = Context

--- A path of the recipe's, as a command must have it: the recipe's folder may be elsewhere when the command runs.
---@param path string
---@return string
function Context:path(path)
  local whole = fs.join(self.directory, path)
  local is_inside = (whole .. "/"):sub(1, #self.directory + 1) == self.directory .. "/"
  return is_inside and "{{tare.root}}" .. whole:sub(#self.directory + 1) or whole
end

local has_told_of_building ---@type boolean?
local printed = {} ---@type table<string, string> by command, since each variant asks again

--- Runs a command that lists methods, and gives what it printed. Its words may hold tare's own placeholders.
---@param words string[]
---@param given? { cwd: string?, is_build: boolean? } a build has no time-out
---@return string
function Context:discover(words, given)
  given = given or {}
  local expanded = {}
  for i, word in ipairs(words) do
    expanded[i] = text.expand(tostring(word), { ["tare.root"] = self.directory })
  end
  local how =
    { cwd = given.cwd or self.directory, env = self.env, timeout = not given.is_build and DISCOVERY_SECONDS or nil }
  local key = json.encode { expanded, how }
  if printed[key] then return printed[key] end
  if given.is_build and not has_told_of_building then system.message "tare: building the benchmarks, to list them" end
  has_told_of_building = has_told_of_building or given.is_build
  local done = process.run(expanded, how)
  local said = done.stderr:find "%S" and done.stderr or done.stdout
  local complaint =
    said:gsub("\nstack traceback:.*", ""):gsub("^tare: error: ", ""):sub(-SHOWN_BYTES):match("^(.-)%s*$")
  if not done.ok then
    options.refuse("cannot list the methods: " .. done.message .. (complaint == "" and "" or "\n" .. complaint))
  end
  printed[key] = done.stdout
  return done.stdout
end

--- The same for a command that prints a list of JSON on a line of its own, among whatever the user's code prints.
---@param words string[]
---@return string[]
function Context:discover_json(words)
  local names
  for line in self:discover(words):gmatch('\n(%[["%]][^\n]*)') do
    names = json.decode(line) or names
  end
  return names or options.refuse "cannot list the methods: the class ended its process while it was loaded"
end

---@param name string
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return table
function M.expand(name, with, ctx)
  local suite = modules.find("suites", name, "suite") --[[@as tare.Suite]]
  if not suite.expand then
    options.refuse(('the suite "%s" has no `expand`, so it cannot make a class'):format(name))
  end
  options.check(with, suite.options, ('the suite "%s"'):format(name))
  return ctx.directory and suite.expand(with, setmetatable(ctx, Context)) or {}
end

---@param words string[] the suite's name, and its arguments
---@return integer exit_code
function M.command(words)
  local suite = modules.find("suites", words[1], "drop-in") --[[@as tare.Suite]]
  if not suite.command then options.refuse(('the suite "%s" stands in for no tool'):format(words[1])) end
  return suite.command { table.unpack(words, 2) } or 0
end

return M
