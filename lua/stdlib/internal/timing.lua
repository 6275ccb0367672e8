--- The recipe of `tare time`, from its commands and flags. hyperfine's flags become tare's own.
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

---@alias tare.Flags table<string, any[]> the values of each flag that is given

local SYNONYMS =
  { runs = "trials", prepare = "before", conclude = "after", cleanup = "teardown", ["command-name"] = "name" }
local OUTPUTS = { null = "discard", pipe = "discard" }
local MOST_COMMANDS = 10000

---@class tare.TimedCommand
---@field text string
---@field name string
---@field parameters table<string, string>

---@param flags tare.Flags
---@param name string
---@return any
local function last(flags, name) return flags[name] and flags[name][#flags[name]] end

---@param flags tare.Flags
---@param name string
---@param value any
local function add(flags, name, value)
  flags[name] = flags[name] or {}
  table.insert(flags[name], value)
end

---@param flags tare.Flags
local function take_synonyms(flags)
  for theirs, own in pairs(SYNONYMS) do
    if flags[theirs] and flags[own] then
      options.refuse(("--%s and --%s mean the same; give one of them"):format(theirs, own))
    end
    flags[own], flags[theirs] = flags[own] or flags[theirs], nil
  end
  local reporters = flags.reporter or {}
  flags.reporter = nil
  for _, value in ipairs(reporters) do
    add(flags, value:find "^%d+$" and "trials" or "reporter", value)
  end
  local output = last(flags, "output")
  if output and not (OUTPUTS[output] or output == "keep" or output == "discard" or output == "auto") then
    options.refuse(
      ('--output must be keep, discard or auto, but is "%s"'):format(output),
      "what is kept goes to a log, which `tare logs` shows"
    )
  end
  if OUTPUTS[output] then flags.output = { OUTPUTS[output] } end
end

--- As many decimals as the bounds and the step have, so that 0.1 and 0.2 make 0.3.
---@param scan string[] a name, and the least and the greatest value
---@param step? string
---@return string[]
local function scanned_values(scan, step)
  local decimals = 0
  for _, text in ipairs { scan[2], scan[3], step or "1" } do
    if not text:find "^%-?%d*%.?%d+$" then options.refuse(('--parameter-scan: "%s" is no number'):format(text)) end
    decimals = math.max(decimals, #(text:match "%.(%d+)" or ""))
  end
  if decimals > 0 and not step then options.refuse "--parameter-scan needs -D STEP where its bounds are not whole" end
  local first, size = tonumber(scan[2]), tonumber(step or 1)
  local count = size > 0 and math.floor((tonumber(scan[3]) - first) / size + 1e-9) + 1 or 0
  if count < 1 then options.refuse "--parameter-scan needs a MIN up to its MAX, and a step above 0" end
  if count > MOST_COMMANDS then options.refuse "--parameter-scan is past the limit of 10,000 commands" end
  local values = {}
  for i = 1, count do
    values[i] = ("%." .. math.min(decimals, 15) .. "f"):format(first + (i - 1) * size)
  end
  return values
end

--- A backslash keeps a comma, or another backslash, within a value.
---@param list string
---@return string[]
local function listed_values(list)
  local values = {}
  for value in (list:gsub("\\\\", "\1"):gsub("\\,", "\2") .. ","):gmatch "(.-)," do
    table.insert(values, (value:gsub("\1", "\\"):gsub("\2", ",")))
  end
  return values
end

--- Every combination of the parameters. As in hyperfine, the first changes fastest.
---@param flags tare.Flags
---@return table<string, string>[]
local function combinations(flags)
  local axes, step = {}, last(flags, "parameter-step-size")
  if step and not flags["parameter-scan"] then options.refuse "-D needs --parameter-scan" end
  for _, scan in ipairs(flags["parameter-scan"] or {}) do
    table.insert(axes, { name = scan[1], values = scanned_values(scan, step) })
  end
  for _, list in ipairs(flags["parameter-list"] or {}) do
    table.insert(axes, { name = list[1], values = listed_values(list[2]) })
  end
  local all = { {} }
  for _, axis in ipairs(axes) do
    if all[1][axis.name] then options.refuse(('the parameter "%s" is given twice'):format(axis.name)) end
    if #all * #axis.values > MOST_COMMANDS then
      options.refuse "the parameters are past the limit of 10,000 commands"
    end
    local grown = {}
    for _, value in ipairs(axis.values) do
      for _, earlier in ipairs(all) do
        local combination = { [axis.name] = value }
        for name, earlier_value in pairs(earlier) do
          combination[name] = earlier_value
        end
        table.insert(grown, combination)
      end
    end
    all = grown
  end
  return all
end

---@param text string
---@param parameters table<string, string>
---@return string
local function filled(text, parameters) return (text:gsub("{([^{}]*)}", parameters)) end

--- A command is named by its text, with the parameters that the text does not show.
---@param template string
---@param parameters table<string, string>
---@return string
local function default_name(template, parameters)
  local unseen = {}
  for _, name in ipairs(options.keys(parameters)) do
    if not template:find("{" .. name .. "}", 1, true) then table.insert(unseen, name .. " = " .. parameters[name]) end
  end
  return filled(template, parameters) .. (unseen[1] and " (" .. table.concat(unseen, ", ") .. ")" or "")
end

--- The same command may be given twice, to see the machine's noise.
---@param commands tare.TimedCommand[]
local function make_names_distinct(commands)
  local is_taken = {}
  for _, command in ipairs(commands) do
    -- A recipe ignores keys that start so.
    local wanted, copy = command.name:find "^x%-" and ("'%s'"):format(command.name) or command.name, 1
    command.name = wanted
    while is_taken[command.name] do
      copy = copy + 1
      command.name = ("%s (%d)"):format(wanted, copy)
    end
    is_taken[command.name] = true
  end
end

---@param templates string[]
---@param flags tare.Flags
---@return tare.TimedCommand[]
local function commands_of(templates, flags)
  local commands, names, all = {}, flags.name or {}, combinations(flags)
  for _, parameters in ipairs(all) do
    for i, template in ipairs(templates) do
      local given = names[#commands + 1]
      if #all > 1 and #names == #templates then given = names[i] end
      local name = given and filled(given, parameters) or default_name(template, parameters)
      table.insert(commands, { text = filled(template, parameters), name = name, parameters = parameters })
    end
  end
  local reference = last(flags, "reference")
  if reference then table.insert(commands, 1, { text = reference, name = reference, parameters = {} }) end
  make_names_distinct(commands)
  return commands
end

--- A command as a recipe has it: text, which gets a shell only if it needs one, or a list of words.
---@param text string
---@param flags tare.Flags
---@return string|string[]
local function runnable(text, flags)
  local shell = flags["no-shell"] and "none" or last(flags, "shell") or "default"
  if shell == "default" then return text end
  local words, problem = process.split(shell == "none" and text or shell)
  if not words then
    return options.refuse(problem --[[@as string]])
  end
  if shell ~= "none" then table.move({ "-c", text }, 1, 2, #words + 1, words) end
  return words
end

--- The hook of the command at `position`. There is one for all the commands, or one for each.
---@param flags tare.Flags
---@param hook string
---@param commands tare.TimedCommand[]
---@param position integer
---@return string|string[]|nil
local function hook_of(flags, hook, commands, position)
  local given = flags[hook]
  if not given then return nil end
  if #given ~= 1 and #given ~= #commands then
    options.refuse(
      ("--%s is given %d times, for %d commands; give it once, or once for each"):format(hook, #given, #commands)
    )
  end
  local text = filled(given[#given == 1 and 1 or position], commands[position].parameters)
  -- Without a shell, tare would still give one to a hook that needs it.
  return (flags["no-shell"] or last(flags, "shell") == "none") and text or runnable(text, flags)
end

--- Pairs take turns, so all their set-ups would have run before any trial. With `-s 'git checkout {commit}'`, every
--- command would then time the last commit.
---@param flags tare.Flags
---@param commands tare.TimedCommand[]
---@return boolean
local function have_own_setups(flags, commands)
  for _, hook in ipairs { "setup", "teardown" } do
    for position = 2, #commands do
      if json.encode(hook_of(flags, hook, commands, position)) ~= json.encode(hook_of(flags, hook, commands, 1)) then
        return true
      end
    end
  end
  return false
end

--- The class of the commands from `first` to `final`. They keep their order, since the first is the control.
---@param flags tare.Flags
---@param commands tare.TimedCommand[]
---@param first integer
---@param final integer
---@return table
local function class_of(flags, commands, first, final)
  local methods, names = {}, {}
  for position = first, final do
    table.insert(names, commands[position].name)
    methods[commands[position].name] = {
      run = runnable(commands[position].text, flags),
      before = hook_of(flags, "before", commands, position),
      after = hook_of(flags, "after", commands, position),
    }
  end
  return {
    setup = hook_of(flags, "setup", commands, first),
    teardown = hook_of(flags, "teardown", commands, first),
    compare = final > first and { by = "method" } or nil,
    methods = json.object(methods, names),
  }
end

---@param flags tare.Flags
---@param commands tare.TimedCommand[]
---@return table
local function classes_of(flags, commands)
  if not have_own_setups(flags, commands) then return { time = class_of(flags, commands, 1, #commands) } end
  system.message "tare: each command has a set-up of its own, so they run one after the other and get no verdict"
  local classes, names = {}, {}
  for position = 1, #commands do
    names[position] = "time" .. position
    classes[names[position]] = class_of(flags, commands, position, position)
  end
  return json.object(classes, names)
end

---@param flags tare.Flags
---@param commands tare.TimedCommand[]
local function add_exports(flags, commands)
  local parameters, has_reporters = {}, flags.reporter ~= nil
  for _, command in ipairs(commands) do
    if next(command.parameters) then parameters[command.name] = command.parameters end
  end
  for _, form in ipairs { "json", "csv", "markdown" } do
    local file, reporter = last(flags, "export-" .. form), "hyperfine-" .. form
    if file then
      add(flags, "reporter", reporter .. "=" .. file)
      add(flags, "option", { [reporter .. ".parameters"] = json.object(parameters) })
      if form == "markdown" and flags["time-unit"] then
        add(flags, "option", { [reporter .. ".unit"] = last(flags, "time-unit") })
      end
    end
  end
  if flags.reporter and not has_reporters then table.insert(flags.reporter, 1, "table") end
end

---@param words string[]
---@param flags tare.Flags
---@return { recipe: table, flags: tare.Flags }
function M.prepare(words, flags)
  take_synonyms(flags)
  local commands, input = commands_of(words, flags), last(flags, "input")
  local recipe = { name = "time", output = "auto", benchmarks = classes_of(flags, commands) }
  recipe.stdin = input ~= "null" and input or nil
  recipe.ignore_exit_code = flags["ignore-failure"] and true or nil
  if flags["min-runs"] or flags["max-runs"] then
    if flags.trials then options.refuse "a fixed number of trials cannot have --min-runs or --max-runs" end
    recipe.trials = { min = last(flags, "min-runs"), max = last(flags, "max-runs") }
  end
  add_exports(flags, commands)
  return { recipe = recipe, flags = json.object(flags) }
end

return M
