--- Megatron-LM's logs, and the drop-in for TransformerEngine's summary of them.
local dropin = require "tare.dropin"
local flags = require "tare.flags"
local fs = require "tare.fs"
local options = require "tare.options"

---@type tare.Suite
local M = { parser = require "tare.suites.megatron.parser", reporter = require "tare.suites.megatron.reporter" }

local USAGE = "Summarises the logs LOG_DIR/CONFIG/EXPERIMENT.txt as TransformerEngine's print_logs.py did.\n\n"
  .. "Usage: tare compat megatron [FLAG...]"
local FLAGS = {
  { "--log-dir", value = "DIR", help = "default: $TE_PATH/ci_logs, with /opt/transformerengine for TE_PATH" },
  { "--history-dir", value = "DIR", help = "default: /data/transformer_engine_ci_logs" },
}

---@param root string
---@return string[]
local function list_logs(root)
  local configs, problem = fs.list(root)
  local paths = {}
  for _, config in ipairs(configs or {}) do
    for _, name in ipairs(fs.list(fs.join(root, config)) or {}) do
      local path = fs.join(root, config .. "/" .. name)
      local is_log = name:find("%.txt$") or (name:find("%.log$") and not fs.kind(path:sub(1, -4) .. "txt"))
      local is_hidden = config:find("^%.") or name:find("^%.")
      paths[#paths + 1] = is_log and not is_hidden and fs.kind(path) ~= "directory" and path or nil
    end
  end
  if #paths == 0 then
    options.refuse(problem or root .. " holds no CONFIG/EXPERIMENT.txt", "--log-dir or TE_PATH says where the logs are")
  end
  return paths
end

function M.command(arguments)
  local given = flags.parse(arguments, FLAGS, USAGE)
  if not given then return 0 end
  local root = given.log_dir or fs.join(os.getenv("TE_PATH") or "/opt/transformerengine", "ci_logs")
  local history = fs.absolute(given.history_dir or "/data/transformer_engine_ci_logs")
  local pipeline = os.getenv("CI_PIPELINE_ID")
  if pipeline then table.insert(given.label, 1, "pipeline=" .. pipeline) end
  return dropin.import(list_logs(root), { format = "megatron", root = root }, { history = history }, given)
end

return M
