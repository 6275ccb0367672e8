--- A project's own benchmarks for asv, without asv. Each combination of a benchmark's parameters is a method.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local projects = require "tare.projects"
local python = require "tare.suites.python"

---@type tare.Suite
local M = { parser = require "tare.suites.asv.parser", options = { path = "string", interpreter = "string" } }

local SETTINGS = "asv.conf.json"
-- The sides of a run each fill their caches once, beside the run's logs.
local CACHES = "{{output_dir}}/../asv-{{variant}}"

--- `path` is asv's settings, or the folder that has them. They are JSON with comments.
---@param with table<string, any>
---@param ctx tare.SuiteContext
---@return string below the recipe's folder
local function benchmark_folder(with, ctx)
  local file = with.path or SETTINGS
  if fs.kind(fs.join(ctx.directory, file)) == "directory" then file = file .. "/" .. SETTINGS end
  local content, problem = fs.read_text(fs.join(ctx.directory, file))
  if not content then
    return options.refuse(problem --[[@as string]], "`with: {path: ...}` names asv's settings")
  end
  local settings = ("\n" .. content):gsub("\n%s*//[^\n]*", ""):gsub("\n%s*/%*.-%*/", "")
  local folder = settings:match '"benchmark_dir"%s*:%s*"(.-)"' or "benchmarks"
  return file:find "/" and fs.join(fs.parent(file), folder) or folder
end

function M.expand(with, ctx)
  local folder = benchmark_folder(with, ctx)
  local runner = projects.words(python.script_words(with, ctx, "{{tare.suites.asv.runner.py}}"), ctx:path(folder))
  local methods, source = json.object(), {}
  for _, name in ipairs(ctx:discover_json(runner)) do
    methods[name] = { run = projects.words(runner, "--method", name, CACHES) }
  end
  if not next(methods) then options.refuse(("%s has no benchmark"):format(folder)) end
  for _, file in ipairs(projects.find(fs.join(ctx.directory, folder), "%.py$", "")) do
    table.insert(source, fs.join(folder, file))
  end
  return { methods = methods, source = source, profilers = python.profilers(), compare = { timeboxed = true } }
end

function M.recognise(directory)
  local file = fs.kind(fs.join(directory, SETTINGS)) and SETTINGS
    or projects.find(directory, "^asv%.conf%.json$", "")[1]
  if not file then return nil end
  return { interpreter = projects.python_environment(directory), with = file ~= SETTINGS and { path = file } or nil }
end

return M
