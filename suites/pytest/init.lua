--- A project's own benchmarks for pytest-benchmark. Each test that uses the fixture `benchmark` is a method.
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local projects = require "tare.projects"
local python = require "tare.suites.python"

---@type tare.Suite
local M = { options = { path = "string|table", arguments = "string|table", interpreter = "string" } }

function M.expand(with, ctx)
  local runner = python.script_words(with, ctx, "{{tare.suites.pytest.runner.py}}")
  local methods, files = json.object(), {}
  for _, name in ipairs(ctx:discover_json(projects.words(runner, with.path, with.arguments))) do
    methods[name] = { run = projects.words(runner, "--method", name, with.arguments) }
    files[name:match "^(.-)::"] = true
  end
  if not next(methods) then
    options.refuse("pytest finds no test that uses the fixture `benchmark`", "`with: {path: ...}` names where to look")
  end
  return {
    methods = methods,
    source = options.keys(files),
    profilers = python.profilers(),
    compare = { timeboxed = true },
  }
end

function M.recognise(directory)
  local paths = {}
  for _, file in ipairs(projects.find(directory, "%.py$", "def test[%w_]*%s*%([^)]*%f[%w_]benchmark%f[^%w_]")) do
    -- pytest finds other names only if they are given one by one.
    local is_usual = ("/" .. file):find "/test_[^/]*$" or file:find "_test%.py$"
    paths[is_usual and file:find "/" and fs.parent(file) or file] = true
  end
  if not next(paths) then return nil end
  return { interpreter = projects.python_environment(directory), with = { path = options.keys(paths) } }
end

return M
