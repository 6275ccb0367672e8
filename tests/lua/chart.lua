--- Charts and their axes.
local axis = require "tare.chart.axis"
local chart = require "tare.chart"
local t = require "testing"

local function labels(low, high, given)
  local made = axis.new(low, high, given)
  return table.concat(t.pluck(made.ticks, "label"), " ") .. (made.unit and " " .. made.unit or "")
end

local function count(svg, pattern) return select(2, svg:gsub(pattern, "")) end

t.test("ticks are round, in a fitting unit", function()
  t.same(labels(0.0012, 0.0093, { count = 5, unit = "s" }), "0 2 4 6 8 10 ms")
  t.same(labels(9.61, 9.69, { count = 4 }), "9.60 9.62 9.64 9.66 9.68 9.70")
  t.same(labels(0, 2.4e6, { count = 5 }), "0 0.5M 1.0M 1.5M 2.0M 2.5M")
  t.same(labels(1, 2, { count = 7, whole = true }), "1 2")
  t.same(labels(0, 0, { count = 2 }), "-1 0 1")
end)

t.test("an axis holds its values, whatever they are", function()
  math.randomseed(5)
  for _ = 1, 2000 do
    local low = (math.random() - 0.5) * 10 ^ math.random(-12, 18)
    local high = low + math.abs(low) * 10 ^ math.random(-14, 3)
    local made = axis.new(low, high, { count = 5, unit = "s" })
    assert(
      #made.ticks >= 2 and #made.ticks <= 12 and axis.share(made, low) > -1e-3 and axis.share(made, high) < 1 + 1e-3
    )
  end
end)

t.test("a missing value is a gap, and names stay text", function()
  local svg = chart.line { title = "<b>&", series = { { name = '"x"', values = { 1, 2, nil, 4, 0 / 0, 6, 7 } } } }
  t.same({ count(svg, 'fill="none"'), count(svg, "<circle") }, { 3, 5 })
  t.holds(svg, "&lt;b&gt;&amp;", "&quot;x&quot;")
  t.lacks(svg, "nan")
  svg = chart.bar { categories = { "a", "b", "c" }, unit = "s", series = { { values = { 0.002, nil, -0.001 } } } }
  t.same({ count(svg, "<rect x"), count(svg, "no value"), count(svg, "2.000 ms") }, { 2, 1, 1 })
  t.same(count(chart.distribution { series = { { values = { 1, 2, 3 } }, { values = {} } } }, "<circle"), 3)
  for _, draw in ipairs { chart.line, chart.bar, chart.distribution } do
    t.lacks(draw { series = {} }, "nan")
  end
end)

t.test("a long series stays small and keeps its spike", function()
  local values = {}
  for i = 1, 100000 do
    values[i] = i == 54321 and 10 or i % 2
  end
  local svg = chart.line { series = { { values = values } } }
  assert(#svg < 60000 and svg:find("L[%d.]+ 20%.0L"))
end)

t.finish()
