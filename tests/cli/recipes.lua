--- Reading and checking recipes.
local t = require "sandbox"

t.test("the nearest setting wins, and the command line over all", function(box)
  local recipe = [[
    trials: 4
    vars: {who: recipe, kept: yes}
    env: {A: recipe, B: recipe}
    benchmarks:
      One:
        trials: 3
        vars: {who: class}
        methods:
          plain: echo {{who}} {{kept}} $A $B > plain
          own: {trials: 2, vars: {who: method}, env: {B: "{{who}}"}, run: "echo {{who}} $A $B > own"}
  ]]
  local result = box:run(recipe)
  t.same({ #result:case("One.plain").trials, #result:case("One.own").trials }, { 3, 2 })
  t.same({ box:read "plain", box:read "own" }, { "class yes recipe recipe\n", "method recipe method\n" })
  result = box:run(recipe, { "--trials", "1", "--set", "who=1.50" })
  t.same({ #result:case("One.own").trials, box:read "own", result.run.vars.who }, { 1, "1.50 recipe 1.50\n", "1.50" })
end)

t.test("YAML, JSON and Lua give the same cases, in the order written", function(box)
  box:write("a.yaml", "benchmarks: {Z: {matrix: {n: [2, 1], k: [😀]}, methods: {y: a, x: b}}, A: {methods: {m: c}}}")
  box:write(
    "a.json",
    '{\n\t"benchmarks": {"Z": {"matrix": {"n": [2, 1], "k": ["\\ud83d\\ude00"]},\n\t"methods": {"y": "a", "x": "b"}}, "A": {"methods": {"m": "c"}}}}'
  )
  box:write(
    "a.lua",
    'return { benchmarks = { Z = { matrix = { n = { 2, 1 }, k = { "😀" } }, methods = { y = "a", x = "b" } }, A = { methods = { m = "c" } } } }'
  )
  for _, name in ipairs { "a.yaml", "a.json", "a.lua" } do
    t.same(
      box:lines { "list", name },
      { "Z.y[n=2,k=😀]", "Z.y[n=1,k=😀]", "Z.x[n=2,k=😀]", "Z.x[n=1,k=😀]", "A.m" }
    )
  end
end)

t.test("a recipe reads the same however it was saved", function(box)
  local text = "x-base: &base\n  matrix: {é: [1]}\nbenchmarks:\n  A:\n    <<: *base\n    methods: {m: 'true'}\n"
  local little, big = { "\255\254" }, { "\254\255" }
  for _, code in utf8.codes(text) do
    little[#little + 1], big[#big + 1] = ("<I2"):pack(code), (">I2"):pack(code)
  end
  for _, saved in ipairs {
    "\239\187\191" .. text:gsub("\n", "\r\n"),
    "---\n" .. text .. "---\n",
    table.concat(little),
    table.concat(big),
  } do
    box:write("tare.yaml", saved)
    t.same(box:lines { "list" }, { "A.m[é=1]" })
  end
  t.holds(box:refusal(table.concat(little, "", 2)), "tare.yaml:1", "byte order mark")
  t.holds(box:refusal("benchmarks:\n  caf\233: {}"), "tare.yaml:2", "UTF-8")
end)

t.test("includes merge under the recipe", function(box)
  box:write("lib/deep.yaml", "vars: {a: deep, b: deep}\nname: deep")
  box:write("lib/class.lua", "return { m = function() end }")
  box:write(
    "lib/common.yaml",
    "include: [deep.yaml]\ntrials: 1\nbenchmarks: {A: {methods: {m: 'echo {{a}} {{b}} > said'}}, L: {lua: class.lua}}"
  )
  local result =
    box:run("include: [lib/common.yaml, lib/deep.yaml]\nvars: {b: top}\nbenchmarks: {A: {methods: {extra: 'true'}}}")
  t.same({ result:all "id", box:read "said", result.run.name }, { { "A.m", "A.extra", "L.m" }, "deep top\n", "tare" })
  box:write("lib/deep.yaml", "include: ../tare.yaml")
  t.holds(box:tare({ "list", code = 2 }).stderr, "lib/deep.yaml:1:10", "includes itself")
  t.holds(box:refusal "include: [nowhere.yaml]", "tare.yaml:1:11", "nowhere.yaml")
end)

t.test("paths are relative to the recipe", function(box)
  box:write("sub/in/put", "v=7\n")
  box:write(
    "sub/r.yaml",
    [[
    trials: 1
    benchmarks: {A: {cwd: in, stdin: put, methods: {m: {run: cat, metrics: {v: {match: 'v=(\d)'}}}}}}
    reporters: [{json: {output: out/r.json}}]
  ]]
  )
  box:tare { "run", "sub/r.yaml" }
  t.holds(box:read "sub/out/r.json", '"values":[7]', '"name":"r"')
end)

t.test("a matrix takes exclusions and inclusions, inside it or beside it", function(box)
  local want = { "A.m[a=1,b=x]", "A.m[a=1,b=y]", "A.m[a=2,b=x]", "A.m[a=3.10,b=no]" }
  local lists = "exclude: [{a: 2, b: [y, z]}], include: [{b: no, a: 3.10}, {b: x, a: 1}]"
  box:write("tare.yaml", "benchmarks: {A: {methods: {m: a}, matrix: {a: [1, 2], b: [x, y]}, " .. lists .. "}}")
  t.same(box:lines { "list" }, want)
  box:write(
    "tare.yaml",
    "benchmarks: {A: {matrix: {a: [1, 2]}, methods: {m: {run: a, matrix: {b: [x, y], " .. lists .. "}}}}}"
  )
  t.same(box:lines { "list" }, want)
end)

t.test("a mistake is shown with its place and the nearest name, before anything runs", function(box)
  local start = "benchmarks:\n  First: {methods: {m: touch ran}}\n  A:\n"
  for rest, parts in pairs {
    ["    methods: {m: {run: a, timout: 3}}"] = {
      "tare.yaml:4:27",
      'method "m" has an unknown key "timout"',
      '"timeout"?',
      "4 |",
      "^",
    },
    ["    methods: {m: a}\n    order: round"] = { "tare.yaml:5:12", '"rounds"?' },
    ["    methods: {m: a}\n    timeout: 5 parsecs"] = { "tare.yaml:5:14", "duration" },
    ["    methods: {m: a}\n    trials: 0"] = { "tare.yaml:5:13", "from 1" },
    ["    methods: {m: a, m: b}"] = { "tare.yaml:4:21", "repeated" },
    ["    methods: {m: {trials: 1}}"] = { "tare.yaml:4:15", "needs `run`" },
    ["    methods: {m: {run: a, steps: [b]}}"] = { "tare.yaml:4:27", "not both" },
    ["    methods: {}"] = { "tare.yaml:3:3", "no methods" },
    ["    matrix: {level: [1]}\n    methods:\n      m: |\n        a\n        b {{levle}}"] = {
      "tare.yaml:8:11",
      '"level"?',
    },
    ["    matrix: {n: [1]}\n    setup: a {{n}}\n    methods: {m: a}"] = { "tare.yaml:5:14", "once for a class" },
    ["    matrix: {n: [1, 1]}\n    methods: {m: a}"] = { "tare.yaml:4:21", "twice" },
    ["    matrix: {n: []}\n    methods: {m: a}"] = { "tare.yaml:4:17", "empty" },
    ["    matrix: {size: [1]}\n    exclude: [{sise: 1}]\n    methods: {m: a}"] = { "tare.yaml:5:16", '"size"?' },
    ["    matrix: {n: [1]}\n    include: [{k: 2}]\n    methods: {m: 'a {{n}}'}"] = { "A.m[k=2]", "{{n}}" },
    ["    methods: {m: 'a {{env.TARE_NO_SUCH}}'}"] = { "tare.yaml:4:21", "TARE_NO_SUCH is not set" },
    ["    methods:\n      m: {{tool}}"] = { "tare.yaml:5:10", "needs quotes" },
    ["    methods:\n      m: ! grep x y"] = { "tare.yaml:5:10", "needs quotes" },
    ["\tmethods: {m: a}"] = { "tare.yaml:4:1", "tab" },
    ["    methods: {m: a}\n    metrics: {v: {match: '('}}"] = { "tare.yaml:5:26", "bad regex" },
    ["    methods: {m: a}\n    metrics: {v: {match: 'v'}}"] = { "tare.yaml:5:15", "(group)" },
    ["    methods: {m: a}\n    metrics: {v: {expr: '1 +'}}"] = { "tare.yaml:5:25", "bad expr" },
    ["    methods: {m: a}\n    vars: {size: 1}\n    metrics: {v: {expr: vars.sise}}"] = { "tare.yaml:6:25", '"size"?' },
    ["    methods: {m: a}\n    metrics: {v: {match: '(a)', reduce: medain}}"] = { '"median"?' },
    ["    methods: {m: a}\n    checks: {wall_time: {max: 1GiB}}"] = { "tare.yaml:5:31", "cannot be compared" },
    ["    methods: {m: a}\n    checks: {v: {max: '1,5'}}"] = { "tare.yaml:5:23", "a number" },
    ["    methods: {m: a}\nhardware: {local: {cpu: 1}}"] = { "tare.yaml:5:20", '"cpus"?' },
    ["    methods: {m: a}\nhardware: {lokal: {}}"] = { "tare.yaml:5:12", '"local"?' },
    ["    methods: {m: a}\nreporters: [markdwn]"] = { "tare.yaml:5:13", '"markdown"?' },
    ["    methods: {m: a}\nreporters: [{table: {widht: 3}}]"] = { "tare.yaml:5:22", '"width"?' },
    ["    lua: nowhere.lua"] = { "tare.yaml:4:10", "nowhere.lua" },
    ["    methods: {m: *a}"] = { "tare.yaml:4:18", "no anchor" },
    ["    methods: {m: a}\n---\nname: b"] = { "tare.yaml:5:1", "second document" },
  } do
    t.holds(box:refusal(start .. rest), table.unpack(parts))
  end
  assert(not box:has "ran" and not box:has "ws")
end)

t.test("a mistake in a Lua recipe has a place too", function(box)
  box:write("r.lua", 'return {\n  benchmarks = {\n    A = { methods = { m = "a" }, trails = 3 },\n  },\n}')
  t.holds(box:tare({ "list", "r.lua", code = 2 }).stderr, "r.lua:3:34", '"trials"?')
  box:write("r.lua", "local a\nreturn a.b")
  t.holds(box:tare({ "list", "r.lua", code = 2 }).stderr, "r.lua:2")
end)

t.finish()
