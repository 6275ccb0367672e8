--- The benchmarks of PyTorch's benchmarks/dynamo: which there are, their commands, and the names of their files.
local compilers = require "tare.suites.dynamo.compilers"
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"
local text = require "tare.text"

local M = {}

M.SUITES = { "torchbench", "huggingface", "timm_models" }
M.DTYPES = { "float32", "float16", "amp", "bfloat16" }
M.PARAMETERS = { "suite", "dev", "dtype", "mode", "compiler" }
M.FILE = "{{compiler}}_{{suite}}_{{dtype}}_{{mode}}_{{dev}}_%s.csv"

local IS_MODE = { training = true, inference = true }
local QUICK = {
  torchbench = { "-k", "resnet..$" },
  huggingface = { "-k", "Albert" },
  timm_models = { "-k", "^resnet", "-k", "^inception" },
}

--- A `with` of the suite, with its lists and defaults filled in.
---@class tare.DynamoMatrix
---@field mode "training"|"inference"
---@field suites string[]
---@field devices string[]
---@field dtypes string[]
---@field compilers string[]
---@field legacy boolean the scripts are from before they had `--inference`
---@field [string] any

---@param given any
---@param default string[]
---@return string[] without repeats
local function names(given, default)
  local list, seen = {}, {}
  for _, name in ipairs(options.names(given or {})) do
    name = name == "timm" and "timm_models" or name
    list[#list + 1], seen[name] = not seen[name] and name or nil, true
  end
  return list[1] and list or default
end

--- Whether the checkout's scripts have the flag `--inference`. Their text tells, which spares an import of PyTorch.
---@param matrix tare.DynamoMatrix
---@param directory string
---@return boolean
local function has_inference_flag(matrix, directory)
  for _, name in ipairs { "common", table.unpack(matrix.suites) } do
    local source = fs.read(fs.join(directory, M.script(matrix, name))) or ""
    if source:find("[\"']%-%-inference[\"']") then return true end
  end
  return false
end

---@param with table<string, any>
---@param directory? string where the path of the scripts starts; by default the working folder
---@return tare.DynamoMatrix
function M.complete(with, directory)
  if not IS_MODE[with.mode] then options.refuse("`mode` must be training or inference", nil, "mode") end
  local matrix = setmetatable({}, { __index = with })
  matrix.suites = names(with.suites, M.SUITES)
  matrix.devices = names(with.devices, { "cuda" })
  matrix.dtypes = names(with.dtypes, { "float32" })
  if with.legacy == nil then matrix.legacy = not has_inference_flag(matrix, directory or ".") end
  matrix.compilers = names(with.compilers, matrix.legacy and compilers.LEGACY_DEFAULTS[with.mode] or compilers.DEFAULTS)
  return matrix
end

--- The parameters of each command, with the compiler innermost.
---@param matrix tare.DynamoMatrix
---@return table<string, string>[]
function M.cells(matrix)
  local cells = {}
  for _, suite in ipairs(matrix.suites) do
    for _, dev in ipairs(matrix.devices) do
      for _, dtype in ipairs(matrix.dtypes) do
        for _, compiler in ipairs(matrix.compilers) do
          cells[#cells + 1] = { suite = suite, dev = dev, dtype = dtype, mode = matrix.mode, compiler = compiler }
        end
      end
    end
  end
  return cells
end

---@param cell table<string, string>
---@param test string
---@return string
function M.file(cell, test) return text.expand(M.FILE:format(test), cell) end

--- Undoes `file`. Compilers and suites both have `_` in their names, so an unknown suite is taken to be one word.
---@param name string
---@return table<string, string>? cell, string? test
function M.parse_file(name)
  local both, dtype, mode, dev, test = name:match("^(.+)_(%w+)_(%a+)_(%w+)_(%a+)%.[cC][sS][vV][.%w]*$")
  if not (IS_MODE[mode] and (test == "performance" or test == "accuracy")) then return nil end
  local compiler, suite = both:match("^(.+)_(timm_models)$")
  if not compiler then
    compiler, suite = both:match("^(.+)_(.+)$")
  end
  return suite and json.object(
    { suite = suite, dev = dev, dtype = dtype, mode = mode, compiler = compiler },
    M.PARAMETERS
  ),
    test
end

--- What the suite's script says cannot run. Asking takes an import of PyTorch, so `skip` can spare it.
---@param matrix tare.DynamoMatrix
---@param script string
---@param ctx tare.SuiteContext
---@return string[]
local function skipped(matrix, script, ctx)
  if matrix.skip then return options.names(matrix.skip) end
  if not fs.kind(fs.join(ctx.directory, script)) then return {} end -- its trial will say so
  return ctx:discover_json { matrix.python or "python", "{{tare.suites.dynamo.inspect_torch.py}}", script, matrix.mode }
end

---@param matrix tare.DynamoMatrix
---@param suite string
---@return string
function M.script(matrix, suite) return fs.join(matrix.scripts or "benchmarks/dynamo", suite .. ".py") end

--- The flags that choose a suite's models.
---@param matrix tare.DynamoMatrix
---@param suite string
---@param ctx tare.SuiteContext
---@return string[]
local function model_flags(matrix, suite, ctx)
  local models, words = skipped(matrix, M.script(matrix, suite), ctx), {}
  -- Later scripts have no SKIP to ask for. They skip models by themselves, unless `--no-skip` stops them.
  if matrix.legacy or matrix.skip or models[1] then table.insert(words, "--no-skip") end
  table.insert(words, "--dashboard")
  for _, model in ipairs(models) do
    table.insert(words, "-x")
    table.insert(words, model)
  end
  if matrix.log_operator_inputs then table.insert(words, "--log-operator-inputs") end
  for _, word in ipairs(matrix.quick and QUICK[suite] or {}) do
    table.insert(words, word)
  end
  return words
end

--- The flag, if any, that makes a compiler start with empty caches.
---@param matrix tare.DynamoMatrix
---@param compiler string
---@return string[]
local function cold_flags(matrix, compiler)
  if matrix.cold_flag == "" or not compiler:find("^inductor") then return {} end
  return { matrix.cold_flag or "--cold_start_latency" }
end

---@param matrix tare.DynamoMatrix
---@param ctx tare.SuiteContext
---@return table<string, string|string[]>
local function vars_of(matrix, ctx)
  local vars = { logs = matrix.output_dir }
  for _, compiler in ipairs(matrix.compilers) do
    vars["flags." .. compiler] = compilers.flags(matrix, compiler)
    vars["cold." .. compiler] = cold_flags(matrix, compiler)
  end
  for _, suite in ipairs(matrix.suites) do
    vars["models." .. suite] = model_flags(matrix, suite, ctx)
    vars["script." .. suite] = M.script(matrix, suite)
  end
  return vars
end

--- Accuracy comes first, so that the parser can hold each model's figures against it.
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return table class
function M.class(with, ctx)
  local matrix, methods = M.complete(with, ctx.directory), {}
  local folder = matrix.output_dir and "{{logs}}" or "benchmark_logs/{{variant}}"
  for _, test in ipairs { "accuracy", "performance" } do
    local file = folder .. "/" .. M.FILE:format(test)
    -- The scripts join a relative path to the folder in which PyTorch is installed.
    local output = ('"$(realpath -- %s)"/%s'):format(folder, M.FILE:format(test))
    local words = {
      process.quote { matrix.python or "python" },
      ("{{script[suite]}} --%s --{{dtype}} -d{{dev}} --output=%s {{flags[compiler]}}"):format(test, output),
      (matrix.extra_args and matrix.extra_args .. " " or "") .. "{{models[suite]}}",
      test == "performance" and "{{cold[compiler]}}" or nil,
    }
    methods[test] = {
      before = { steps = { { "mkdir", "-p", "--", folder }, { "rm", "-f", "--", file } } }, -- the scripts append
      run = table.concat(words, " "),
      parse = not matrix.log_operator_inputs and { format = "dynamo", file = file } or nil,
    }
  end
  local axes = { suite = matrix.suites, dev = matrix.devices, dtype = matrix.dtypes, compiler = matrix.compilers }
  axes.mode = { matrix.mode }
  return { vars = vars_of(matrix, ctx), matrix = json.object(axes, M.PARAMETERS), methods = methods, trials = 1 }
end

return M
