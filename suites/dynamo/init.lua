--- PyTorch's dynamo benchmarks. What only a report or the drop-in needs is loaded when it is needed.
local matrix = require "tare.suites.dynamo.matrix"
local options = require "tare.options"

local NAMES = "string|table"

---@param flags any
---@param key string
local function check_flags(flags, key)
  for _, words in pairs(type(flags) == "table" and flags or { flags }) do
    if type(words) ~= "table" then options.refuse("`flags` must map each compiler to a list of words", nil, key) end
  end
end

---@param issue any
---@param key string
local function check_issue(issue, key)
  if not tostring(issue):find("^[%w_-]+/[%w._-]+#%d+$") then
    options.refuse("an issue is OWNER/REPO#NUMBER", nil, key)
  end
end

---@param name any
---@param key string
local function check_name(name, key)
  if not tostring(name):find("^[^/.=+@-][^/]*$") then
    options.refuse("the name in the archive must be a plain name", nil, key)
  end
end

---@type tare.Suite
return {
  options = {
    mode = "string",
    suites = NAMES,
    devices = NAMES,
    dtypes = NAMES,
    compilers = NAMES,
    flags = check_flags,
    skip = NAMES,
    quick = "boolean",
    extra_args = "string",
    cold_flag = "string",
    log_operator_inputs = "boolean",
    output_dir = "string",
    scripts = "string",
    legacy = "boolean",
    python = "string",
  },
  expand = matrix.class,
  parser = require "tare.suites.dynamo.parser",
  command = function(arguments) return require "tare.suites.dynamo.command"(arguments) end,
  reporter = {
    ignores_series = true,
    options = {
      directory = "any",
      expect = "table",
      flag_compilers = NAMES,
      min_speedup = "number",
      max_compilation_latency = "number",
      min_compression_ratio = "number",
      charts = "boolean",
      build_summary = "boolean",
      base_sha = "string",
      python = "string",
      archive = "any",
      archive_name = check_name,
      copy = "boolean",
      update = "boolean",
      uploader = "string",
      issue = check_issue,
      gh = "string",
    },
    report = function(result, ctx) require("tare.suites.dynamo.reporter").report(result, ctx) end,
  },
}
