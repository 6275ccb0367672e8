--- The stores that released versions wrote. Each archive in tests/stores is named by its store's version, and holds the
--- workspace `ws`, the recipe, and the result of each run as that version reported it. An archive never changes.
local fs = require "tare.fs"
local json = require "tare.json"
local t = require "sandbox"

--- Later versions may add keys.
local function expect_within(got, want)
  if type(want) ~= "table" or want == json.null then return t.same(got, want) end
  t.same(#got, #want)
  for key, value in pairs(want) do
    expect_within(got[key], value)
  end
end

for _, name in ipairs(fs.list(t.source .. "/tests/stores")) do
  t.test(name .. " opens whole, and takes new runs", function(box)
    box:execute { "tar", "-xf", t.source .. "/tests/stores/" .. name }
    for night = 1, 4 do
      local want = json.decode((box:read(night .. ".json"):gsub('"/[^"]*/ws/', '"')))
      box:result { "report", "night=" .. night }
      expect_within(json.decode((box:read("result.json"):gsub('"/[^"]*/ws/', '"'))), want)
    end
    t.holds(box:sh "tare logs night=1", "last words")
    t.holds(box:sh "tare history", "A.steps", "step")
    box:tare { "run", code = 1 }
    t.same(#box:lines { "runs" }, 6)
  end)
end

t.finish()
