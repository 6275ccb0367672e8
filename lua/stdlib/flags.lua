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
---@field repeats? boolean its values are gathered in a list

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
    listed:add { (flag.letter and flag.letter .. ", " or "") .. flag[1] .. " " .. (flag.value or ""), flag.help }
  end
  system.write(usage .. "\n\n" .. listed:text())
end

--- Gives each flag's value under its name, less the dashes and with `_` for `-`. Gives nil after printing the help.
---@param arguments string[]
---@param own tare.Flag[]
---@param usage string
---@return table<string, any>?
function M.parse(arguments, own, usage)
  local flags, known, given = table.move(COMMON, 1, #COMMON, #own + 1, { table.unpack(own) }), {}, {}
  for _, flag in ipairs(flags) do
    known[flag[1]], known[flag.letter or flag[1]] = flag, flag
    given[flag[1]:sub(3):gsub("%-", "_")] = flag.repeats and {} or nil
  end
  local position = 1
  while arguments[position] do
    local name, value = arguments[position]:match("^(%-%-[^=]+)=(.*)$")
    name, position = name or arguments[position], position + 1
    local flag = known[name]
      or options.refuse(("there is no flag %s"):format(name), text.suggest(name, options.keys(known)))
    if flag.value and not value then
      value, position = arguments[position] or options.refuse(("%s needs %s"):format(name, flag.value)), position + 1
    end
    local key = flag[1]:sub(3):gsub("%-", "_")
    if flag.repeats then
      table.insert(given[key], value)
    else
      given[key] = value or true
    end
  end
  if given.help then print_help(usage, flags) end
  return not given.help and given or nil
end

return M
