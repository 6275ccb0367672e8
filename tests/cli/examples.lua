--- The examples and recipes that come with tare.
local fs = require "tare.fs"
local t = require "sandbox"

local NEEDS_SERVER = { influxdb = true, webhook = true }
-- These write into their own folders, so guides.lua runs copies of them, as their guides do.
local HAS_GUIDE = { server = true, training = true, words = true }

-- Those that need a server have their own tests in tests/services, and only their recipes are run here.
for _, name in ipairs(assert(fs.list(t.source .. "/examples"))) do
  if not HAS_GUIDE[name] then
    t.test("examples/" .. name, function(box)
      local arguments = { "run", ("%s/examples/%s/tare.yaml"):format(t.source, name), "--trials", "1" }
      if NEEDS_SERVER[name] then table.move({ "-r", "table" }, 1, 2, #arguments + 1, arguments) end
      t.holds(box:tare(arguments).stdout, "case  ")
    end)
  end
end

t.test("recipes/compression.yaml", function(box)
  t.needs("gzip, xz and zstd", "command -v gzip && command -v xz && command -v zstd")
  local file = box:write("text", ("all work and no play\n"):rep(500))
  local result =
    box:result { "run", t.source .. "/recipes/compression.yaml", "--trials", "1", "--set", "file=" .. file }
  t.same(#result.cases, 16)
  t.near(result:values("Gzip.compress[level=9]", "ratio")[1], 21 * 500 / #box:sh "gzip -9 < text")
end)

t.finish()
