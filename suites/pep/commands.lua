--- The commands of a test: their forms, FAI-PEP's placeholders, and its splitting into words.
local options = require "tare.options"
local specs = require "tare.suites.pep.spec"
local units = require "tare.units"

local M = {}

local MOST_ROUNDS, MOST_BYTES = 32, 1 << 20

--- One of tare's placeholders, in a spelling that FAI-PEP's cannot match. `finished` gives it its braces.
---@param name string
---@return string
function M.placeholder(name) return "\1" .. name .. "\2" end

--- A path of tare's choosing, which stays one word whether or not the spec has quoted it.
---@param path string
---@return string
function M.literal(path)
  return (path:gsub("[%s'\"\\{]", function(byte) return ("\3%03d"):format(byte:byte()) end))
end

---@param text string
---@return string
function M.finished(text)
  return (
    text
      :gsub("{{", "\1braces\2")
      :gsub("\1", "{{")
      :gsub("\2", "}}")
      :gsub("\3(%d%d%d)", function(code) return string.char(tonumber(code, 10)) end)
  )
end

---@param value any
---@return string
local function spelt(value) return type(value) == "number" and units.exact(value) or tostring(value) end

--- Replaces placeholders until none is left that is known. The others stay, as awk's braces must.
---@param text string
---@param scopes table[] where names are looked up, in this order
---@param path_of fun(entry: table): string
---@return string? expanded nil if a placeholder holds itself
function M.expand(text, scopes, path_of)
  ---@param name string
  ---@return string?
  local function look_up(name)
    for _, scope in ipairs(scopes) do
      local value = scope ---@type any
      for key in name:gmatch("[^.]+") do
        value = type(value) == "table" and value[key] or nil
      end
      if type(value) == "table" and (value.location or value.filename) then return path_of(value) end
      if type(value) ~= "table" and value ~= nil and value ~= "" then return spelt(value) end
    end
  end
  for _ = 1, MOST_ROUNDS do
    local expanded = text:gsub("{([%w_.|]+)}", look_up)
    if expanded == text then
      return not text:gsub("{([%w_.|]+)}", function(name) return look_up(name) and "\0" end):find("\0", 1, true)
          and text
        or nil
    end
    if #expanded > MOST_BYTES then break end
    text = expanded
  end
end

--- By a POSIX shell's quoting, with nothing else of a shell.
---@param text string
---@return string[]? words nil if a quote is left open
function M.split(text)
  local words, word, quote, position = {}, nil, nil, 1
  while position <= #text do
    local byte, following = text:sub(position, position), text:sub(position + 1, position + 1)
    if byte == quote or not quote and byte:find("['\"]") then
      word, quote = word or "", not quote and byte or nil
    elseif byte == "\\" and (not quote or quote == '"' and following:find('["\\]')) then
      word, position = (word or "") .. following, position + 1
    elseif not quote and byte:find("%s") then
      words[#words + 1], word = word, nil
    else
      word = (word or "") .. byte
    end
    position = position + 1
  end
  words[#words + 1] = word
  return not quote and words or nil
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
