--- The benchmarks of PyTorch's benchmarks/dynamo: which there are, their commands, and the names of their files.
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

local DEFAULTS = {
  training = { "eager", "aot_eager", "aot_cudagraphs", "nvprims_nvfuser", "inductor", "inductor_no_cudagraphs" },
  inference = { "ts_nvfuser_cudagraphs", "inductor" },
}
local FLAGS = {
  training = {
    ts_nnc = { "--training", "--speedup-ts" },
    ts_nvfuser = { "--training", "--nvfuser", "--speedup-dynamo-ts" },
    eager = { "--training", "--backend=eager" },
    aot_eager = { "--training", "--backend=aot_eager" },
    aot_cudagraphs = { "--training", "--backend=aot_cudagraphs" },
    nvprims_nvfuser = { "--training", "--backend=nvprims_nvfuser" },
    aot_nvfuser = { "--training", "--nvfuser", "--backend=aot_ts_nvfuser" },
    inductor = { "--training", "--inductor" },
    inductor_no_cudagraphs = { "--training", "--inductor", "--disable-cudagraphs" },
  },
  inference = {
    ts_nnc = { "--speedup-ts" },
    ts_nvfuser = { "-n100", "--speedup-ts", "--nvfuser" },
    inductor = { "-n50", "--inductor" },
    trt = { "-n100", "--speedup-trt" },
    ts_nvfuser_cudagraphs = { "--backend=cudagraphs_ts" },
  },
}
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

---@param with table<string, any>
---@return tare.DynamoMatrix
function M.complete(with)
  if not DEFAULTS[with.mode] then options.refuse("`mode` must be training or inference", nil, "mode") end
  local matrix = setmetatable({}, { __index = with })
  matrix.suites, matrix.devices = names(with.suites, M.SUITES), names(with.devices, { "cuda" })
  matrix.dtypes, matrix.compilers = names(with.dtypes, { "float32" }), names(with.compilers, DEFAULTS[with.mode])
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
  if not (DEFAULTS[mode] and (test == "performance" or test == "accuracy")) then return nil end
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

---@param matrix tare.DynamoMatrix
---@param ctx tare.SuiteContext
---@return table<string, string|string[]>
local function vars_of(matrix, ctx)
  local vars = { logs = matrix.output_dir }
  for _, compiler in ipairs(matrix.compilers) do
    local flags = (matrix.flags or {})[compiler] or FLAGS[matrix.mode][compiler]
    vars["flags." .. compiler] = flags
      or options.refuse(
        ('there are no flags for the compiler "%s" in %s'):format(compiler, matrix.mode),
        ("%s; a recipe adds one with `flags`"):format(text.suggest(compiler, options.keys(FLAGS[matrix.mode]))),
        "compilers"
      )
    vars["cold." .. compiler] = compiler:find("^inductor") and { matrix.cold_flag or "--cold_start_latency" } or {}
  end
  for _, suite in ipairs(matrix.suites) do
    local words = {}
    for _, model in ipairs(skipped(matrix, M.script(matrix, suite), ctx)) do
      table.move({ "-x", model }, 1, 2, #words + 1, words)
    end
    words[#words + 1] = matrix.log_operator_inputs and "--log-operator-inputs" or nil
    local quick = matrix.quick and QUICK[suite] or {}
    vars["models." .. suite] = table.move(quick, 1, #quick, #words + 1, words)
    vars["script." .. suite] = M.script(matrix, suite)
  end
  return vars
end

--- Accuracy comes first, so that the parser can hold each model's figures against it.
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return table class
function M.class(with, ctx)
  local matrix, methods = M.complete(with), {}
  local folder = matrix.output_dir and "{{logs}}" or "benchmark_logs/{{variant}}"
  for _, test in ipairs { "accuracy", "performance" } do
    local file = folder .. "/" .. M.FILE:format(test)
    local words = {
      process.quote { matrix.python or "python" },
      ("{{script[suite]}} --%s --{{dtype}} -d{{dev}} --output=%s {{flags[compiler]}}"):format(test, file),
      (matrix.extra_args and matrix.extra_args .. " " or "") .. "--no-skip --dashboard {{models[suite]}}",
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
