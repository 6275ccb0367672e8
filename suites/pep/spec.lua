--- FAI-PEP's specs and suites of them, read and checked. A spec is never written to.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local system = require "tare.system"

local M = {}

---@class tare.PepSpec
---@field path string
---@field model table<string, any>
---@field tests table<string, any>[]

local NOUNS = { string = "text", number = "a number", table = "an object or a list" }
local SHARED =
  { files = "table", preprocess = "table", postprocess = "table", platform_args = "table", timeout = "number" }
local MODEL = {
  name = "string!",
  format = "string!",
  ["repeat"] = "number",
  cooldown = "number",
  converter = "table",
  app = "table",
}
local TEST =
  { metric = "string!", commands = "table", command = "string", arguments = "string", inputs = "table", env = "table" }
TEST.input_files, TEST.output_files, TEST.statistics, TEST.profiler = "table", "table", "table", "table"

---@param path string
---@param key string
---@param problem string
---@return any never
function M.refuse(path, key, problem) return options.refuse(("%s: %s %s"):format(path, key, problem)) end

---@param path string
---@param where string
---@param object any
---@param ... table<string, string> each key's type, with ! if it is required
local function check(path, where, object, ...)
  if type(object) ~= "table" then M.refuse(path, where, "must be an object") end
  for _, types in ipairs { ... } do
    for key, wanted in pairs(types) do
      local kind, is_required = wanted:match("(%a+)(!?)")
      if kind == "number" and type(object[key]) == "string" then object[key] = tonumber(object[key]) or object[key] end
      if type(object[key]) ~= kind and (object[key] ~= nil or is_required ~= "") then
        M.refuse(path, where .. "." .. key, "must be " .. NOUNS[kind])
      end
    end
  end
  for _, group in
    ipairs(... == MODEL and { "files" } or ... == TEST and { "files", "input_files", "output_files" } or {})
  do
    for name, entry in pairs(object[group] or {}) do
      check(
        path,
        ("%s.%s.%s"):format(where, group, name),
        entry,
        { location = group == "output_files" and "string" or "string!", filename = "string", md5 = "string" }
      )
    end
  end
end

---@param path string
---@param where string
---@param object table<string, any> a model or a test
local function check_commands(path, where, object)
  local owners = { [""] = object, [".preprocess"] = object.preprocess, [".postprocess"] = object.postprocess }
  for key, owner in pairs(owners) do
    check(path, where .. key, owner, { commands = "table", command = "string" })
    for i, command in ipairs(owner.commands or {}) do
      if type(command) ~= "string" then
        M.refuse(path, ("%s%s.commands[%d]"):format(where, key, i - 1), "must be text")
      end
    end
  end
end

--- Objects merge by key, lists are joined, and a scalar that is there stays.
---@param into table
---@param more? table
---@return table into
function M.merge(into, more)
  for key, value in pairs(more or {}) do
    if type(into[key]) == "table" and type(value) == "table" and value[1] then
      table.move(value, 1, #value, #into[key] + 1, into[key])
    elseif type(into[key]) == "table" and type(value) == "table" then
      M.merge(into[key], value)
    elseif into[key] == nil then
      into[key] = json.decode(json.encode(value))
    end
  end
  return into
end

---@param value any
---@param tokens table<string, any>
---@return any
local function with_tokens(value, tokens)
  if type(value) == "string" then return (value:gsub("{([^{}]+)}", tokens)) end
  for key, item in pairs(type(value) == "table" and value or {}) do
    value[key] = with_tokens(item, tokens)
  end
  return value
end

---@param path string
---@param tokens table<string, any>
---@return table
local function read(path, tokens)
  local content, problem = fs.read_text(path)
  local document, fault = json.decode(content or options.refuse(tostring(problem)))
  return type(document) == "table" and with_tokens(document, tokens)
    or options.refuse(("%s: %s"):format(path, fault or "it is no object"))
end

--- The old form: a test for each shape of its inputs.
---@param test table<string, any>
---@return table<string, any>[]
local function by_shape(test)
  local tests = {}
  for _, input in pairs(test.inputs or {}) do
    for i = 1, #(type(input) == "table" and input.shapes or {}) do
      tests[i] = tests[i] or M.merge({ shape = i }, test)
    end
  end
  return tests[1] and tests or { test }
end

---@param path string
---@param document table
---@param meta table<string, any>
---@param framework string
---@return tare.PepSpec
local function spec_of(path, document, meta, framework)
  check(path, "the spec", document, { model = "table!", tests = "table!" })
  local model, tests = M.merge(document.model, meta), {}
  check(path, "model", model, MODEL, SHARED)
  check_commands(path, "model", model)
  if (model.framework or framework) ~= framework then M.refuse(path, "model.framework", "is not " .. framework) end
  for i, given in ipairs(document.tests) do
    local where = ("tests[%d]"):format(i - 1)
    check(path, where, given, TEST, SHARED)
    check_commands(path, where, given)
    if not given.identifier and given.metric ~= "generic" then M.refuse(path, where .. ".identifier", "is missing") end
    for _, test in ipairs(by_shape(given)) do
      test.identifier = tostring(test.identifier or model.name):gsub("{ID}", #tests)
      tests[#tests + 1], test.where = test, where
      test.iter, test.warmup = test.iter or -1, test.warmup or -1
      if test.profiler and test.profiler.enabled then
        system.message(
          ("tare: warning: %s: %s.profiler is not honoured; put the profiler in the command"):format(path, where)
        )
      end
    end
  end
  return { path = path, model = model, tests = tests[1] and tests or M.refuse(path, "tests", "is empty") }
end

---@param path string of a spec or a suite
---@param tokens table<string, any> the string map
---@param meta table<string, any> for each model, below its suite's
---@param framework string
---@return tare.PepSpec[]
function M.load(path, tokens, meta, framework)
  local document, specs = read(path, tokens), {}
  if not document.benchmarks then return { spec_of(path, document, meta, framework) } end
  check(path, "the suite", document, { meta = "table!", benchmarks = "table!" })
  for i, name in ipairs(document.benchmarks) do
    local own = fs.join(fs.parent(path), tostring(name))
    specs[i] = spec_of(own, read(own, tokens), M.merge(M.merge({}, document.meta), meta), framework)
  end
  return specs
end

return M
