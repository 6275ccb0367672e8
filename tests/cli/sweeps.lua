--- Sweeps in reports: the `chart` reporter, the charts of the HTML page, and cases that failed only a check.
local t = require "sandbox"

local RECIPE = [[
trials: 2
matrix: {model: ["<b>&", big], clients: [1, 10, 100]}
metrics:
  latency: {match: 'latency (\d+)', unit: ms, better: lower}
  rate: {expr: params.clients * 3, better: higher}
checks: {latency: {max: 500ms}}
benchmarks: {Serve: {methods: {load: "echo latency {{clients}}{{trial}}"}}}
]]

local function chart(box, ...)
  local arguments = { "report", "-r", "chart" }
  for _, option in ipairs { ... } do
    table.insert(arguments, "-O")
    table.insert(arguments, "chart." .. option)
  end
  return box:tare(arguments).stdout
end

t.test(
  "a chart has ticks at the parameter's values, a line for each of `by`, and marks what failed a check",
  function(box)
    box:run(RECIPE, { code = 1 })
    local svg = chart(box, "x=clients", "y=latency", "by=model", "log=xy")
    t.holds(svg, ">1<", ">10<", ">100<", "&lt;b&gt;&amp;", "A cross failed a check", "whiskers span the trials")
    t.holds(svg, ">model=big<")
    t.holds(chart(box, "x=rate", "y=latency", "by=model"), "latency by rate", "Labels give clients")
  end
)

t.test("the panels of a chart share their scale", function(box)
  box:run(RECIPE:gsub('"<b>&", big', "1, 900"):gsub("{{clients}}{{trial}}", "{{model}}"), { code = 1 })
  local _, tops = chart(box, "x=clients", "y=latency", "by=method"):gsub(">1000<", "")
  t.same(tops, 2)
end)

t.test("a chart is a PNG if its file says so", function(box)
  box:needs "rsvg-convert"
  box:run(RECIPE, { "-r", "chart=sweep.png", code = 1 })
  local png = box:read "sweep.png"
  t.same({ png:sub(1, 8), png:sub(-8, -5) }, { "\137PNG\r\n\26\n", "IEND" })
end)

t.test("a chart of a parameter that no case has is refused before anything runs", function(box)
  t.holds(box:refusal(RECIPE .. "reporters: [{chart: {x: cleints, y: latency}}]"), "tare.yaml:8:", '"clients"')
  t.holds(box:refusal(RECIPE .. "reporters: [{chart: {by: size}}]"), "tare.yaml:8:", '"size"')
  t.same(box:has "ws/runs", false)
end)

t.test("the page charts a numeric parameter of three values by itself", function(box)
  box:run(RECIPE, { "-r", "html=page.html", code = 1 })
  t.holds(box:read "page.html", "Serve: latency by clients", "Serve: rate by clients", "log scale")
  box:run(RECIPE, { "-r", "html=page.html", "--param", "clients=1,10" })
  t.lacks(box:read "page.html", "by clients")
end)

t.test("a parameter that only numbers hundreds of cases gets no chart", function(box)
  for count, is_drawn in pairs { [200] = true, [201] = false } do
    local rows = { "name,size,time_ms" }
    for size = 1, count do
      table.insert(rows, ("a,%d,%d"):format(size, size))
    end
    box:write("sheet.csv", table.concat(rows, "\n"))
    local page = box:tare({ "import", "sheet.csv", "--with", "params=size", "-r", "html" }).stdout
    t.same(page:find "by size" ~= nil, is_drawn)
  end
end)

t.test("a case that failed only a check keeps its figures in a pivot, marked", function(box)
  local pivot = "reporters: [{markdown: {columns: clients, value: latency, summary: none}}]"
  box:write("tare.yaml", RECIPE .. pivot)
  local report = box:tare({ "run", code = 1 }).stdout
  t.holds(report, "clients=100", "1.002 s (failed)")
  t.lacks(report, "geomean")
  local sheet = box:tare({ "report", "-r", "csv", "-O", "csv.per=case" }).stdout
  t.holds(sheet:match "model=big,clients=100%][^\n]*", ",failed,", ",1001.5,")
end)

t.finish()
