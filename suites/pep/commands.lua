--- The commands of a test: their forms, FAI-PEP's placeholders, and its splitting into words.
local options = require "tare.options"
local specs = require "tare.suites.pep.spec"
local templates = require "tare.suites.pep.template"
local units = require "tare.units"

local M = {}

local MOST_ROUNDS, MOST_BYTES = 32, 1 << 20

---@param value any
---@return string
local function spelt(value) return type(value) == "number" and units.exact(value) or tostring(value) end

---@alias tare.PepText string|tare.PepTemplate

--- What a placeholder of FAI-PEP's stands for, if anything.
---@param name string keys joined by dots
---@param scopes table[]
---@param path_of fun(entry: table): tare.PepText?
---@return tare.PepText?
local function look_up(name, scopes, path_of)
  for _, scope in ipairs(scopes) do
    local value = scope ---@type any
    for key in name:gmatch("[^.]+") do
      if type(value) == "table" and value[key] then
        value = value[key]
      else
        value = nil
      end
    end
    if templates.is_template(value) then return value end
    if type(value) == "table" and (value.location or value.filename) then return path_of(value) end
    if type(value) ~= "table" and value ~= nil and value ~= "" then return spelt(value) end
  end
end

--- Replaces each known placeholder once.
---@param template tare.PepTemplate
---@param scopes table[]
---@param path_of fun(entry: table): tare.PepText?
---@return tare.PepTemplate? expanded nil if none is known
local function expand_once(template, scopes, path_of)
  local items, has_replaced = {}, false
  for _, part in ipairs(template.parts) do
    if part.kind == "text" then
      local position = 1
      for start, name, stop in part.text:gmatch("(){([%w_.|]+)}()") do
        local value = look_up(name, scopes, path_of)
        if value then
          table.insert(items, part.text:sub(position, start - 1))
          table.insert(items, value)
          position = stop
          has_replaced = true
        end
      end
      table.insert(items, part.text:sub(position))
    else
      table.insert(items, templates.new { part })
    end
  end
  if has_replaced then return templates.join(items) end
end

--- Replaces placeholders until none is left that is known. The others stay, as awk's braces must.
---@param text any a template, or else a spec's text or number
---@param scopes table[] where names are looked up, in this order
---@param path_of fun(entry: table): tare.PepText?
---@return tare.PepTemplate? expanded nil if a placeholder holds itself
function M.expand(text, scopes, path_of)
  local template = templates.join { text }
  for _ = 1, MOST_ROUNDS do
    local expanded = expand_once(template, scopes, path_of)
    if not expanded then return template end
    if #tostring(expanded) > MOST_BYTES then return nil end
    template = expanded
  end
end

--- The bytes of a template's text, with each of its other parts as one item among them.
---@param template tare.PepTemplate
---@return tare.PepText[]
local function symbols_of(template)
  local symbols = {}
  for _, part in ipairs(template.parts) do
    if part.kind == "text" then
      for byte in part.text:gmatch(".") do
        table.insert(symbols, byte)
      end
    else
      table.insert(symbols, templates.new { part })
    end
  end
  return symbols
end

--- Splits a command into words by a POSIX shell's quoting, with nothing else of a shell.
---@param template tare.PepTemplate
---@return tare.PepTemplate[]? words nil if a quote is left open
function M.split(template)
  local symbols, words = symbols_of(template), {}
  local word = {} -- It gets an empty text for a quote, since '' is a word too.
  local quote ---@type tare.PepText?
  local function end_word()
    if word[1] then table.insert(words, templates.join(word)) end
    word = {}
  end
  local position = 1
  while symbols[position] do
    local symbol, following = symbols[position], symbols[position + 1] or ""
    local is_escape = symbol == "\\" and (not quote or quote == '"' and (following == '"' or following == "\\"))
    if symbol == quote then
      quote = nil
    elseif not quote and (symbol == "'" or symbol == '"') then
      quote = symbol
      table.insert(word, "")
    elseif is_escape then
      table.insert(word, following)
      position = position + 1
    elseif not quote and type(symbol) == "string" and symbol:find("%s") then
      end_word()
    else
      table.insert(word, symbol)
    end
    position = position + 1
  end
  end_word()
  if not quote then return words end
end

--- A hook's commands.
---@param hook? table
---@return string[]
function M.of_hook(hook) return hook and (hook.commands or { hook.command }) or {} end

---@param group? table file entries
---@param prefix string
---@param separator string
---@return string placeholders, string names
local function listed(group, prefix, separator)
  local paths, names = {}, {}
  for name in pairs(group or {}) do
    paths[#paths + 1], names[#names + 1] = ("'{%s.%s}'"):format(prefix, name), name
  end
  return table.concat(paths, separator), table.concat(names, ",")
end

---@param test table<string, any>
---@param model table<string, any>
---@param framework string
---@return string
local function old_form(test, model, framework)
  local names, shapes, kind = {}, {}, nil
  for name, input in pairs(test.inputs) do
    names[#names + 1], shapes[#shapes + 1] = name, table.concat((input.shapes or {})[test.shape] or {}, ",")
    kind = kind or input.type
  end
  if framework == "tflite" then
    local form = "'{program}' '--graph={files.graph}' --warmup_runs={warmup} --num_runs={iter}"
      .. " --input_layer=%s --input_layer_shape=%s"
    return form:format(names[#names], shapes[#shapes])
  end
  local outputs = select(2, listed(test.output_files, "output_files", ","))
  return table.concat {
    "'{program}' --net '{files.predict}' --warmup {warmup} --iter {iter}",
    (model.files or {}).init and " --init_net '{files.init}'" or "",
    test.input_files and " --input_file " .. listed(test.input_files, "input_files", ",")
      or (" --input_dims '%s'"):format(table.concat(shapes, ";")),
    (" --input %s --input_type %s"):format(table.concat(names, ","), kind or "float"),
    outputs ~= "" and (" --output %s --text_output true --output_folder '{TGTDIR}'"):format(outputs) or "",
  }
end

--- The main commands, in whichever form the test has them.
---@param spec tare.PepSpec
---@param test table<string, any>
---@param framework string
---@return string[]
function M.main(spec, test, framework)
  local command = test.command or test.arguments and "'{program}' " .. test.arguments:gsub("^%s*{program}", "")
  if test.commands and test.commands[1] or command then
    return command and { command } or { table.unpack(test.commands) }
  end
  if framework == "oculus" then
    local inputs, outputs = listed(test.input_files, "input_files", " "), listed(test.output_files, "output_files", " ")
    command = ("%s '{program}' --json {TGTDIR}report.json"):format(test.env_variables or "")
      .. (inputs ~= "" and " --input " .. inputs or "")
      .. (outputs ~= "" and " --output " .. outputs or "")
  elseif test.inputs and next(test.inputs) and framework ~= "glow" and framework ~= "generic" then
    command = old_form(test, spec.model, framework)
  else
    specs.refuse(spec.path, test.where, "needs `commands` as a list, `command`, `arguments` or `inputs`")
  end
  local more = (test.commands or {})[framework] or {}
  for _, key in ipairs(options.keys(more)) do
    command = ("%s --%s%s%s"):format(command, key, framework == "tflite" and "=" or " ", spelt(more[key]))
  end
  return { command }
end

return M
