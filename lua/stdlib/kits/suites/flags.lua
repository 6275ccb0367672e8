--- The command line of a drop-in: the original tool's flags, and tare's own for storing and reporting.
local options = require "tare.options"
local system = require "tare.system"
local tables = require "tare.table"
local text = require "tare.text"

local M = {}

---@class tare.Flag
---@field [1] string as it is typed, such as "--log-dir"
---@field value? string what it takes, for the help; nil for a switch
---@field help string
---@field letter? string such as "-r"
---@field alias? string another spelling, which cannot be shortened
---@field repeats? boolean its values are gathered in a list
---@field takes_several? boolean with `repeats`: all words up to the next flag
---@field choices? string[]
---@field is_number? boolean
---@field is_required? boolean

---@type tare.Flag[]
local COMMON = {
  { "--reporter", letter = "-r", value = "NAME[=OUTPUT]", repeats = true, help = "a further report" },
  { "--option", letter = "-O", value = "NAME.KEY=VALUE", repeats = true, help = "an option of a reporter" },
  { "--label", value = "KEY=VALUE", repeats = true, help = "store a label with the run" },
  { "--workspace", value = "DIR", help = "where results are stored" },
  { "--help", letter = "-h", help = "show this help" },
}

---@param usage string
---@param flags tare.Flag[]
local function print_help(usage, flags)
  local listed = tables.new { "Flags:", "" }
  for _, flag in ipairs(flags) do
    local names = flag[1]
    if flag.letter then names = flag.letter .. ", " .. names end
    if flag.alias then names = names .. ", " .. flag.alias end
    listed:add { names .. " " .. (flag.value or ""), flag.help }
  end
  system.write(usage .. "\n\n" .. listed:text())
end

---@param flag tare.Flag
---@return string
local function key_of(flag) return (flag[1]:sub(3):gsub("%-", "_")) end

--- As Python's argparse does, takes the start of a flag for it if no other starts so.
---@param name string
---@param known table<string, tare.Flag>
---@return tare.Flag?
local function find(name, known)
  local starting = {}
  for _, other in ipairs(not known[name] and name:find("^%-%-.") and options.keys(known) or {}) do
    if other:sub(1, #name) == name then table.insert(starting, other) end
  end
  if starting[2] then options.refuse(("%s could be %s"):format(name, table.concat(starting, " or "))) end
  return known[starting[1] or name]
end

---@param flag tare.Flag
---@param value string
---@return string|number
local function checked(flag, value)
  if flag.is_number then
    return tonumber(value) or options.refuse(('%s needs a number, not "%s"'):format(flag[1], value))
  end
  for _, choice in ipairs(flag.choices or { value }) do
    if choice == value then return value end
  end
  return options.refuse(('%s cannot be "%s"'):format(flag[1], value), "it takes " .. table.concat(flag.choices, ", "))
end

--- Gives each flag's value under its name, less the dashes and with `_` for `-`. Gives nil after printing the help.
---@param arguments string[]
---@param own tare.Flag[]
---@param usage string
---@param passes_unknown? boolean an unknown flag, and the word after it, get only a warning
---@return table<string, any>?
function M.parse(arguments, own, usage, passes_unknown)
  local flags, known, given = table.move(COMMON, 1, #COMMON, #own + 1, { table.unpack(own) }), {}, {}
  local aliases = {}
  for _, flag in ipairs(flags) do
    known[flag[1]], known[flag.letter or flag[1]] = flag, flag
    if flag.alias then aliases[flag.alias] = flag end
    given[key_of(flag)] = flag.repeats and {} or nil
  end
  local position = 1
  while arguments[position] do
    local name, value = arguments[position]:match("^(%-%-[^=]+)=(.*)$")
    name, position = name or arguments[position], position + 1
    local flag = aliases[name] or find(name, known)
    if not flag then
      local problem, hint = ("there is no flag %s"):format(name), text.suggest(name, options.keys(known))
      if not passes_unknown then options.refuse(problem, hint) end
      system.message(("tare: warning: %s, so it is ignored"):format(problem))
      position = position + (not value and (arguments[position] or "-"):find("^[^-]") and 1 or 0)
    elseif not flag.value then
      given[key_of(flag)] = not value or options.refuse(("%s takes no value"):format(flag[1]))
    else
      if not value then
        value, position = arguments[position] or options.refuse(("%s needs %s"):format(name, flag.value)), position + 1
      end
      local place = flag.repeats and given[key_of(flag)] or given
      place[flag.repeats and #place + 1 or key_of(flag)] = checked(flag, value)
      while flag.takes_several and (arguments[position] or "-"):find("^[^-]") do
        place[#place + 1], position = arguments[position], position + 1
      end
    end
  end
  if given.help then print_help(usage, flags) end
  for _, flag in ipairs(given.help and {} or flags) do
    if flag.is_required and not given[key_of(flag)] then options.refuse(("%s is required"):format(flag[1])) end
  end
  return not given.help and given or nil
end

return M
