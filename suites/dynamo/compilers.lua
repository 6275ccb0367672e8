--- The compilers of PyTorch's dynamo runner: which of them run by default, and the flags that select each.
local options = require "tare.options"
local process = require "tare.process"
local text = require "tare.text"

local M = {}

M.DEFAULTS = { "eager", "aot_eager", "inductor", "inductor_no_cudagraphs" }
--- The defaults for scripts that have no `--inference`, by mode.
M.LEGACY_DEFAULTS = {
  training = { "eager", "aot_eager", "aot_cudagraphs", "nvprims_nvfuser", "inductor", "inductor_no_cudagraphs" },
  inference = { "ts_nvfuser_cudagraphs", "inductor" },
}
--- The legacy defaults whose backends PyTorch has since removed.
M.RETIRED = { "aot_cudagraphs", "nvprims_nvfuser", "ts_nvfuser_cudagraphs" }

local MAX_AUTOTUNE = "--inductor --inductor-compile-mode max-autotune"
local MAX_AUTOTUNE_NO_CUDAGRAPHS = "--inductor --inductor-compile-mode max-autotune-no-cudagraphs --disable-cudagraphs"
local FLAGS = {
  training = {
    eager = "--backend=eager",
    aot_eager = "--backend=aot_eager",
    inductor = "--inductor",
    inductor_no_cudagraphs = "--inductor --disable-cudagraphs",
    inductor_max_autotune = MAX_AUTOTUNE,
    inductor_max_autotune_no_cudagraphs = MAX_AUTOTUNE_NO_CUDAGRAPHS,
    aot_cudagraphs = "--backend=aot_cudagraphs",
    aot_nvfuser = "--nvfuser --backend=aot_ts_nvfuser",
    nvprims_nvfuser = "--backend=nvprims_nvfuser",
    ts_nnc = "--speedup-ts",
    ts_nvfuser = "--nvfuser --speedup-dynamo-ts",
  },
  inference = {
    eager = "--backend=eager",
    aot_eager = "--backend=aot_eager",
    inductor = "-n50 --inductor",
    inductor_no_cudagraphs = "-n50 --inductor --disable-cudagraphs",
    inductor_max_autotune = "-n50 " .. MAX_AUTOTUNE,
    inductor_max_autotune_no_cudagraphs = "-n50 " .. MAX_AUTOTUNE_NO_CUDAGRAPHS,
    trt = "-n100 --speedup-trt",
    ts_nnc = "--speedup-ts",
    ts_nvfuser = "-n100 --speedup-ts --nvfuser",
    ts_nvfuser_cudagraphs = "--backend=cudagraphs_ts",
  },
}

--- A compiler's flags, from the recipe if it has them.
---@param matrix tare.DynamoMatrix
---@param compiler string
---@return string[]
local function own_flags(matrix, compiler)
  if matrix.flags and matrix.flags[compiler] then return matrix.flags[compiler] end
  local known = FLAGS[matrix.mode]
  if not known[compiler] then
    options.refuse(
      ('there are no flags for the compiler "%s" in %s'):format(compiler, matrix.mode),
      ("%s; a recipe adds one with `flags`"):format(text.suggest(compiler, options.keys(known))),
      "compilers"
    )
  end
  return assert(process.split(known[compiler]))
end

--- The flags that select the matrix's mode and one compiler.
---@param matrix tare.DynamoMatrix
---@param compiler string
---@return string[]
function M.flags(matrix, compiler)
  local own, mode_flag = own_flags(matrix, compiler), "--" .. matrix.mode
  -- Legacy scripts run inference unless they are told to train, and refuse the flag.
  if matrix.legacy and matrix.mode == "inference" then return own end
  for _, flag in ipairs(own) do
    if flag == mode_flag then return own end
  end
  return { mode_flag, table.unpack(own) }
end

return M
