--- The `html` reporter, as a file and in Chromium.
local browsing = require "browsing"
local json = require "tare.json"
local t = require "sandbox"

local HOSTILE = "</script><img src=x onerror=alert(1)>%s"

local browse, focus, texts = browsing.browse, browsing.focus, browsing.texts

local function markup(box) return box:read("page.html"):match("<main>(.*)</main>") end

local function case(id, value, unit)
  local trials = { { number = 1, attempt = 1, status = "ok", samples = { score = { value = value } } } }
  local metrics = { score = { unit = unit or "s", better = "lower" } }
  return { id = id, class = "A", method = id:sub(3), device = "local", trials = trials, metrics = metrics }
end

local function import(box, cases)
  box:write("run.json", json.encode { schema = 1, run = { id = "one", name = "nightly" }, cases = cases })
  box:tare { "import", "run.json", "-r", "html=page.html" }
end

t.test("flame graphs show both sides, zoom and search, and a function's name stays text", function(box)
  local recipe = [[
    variants: {old: {vars: {n: 10}}, new: {vars: {n: 20}}}
    metrics: {cost: {match: '(.+)', better: lower}}
    profiler: {format: folded, file: "{{output_dir}}/p"}
    benchmarks: {A: {methods: {m: "echo {{n}}; cp {{variant}} {{output_dir}}/p"}}}
  ]]
  box:write("old", "main;read 50\nmain;gone 50\n")
  box:write("new", "main;read 50\nmain;parse;" .. HOSTILE .. " 150\n")
  box:run(recipe, { "--profile", "-r", "html=page.html" })
  local frames = texts ".flame:first-of-type .frames button"
  local seen = browse(box, {
    "document.querySelector('.flame').scrollIntoView() ?? true",
    { "hover", ".flame" },
    { "screenshot", "drawn.png" },
    frames,
    "document.querySelector('.frames button:nth-child(3)').click() ?? true",
    frames,
    focus ".flame input",
    { "press", "p" },
    { "press", "a" },
    texts ".flame:first-of-type .readout",
    "document.querySelector('.flame figcaption button').click() ?? true",
    frames,
    "document.querySelectorAll('.flame').length + document.querySelectorAll('img').length",
  })
  t.same({ seen[2], seen[4] }, { { "all", "main", "parse", HOSTILE, "read" }, { "all", "main", "parse", HOSTILE } })
  t.holds(seen[6][1], "75.0% of the cost")
  t.same({ seen[8], seen[9] }, { { "all", "main", "gone", "read" }, 3 })
end)

t.test("what got worse and what failed come first, and users' text stays text", function(box)
  local recipe = {
    name = HOSTILE,
    trials = 10,
    variants = json.object({ old = { vars = { cost = 10 } }, new = { vars = { cost = 20 } } }, { "old", "new" }),
    benchmarks = {
      A = {
        matrix = { p = { HOSTILE } },
        methods = {
          slow = { run = "echo {{cost}}", metrics = { cost = { match = "(.+)", unit = "ms", better = "lower" } } },
          broken = "echo log of {{p}}; exit 3",
        },
      },
    },
  }
  box:run(json.encode(recipe), { code = 1, "-r", "html=page.html" })
  t.lacks(box:read "page.html", "<img")
  t.holds(markup(box), "2.0× slower", "exited with code 3", "log of &lt;/script&gt;&lt;img", "20.00 ms")
  local seen = browse(box, {
    "[...document.querySelectorAll('section')].map((section) => section.id).filter((id) => id != 'warnings')",
    "document.title",
    focus "#comparisons td button",
    { "press", "Enter" },
    texts "#comparisons figure:has(.key)",
    "[...document.querySelectorAll('#comparisons td > svg path')].map((path) => path.getBBox().x)",
    "document.querySelectorAll('#cases td button').forEach((button) => button.click()) ?? document.images.length",
    texts "#cases .panel pre",
    { "Emulation.setDeviceMetricsOverride", { width = 360, height = 700, deviceScaleFactor = 1, mobile = false } },
    "document.documentElement.scrollWidth",
    "getComputedStyle(document.body).color",
    { "Emulation.setEmulatedMedia", { features = { { name = "prefers-color-scheme", value = "dark" } } } },
    "getComputedStyle(document.body).color",
  })
  t.same({ seen[1], seen[2] }, { { "got-worse", "notes", "failures", "comparisons", "cases", "environment" }, HOSTILE })
  t.holds(seen[4], "costnew · 20.00 ms", "oldnew")
  t.same({ seen[5][1], seen[5][3] }, { 50, 100 })
  t.same({ seen[6], seen[7][1], seen[8] }, { 0, "log of " .. HOSTILE, 360 })
  assert(seen[9] ~= seen[10], "the dark page has the light one's colours")
end)

t.test("a long table is paged, sorted by quantity and searched, all by keyboard", function(box)
  local cases = {}
  for i = 1, 120 do
    cases[i] = case("A.m" .. i, 1.1 ^ (i * 7 % 120) / 1000)
  end
  import(box, cases)
  t.holds(markup(box), "A.m50<", "The first 50 of 120")
  t.lacks(markup(box), "A.m51<")
  local names = texts "#cases td:first-child"
  local seen = browse(box, {
    focus "#cases .pager button:last-child",
    { "press", "Enter" },
    names .. "[0]",
    focus "#cases th:last-child button",
    { "press", "Enter" },
    names .. "[0]",
    { "press", "Enter" },
    names .. "[0]",
    { "press", "/" },
    { "Input.insertText", { text = "M12" } },
    names,
    { "Input.insertText", { text = " nothing" } },
    texts "#cases [role=status]",
  })
  t.same(seen, { true, "A.m51", true, "A.m120", "A.m17", { "A.m12", "A.m120" }, { "No row matches." } })
end)

t.test("a long series is thinned, and keeps its extremes", function(box)
  local long, series = case("A.long", 2), {}
  for i = 1, 100000 do
    series[i] = i == 31234 and 987.5 or i == 77777 and 0.125 or 2 + i % 7
  end
  long.trials[1].samples.score.series = series
  import(box, { long })
  local kept = json.decode(box:read("page.html"):match('id="details%-data">(.-)</script>'))[1].metrics[1].series[1]
  assert(#kept.y <= 5000, #kept.y)
  t.same({ kept.x[1], kept.x[#kept.x] }, { 1, 100000 })
  t.same({ math.min(table.unpack(kept.y)), math.max(table.unpack(kept.y)) }, { 0.125, 987.5 })
end)

t.test("cases with few metrics in common share one table", function(box)
  local cases = {}
  for i = 1, 30 do
    cases[i] = case("A.m" .. i, i)
    cases[i].trials[1].samples = { ["own" .. i] = { value = i } }
  end
  import(box, cases)
  t.same(select(2, markup(box):gsub("<table>", "")), 1)
  t.holds(markup(box), "own30")
end)

t.test("a pivot stands above the cases, with its summary in the foot", function(box)
  import(box, { case("A.a", 2), case("A.b", 8) })
  box:tare { "report", "-r", "html=page.html", "-O", "html.value=score", "-O", "html.summary=geomean" }
  t.holds(markup(box):match('<tfoot>(.-)</tfoot>.*id="cases"'), "geomean", "4.000 s")
end)

t.test("a secret is blanked in the markup and in the data", function(box)
  box.env.TOKEN = 'hush<"&hush'
  box:write("secret.lua", "return { report = function(_, ctx) ctx:secret 'TOKEN' end }")
  box:run([[benchmarks: {A: {methods: {m: 'echo "said $TOKEN"; false'}}}]], { code = 1 })
  box:tare { "report", "-r", "secret.lua", "-r", "html=page.html" }
  t.holds(markup(box), "said ")
  t.lacks(box:read "page.html", "hush")
end)

t.test("the dashboard marks a step, and names the commit under the pointer or the keys", function(box)
  box:tare { "history", "-r", "html=page.html" }
  t.holds(markup(box), "No such measurement")
  for day = 1, 20 do
    local run = { id = "day" .. day, name = "nightly", started = ("2026-01-%02dT00:00:00Z"):format(day) }
    run.environment = { git = { commit = ("c%02d"):format(day) } }
    local cases = { case("A." .. HOSTILE, (day > 12 and 1.1 or 1) + day % 3 / 1e4) }
    box:write(("runs/%02d.json"):format(day), json.encode { schema = 1, run = run, cases = cases })
  end
  box:sh "tare import --each runs && tare history -r html=page.html"
  t.lacks(box:read "page.html", "<img")
  t.holds(markup(box), "1 worse", "+10.0%", "c12..c13")
  local seen = browse(box, {
    texts "#metrics text.red",
    { "hover", "#metrics .step" },
    texts "#metrics .readout",
    focus "#metrics figure svg",
    { "press", "Home" },
    { "press", "ArrowRight" },
    texts "#metrics .readout",
    focus "#metrics .heading button",
    { "press", "Enter" },
    texts "#metrics td:first-child",
  })
  t.same(seen[1], { "+10.0%" })
  t.same({ seen[2][1], seen[4][1] }, { "1.1001 s · 2026-01-13T00:00:00Z c13", "1.0002 s · 2026-01-02T00:00:00Z c02" })
  t.same(seen[6], { "A." .. HOSTILE })
end)

t.finish()
