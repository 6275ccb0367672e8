--- Google Benchmark. As a class, each benchmark that the program lists is a method, and runs in a process of its own.
local json = require "tare.json"
local options = require "tare.options"

---@type tare.Suite
local M = { parser = require "tare.suites.gbench.parser", options = { program = "string", arguments = "table" } }

local RESULTS = "{{output_dir}}/gbench.json"

function M.expand(with, ctx)
  if not with.program then options.refuse 'the suite "gbench" needs a `program`' end
  local words =
    { with.program:find("/") and ctx:path(with.program) or with.program, table.unpack(with.arguments or {}) }
  ---@param ... string
  ---@return string[]
  local function command(...) return table.move({ ... }, 1, select("#", ...), #words + 1, { table.unpack(words) }) end
  local methods = json.object()
  for name in ctx:discover(command "--benchmark_list_tests=true"):gmatch("[^\r\n]+") do
    if methods[name] then -- no filter could tell them apart, so their figures would be averaged
      options.refuse(
        ('%s lists two benchmarks named "%s"'):format(with.program, name),
        'give each a name of its own, with ->Name("...")'
      )
    end
    local filter = "--benchmark_filter=^" .. name:gsub("[\\.*+?()%[%]{}|^$]", "\\%0") .. "$"
    methods[name] = { run = command(filter, "--benchmark_out=" .. RESULTS, "--benchmark_out_format=json") }
  end
  return { methods = methods, parse = { format = "gbench", file = RESULTS, children = false } }
end

return M
