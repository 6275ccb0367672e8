--- The modules that are written in C.
local json = require "tare.json"
local process = require "tare.process"
local regex = require "tare.regex"
local stats = require "tare.stats"
local t = require "testing"
local units = require "tare.units"
local yaml = require "tare.yaml"

t.test("JSON keeps order, nulls and digits", function()
  local text = '{"z":null,"b":[1,null,0.30000000000000004],"a":{},"c":[],"é":"😀\\n"}'
  local value = json.decode(text)
  t.same({ json.encode(value), value.z, value.b[2] }, { text, nil, json.null })
  value.b, value.new, value.z = nil, true, 1
  local keys = {}
  for key in pairs(value) do
    keys[#keys + 1] = key
  end
  t.same(keys, { "z", "a", "c", "é", "new" })
  t.same(
    json.encode { b = 0 / 0, a = json.object(), c = json.object({ x = 1 }, { "y", "x" }) },
    '{"a":{},"b":null,"c":{"y":null,"x":1}}'
  )
  t.same(json.encode({ { 1 } }, 1), "[\n [\n  1\n ]\n]")
end)

t.test("JSON as other programs write it", function()
  local value = json.decode('[NaN, -Infinity, inf, "NaN", "a\\u0000b\\udc80", "\\u0001", {"k": 1, "k": 2}]')
  t.same(
    { value[1] ~= value[1], table.unpack(value, 2) },
    { true, -math.huge, math.huge, "NaN", "a\u{FFFD}b\u{FFFD}", "\1", { k = 2 } }
  )
  for text, cause in pairs {
    ["{}\n{}"] = "line 2, column 1",
    ["[1,"] = "ends too early",
    ['"\\uZZZZ"'] = "broken string",
    [("["):rep(300)] = "256 levels",
  } do
    t.holds(select(2, json.decode(text)), cause)
  end
  local cycle = {}
  cycle[1] = cycle
  t.holds(select(2, pcall(json.encode, cycle)), "holds itself")
end)

t.test("YAML", function()
  t.same(yaml.decode("a: &x {n: 1.5, s: '2', w: no}\nb: {n: 3, <<: *x}").b, { n = 3, s = "2", w = "no" })
  t.holds(select(2, yaml.decode("a: [", "f.yaml")), "f.yaml:")
end)

t.test("YAML reads back as the data that was written", function()
  local texts = { "3.10", "no", "010", "0x1F", "1e3", "~", "null", "True", "", " a ", "{{x}}", "a: b", "a #b", "- a" }
  local more = { "<<", "*a", "!a", "---", "'\"\\", "a\n  b\n\n", "\r\t\1\127", "é😀\u{85}\u{2028}\u{FEFF}" }
  table.move(more, 1, #more, #texts + 1, texts)
  table.insert(texts, ("long words "):rep(30))
  for _, text in ipairs(texts) do
    local value = { [text] = text, short = { text, { [text] = text } }, long = texts }
    t.same(yaml.decode(yaml.encode(value)), value)
    t.same(yaml.decode(yaml.encode(text)), text)
  end
  local others = '{"z":null,"b":[1,null,0.30000000000000004,-1e-07,true,false],"a":{},"c":[]}'
  t.same(json.encode(yaml.decode(yaml.encode(json.decode(others)))), json.encode(json.decode(others)))
  t.same(yaml.decode(yaml.encode { "a\255", 0 / 0 }), { "a\u{FFFD}", json.null })
  t.holds(select(2, pcall(yaml.encode, { print })), "a function cannot stand here")
end)

t.test("YAML quotes what an older reader would mistake, and keeps on one line what fits", function()
  t.same(yaml.encode { a = { "no", "Off", "x.y", 1 }, b = { c = "d e" } }, 'a: ["no", "Off", x.y, 1]\nb: {c: "d e"}\n')
  local word = ("w"):rep(60)
  t.same(yaml.encode { a = { b = { word }, c = word } }, ("a:\n  b: [%s]\n  c: %s\n"):format(word, word))
end)

t.test("a drop-in's recipe starts with its leading keys, and an ordered map keeps its order", function()
  local recipe = { benchmarks = json.object({ B = 1, A = 2 }, { "B", "A" }), vars = json.object(), name = "3.10" }
  t.same(require("tare.dropin").yaml(recipe), 'name: "3.10"\nvars: {}\nbenchmarks: {B: 1, A: 2}\n')
end)

t.test("placeholders are expanded as a recipe's are, but for the environment", function()
  local text = require "tare.text"
  local values = { tool = "gcc", ["flags.gcc"] = { "-O2", "a b" }, name = "it's {{tool}}", none = {} }
  t.same(text.expand("{{ name }}: {{flags[tool]}} {{odd}}", values), "it's {{tool}}: -O2 a b {{odd}}")
  t.same(text.expand "{{tare.program}} {{env.PATH}}", require("tare.system").program() .. " {{env.PATH}}")
  local line = text.expand_command([[printf '<%s>' {{flags[tool]}} {{none}} "{{name}}" {{env.PATH}}]], values)
  t.same(process.run({ "sh", "-c", line }).stdout, "<-O2><a b><it's {{tool}}><{{env.PATH}}>")
end)

t.test("regexes", function()
  t.same({ regex.compile([[(\w+)=(x)?(\d+)]]):match("\255 größe=12") }, { "größe", false, "12" })
  local found = {}
  for word in regex.compile("é*"):gmatch("aéé") do
    found[#found + 1] = word
  end
  t.same(found, { "", "éé", "" })
  t.same(#regex.compile([[^((?:.|\n)*)$]]):match(("x"):rep(100000)), 100000)
  t.holds(select(2, regex.compile("(")), "missing closing parenthesis")
end)

t.test("processes", function()
  local done = process.run({ "sh", "-c", 'cat; echo "$X" >&2; exit 3' }, { input = "a\0b", env = { X = 1.5 } })
  t.same({ done.ok, done.exit_code, done.stdout, done.stderr }, { false, 3, "a\0b", "1.5\n" })
  assert(process.run({ "sleep", 60 }, { timeout = 0.05 }).timed_out)
  t.holds(process.run({ "no-such-program" }).message, "no-such-program")
  t.same(process.quote { "a=b", "c=d", "it's", "" }, [['a=b' c=d 'it'\''s' '']])
end)

t.test("summaries and units", function()
  local summary = stats.summary { 3, 0 / 0, 1, 2 }
  t.same(
    { summary.n, summary.median, summary.stddev, summary.median_low, stats.reduce({ 1, 5 }, "p25") },
    { 3, 2, 1, nil, 2 }
  )
  t.same(
    { units.parse("2m", "s"), units.convert(1, "GB/s", "MB/s"), units.convert(1, "s", "B"), units.exact(2 ^ 53) },
    { 120, 1000, nil, "9007199254740992" }
  )
end)

t.finish()
