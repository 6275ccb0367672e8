--- Exploring the HTML pages in a browser: links, curves, zoom, filters and touch.
local browsing = require "browsing"
local json = require "tare.json"
local t = require "sandbox"

local browse, focus, texts = browsing.browse, browsing.focus, browsing.texts

--- Steps whose values do not matter give none.
local function values(box, steps, browser)
  local kept = {}
  for _, value in ipairs(browse(box, steps, browser)) do
    if value ~= true then table.insert(kept, value) end
  end
  return kept
end

local function click(selector, words)
  local form = "[...document.querySelectorAll(%q)].find((node) => node.textContent.includes(%q)).click() ?? true"
  return form:format(selector, words or "")
end

local function attributes(selector, name)
  return ("[...document.querySelectorAll(%q)].map((node) => node.getAttribute(%q))"):format(selector, name)
end

local function enter(selector, value)
  local form = "((node) => (node.value = %q, ['input', 'change'].every((name) => node.dispatchEvent(new Event(name)))))"
  return form:format(value) .. ("(document.querySelector(%q))"):format(selector)
end

local function case(method, samples_of_trials, params)
  local trials = {}
  for i, samples in ipairs(samples_of_trials) do
    trials[i] = { number = i, attempt = 1, status = samples.status or "ok", samples = { loss = samples.loss } }
  end
  local metrics = { loss = { unit = "s", better = "lower", origin = "benchmark" } }
  return { id = method, class = "A", method = method, params = params, trials = trials, metrics = metrics }
end

local function write_run(box, file, cases, run)
  box:write(file, json.encode { schema = 1, run = run or { name = "nightly" }, cases = cases })
end

local function import(box, cases, code)
  write_run(box, "run.json", cases)
  box:tare { "import", "run.json", "-r", "html=page.html", code = code }
end

local function curve(method, scale)
  local series, steps = {}, {}
  for i = 1, 100 do
    series[i], steps[i] = scale / i, i
  end
  return case(method, { { loss = { value = scale, series = series, steps = steps } } })
end

for _, browser in ipairs { "chromium", "firefox" } do
  t.test(
    "two open curves share a large chart, and a reload keeps it, its zoom and the search, in " .. browser,
    function(box)
      local cases = {}
      for i = 1, 8 do
        cases[i] = curve((i > 2 and "other" or "net") .. i, i)
      end
      import(box, cases)
      local ticks = texts "#cases tr.detail:last-child .large text[text-anchor=middle]"
      local view = { texts "#cases td:first-child > button", texts "#cases tr.detail:last-child .large .key", ticks }
      local seen = values(box, {
        enter("#cases input", "net"),
        click("#cases td > button", "net1"),
        click("#cases td > button", "net2"),
        click("#cases th button", "loss"),
        click("#cases th button", "loss"),
        ticks,
        { "drag", "#cases .large svg" },
        view[1],
        view[2],
        view[3],
        { "reload" },
        view[1],
        view[2],
        view[3],
        "document.querySelectorAll('#cases figure:not(.large)').length",
        click("#cases .tools button", "Show all"),
        ticks,
      }, browser)
      t.same({ seen[2], seen[3] }, { { "A.net2", "A.net1" }, { "A.net1", "A.net2" } })
      t.same({ seen[1][1], seen[4][1] ~= seen[1][1] }, { "step 10", true })
      t.same({ table.unpack(seen, 5) }, { seen[2], seen[3], seen[4], 0, seen[1] })
    end
  )
end

for _, browser in ipairs { "chromium", "firefox" } do
  t.test("a reload comes back to an open row that is far down the page, in " .. browser, function(box)
    local cases = {}
    for i = 1, 45 do
      cases[i] = curve("net" .. i, i)
    end
    import(box, cases)
    local place = "document.querySelector('[aria-expanded=true]').getBoundingClientRect().top"
    local seen =
      values(box, { click("#cases td > button", "net44"), { "reload" }, "scrollY", place, "innerHeight" }, browser)
    assert(seen[1] > 0 and seen[2] > 0 and seen[2] < seen[3], json.encode(seen))
  end)
end

t.test("a comparison of two runs or two files draws both curves", function(box)
  write_run(box, "old.json", { curve("net", 1) })
  write_run(box, "new.json", { curve("net", 2) })
  box:tare { "compare", "old.json", "new.json", "-r", "html=page.html" }
  local seen = values(box, { click "#comparisons td > button", texts "#comparisons .large .key" })
  t.same(seen, { { "old.json", "new.json" } })
end)

t.test("a failed trial leaves a gap, and a log of two runs a break", function(box)
  local trials = {}
  for i = 1, 8 do
    trials[i] = i == 3 and { status = "failed" } or { loss = { value = i } }
  end
  trials[1].loss = { value = 1, series = { 3, 2, 1, 3, 2 }, steps = { 1, 2, 3, 1, 2 } }
  import(box, { case("net", trials) }, 1)
  local seen = values(box, {
    click "#cases td > button",
    attributes("#cases .large .line", "d"),
    focus "#cases figure:not(.large) svg",
    { "press", "Home" },
    { "press", "ArrowRight" },
    { "press", "ArrowRight" },
    texts "#cases figure:not(.large) .readout",
  })
  t.same({ seen[1][1]:gsub("[^ML]", ""), seen[2] }, { "MLLML", { "4 s · trial 4" } })
end)

t.test("a range is sorted by its quantity", function(box)
  local function ranging(method, low)
    return case(method, { { loss = { value = low } }, { loss = { value = 2 * low } } })
  end
  import(box, { ranging("slow", 0.124), ranging("fast", 0.000792), ranging("middle", 0.05) })
  local seen = values(box, { click("#cases th button", "min"), texts "#cases td:first-child" })
  t.same(seen[1], { "A.fast", "A.middle", "A.slow" })
end)

t.test("a night's failures can be searched and filtered, keep their figures, and link to their rows", function(box)
  local cases = {}
  for i = 1, 80 do
    local compiler = i % 2 == 0 and "inductor" or "inductor_no_cudagraphs"
    cases[i] = case(
      "model" .. i,
      { { status = i > 60 and "failed" or "ok", loss = { value = i } } },
      { compiler = compiler }
    )
  end
  import(box, cases, 1)
  local cards = "document.querySelectorAll('#failures article:not([hidden])').length"
  local seen = values(box, {
    click("#failures article a", "model63"),
    texts "#cases [aria-expanded=true]",
    cards,
    enter("#failures input", "model79"),
    cards,
    texts "#failures td:first-child",
    enter("#cases select[aria-label=compiler]", "=inductor"),
    enter("#cases select[aria-label=status]", "=failed"),
    { "reload" },
    texts "#cases [role=status]",
    texts "#cases .unsound" .. "[0]",
  })
  t.same(seen[1], { "A.model63[compiler=inductor_no_cudagraphs]" })
  t.same({ seen[2], seen[3], #seen[4], seen[5], seen[6] }, { 10, 0, 1, { "1–10 of 10" }, "62.00 s *" })
end)

t.test("a worse row opens on its metric, with both sides, and headings stay in view", function(box)
  box:run(
    [[
    trials: 10
    metrics: {first: {match: '(.)', better: lower}, cost: {match: '. (\d+)', better: lower}}
    compare: {by: size, control: 10}
    benchmarks: {A: {matrix: {size: [10, 20]}, methods: {m: "echo 1 {{size}}"}}}
  ]],
    { "-r", "html=page.html" }
  )
  local seen = values(box, {
    click "#got-worse article a",
    texts "#comparisons figure:first-child :is(b, .key)",
    { "Emulation.setDeviceMetricsOverride", { width = 1280, height = 300, deviceScaleFactor = 1, mobile = false } },
    "(document.querySelector('#comparisons figure:last-child').scrollIntoView(), true)",
    "Math.round(document.querySelector('#comparisons th').getBoundingClientRect().top)",
  })
  t.same(seen, { { "cost", "10", "20" }, 42 })
end)

t.test("on a phone a tapped point stays shown, and a change is whole, with its commits and notes", function(box)
  for day = 10, 29 do
    local run =
      { id = "day" .. day, name = "nightly", started = "2026-01-" .. day, note = day == 20 and "new <driver>" or nil }
    local web = day == 10 and "javascript:alert(1)" or "https://git.example.org/app"
    run.environment = { git = { commit = "abcdef" .. day, subject = "change of day " .. day, web = web } }
    write_run(
      box,
      ("runs/%d.json"):format(day),
      { case("a_model_with_a_long_name", { { loss = { value = day < 20 and 1 or 2 } } }) },
      run
    )
  end
  box:sh "tare import --each runs && tare history -r html=page.html"
  local seen = values(box, {
    { "width", 360 },
    { "Emulation.setTouchEmulationEnabled", { enabled = true } },
    { "tap", "#metrics .step" },
    { "tap", "h1" },
    texts "#metrics .readout",
    "Math.max(...[...document.querySelectorAll('#changes td')].map((cell) => cell.getBoundingClientRect().right))",
    attributes("#changes td a", "href"),
    "document.querySelectorAll('#metrics .mark').length",
    attributes("#runs tr:last-child a", "href"),
    enter("#runs input", "abcdef27"),
    texts "#runs td.prose",
  })
  t.same(seen[1], { "2 s · 2026-01-20T00:00:00Z abcdef20 · new <driver>" })
  assert(seen[2] <= 360, seen[2])
  t.same(
    { table.unpack(seen, 3) },
    { { "https://git.example.org/app/compare/abcdef19...abcdef20" }, 1, {}, { "change of day 27" } }
  )
end)

t.finish()
