--- Classes written in Python. tare_benchmark.py, beside this file, lists their methods and runs each.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"

local M = { options = { class = "string", interpreter = "string", path = "string|table", arguments = "string|table" } }

--- The file of the class, where that lies in the recipe's folder or in one of `path`.
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return string[]
local function source_of(with, ctx)
  local file = with.class:match("^(.*%.py)[:.]")
  if not file then file = (with.class:match("^(.*)[.:]") or with.class):gsub("%.", "/") .. ".py" end
  local folders = type(with.path) == "table" and with.path or { with.path }
  for _, folder in ipairs { ".", "src", table.unpack(folders) } do
    local path = fs.join(folder, file)
    if fs.kind(fs.join(ctx.directory, path)) then return { path } end
  end
  return {}
end

--- The option `interpreter` is a program, or a virtual environment.
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return string
function M.interpreter(with, ctx)
  local interpreter = with.interpreter or "python3"
  if fs.kind(fs.join(ctx.directory, interpreter .. "/bin/python")) then interpreter = interpreter .. "/bin/python" end
  return interpreter:find("/") and ctx:path(interpreter) or interpreter
end

--- The words that run one of tare's scripts, in which `tare_benchmark` can be imported.
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@param script string its placeholder
---@return string[]
function M.script_words(with, ctx, script)
  return { M.interpreter(with, ctx), "{{tare.suites.python.tare_benchmark.py}}", "--script", script }
end

--- The profilers that suit a class, with the default first.
---@return string[]
function M.profilers()
  for folder in (os.getenv "PATH" or ""):gmatch "[^:]+" do
    if fs.kind(folder .. "/py-spy") == "file" then return { "py-spy", "torch" } end
  end
  return { "perf", "torch" }
end

---@param with table<string, any>
---@param ctx tare.SuiteContext
---@param more? string[] further arguments for tare_benchmark.py
---@return table class
function M.expand(with, ctx, more)
  if not with.class then options.refuse 'the suite "python" needs a `class`' end
  local words =
    { M.interpreter(with, ctx), "{{tare.suites.python.tare_benchmark.py}}", with.class, "--path", ctx:path "." }
  for _, folder in ipairs(type(with.path) == "table" and with.path or { with.path }) do
    table.move({ "--path", ctx:path(folder) }, 1, 2, #words + 1, words)
  end
  table.move(more or {}, 1, #(more or {}), #words + 1, words)
  ---@param ... string
  ---@return string[]
  local function command(...) return table.move({ ... }, 1, select("#", ...), #words + 1, { table.unpack(words) }) end
  local methods, arguments =
    json.object(), type(with.arguments) == "string" and with.arguments or json.encode(json.object(with.arguments))
  for _, name in ipairs(ctx:discover_json(command())) do
    methods[name] = { run = command("--method", name, "--arguments", arguments, "--context", "{{tare.context}}") }
  end
  local top, code = with.class:match("^(.*%.py)[:.]") or with.class:match("^[^.:]*"), {}
  for _, name in ipairs { top, top .. ".py" } do
    code[#code + 1] = fs.kind(fs.join(ctx.directory, name)) and name or nil
  end
  local packages = json.decode(ctx:discover(command()):match "\npackages: ([^\n]*)" or "null")
  return {
    methods = methods,
    code = code,
    source = source_of(with, ctx),
    profilers = M.profilers(),
    packages = packages,
  }
end

return M
