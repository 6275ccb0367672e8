--- Seeded properties of results and reporters.
local csv = require "tare.csv"
local json = require "tare.json"
local t = require "sandbox"

local PIECES =
  { "<u>", "</script>", "<!--", "]]>", "&amp;", '"', "'", "\\", "|", "`", "*", "_", ",", ";", "\t", "\n", "\r" }
table.move(
  { "=", "@", "[x](y)", "%s", "{{v}}", "é", "漢", "😀", "\u{2028}", " ", "a", "0" },
  1,
  12,
  #PIECES + 1,
  PIECES
)

local function any_text()
  local text = ""
  for _ = 1, math.random(8) do
    text = text .. PIECES[math.random(#PIECES)]
  end
  return "Q" .. text .. "Z"
end

local function any_number()
  return ({ math.random(-9, 9), math.random() * 10 ^ math.random(-200, 200), math.random(1e6) / 1000 })[math.random(3)]
end

--- A run whose child cases, metrics' names, words and label are any text.
local function any_run(box)
  local records = {}
  for i = 1, 12 do
    local case = any_text() .. i
    local name, unit = any_text(), ({ "s", "MiB", "tokens/s" })[math.random(4)]
    for step = 1, math.random(4) do
      records[#records + 1] = json.encode { case = case, name = name, unit = unit, value = any_number(), step = step }
    end
    records[#records + 1] = json.encode { case = case, name = "word", text = any_text() }
  end
  box:write("records", table.concat(records, "\n") .. "\n")
  box:sh "rm -rf ws"
  local recipe = "{trials: 2, benchmarks: {A: {methods: {m: 'cat records >> \"$TARE_METRICS\"'}}}}"
  return box:run(recipe, { "--label", "note=" .. any_text() })
end

t.test("a result survives export and import", function(box)
  math.randomseed(4)
  for _ = 1, 6 do
    local result = any_run(box)
    t.same(#result.cases, 13)
    box:sh "mv result.json first.json; rm -r ws"
    t.same(box:result { "import", "--each", "first.json" }, result)
  end
end)

-- Prints the names of JUnit's cases, and the tags of a page, as other programs' parsers find them.
local READ = [[
import html.parser, json, xml.etree.ElementTree as tree
class Page(html.parser.HTMLParser):
    tags, texts = [], []
    def handle_starttag(self, tag, attributes): self.tags.append(tag)
    def handle_comment(self, text): self.tags.append("comment")
    def handle_data(self, text): self.texts.append(text)
Page().feed(open("r.html", newline="").read())
names = [case.get("name") for case in tree.parse("r.xml").iter("testcase")]
print(json.dumps({"names": names, "tags": " " + " ".join(Page.tags) + " "}))
]]

t.test("any text stays text in each reporter", function(box)
  math.randomseed(5)
  for _ = 1, 6 do
    local result = any_run(box)
    box:sh "tare report -r csv=r.csv -r junit=r.xml -r html=r.html -r markdown=r.md -r bencher=r.bmf -r table=r.txt"
    local read, ids = json.decode(box:execute({ "python3", "-c", READ }).stdout), {}
    for cells in csv.rows_of(box:read "r.csv") do
      ids[cells[1]] = true
    end
    local bencher = json.decode(box:read "r.bmf")
    for i, case in ipairs(result.cases) do
      local shown = case.id:gsub("[\t\n\r]", { ["\t"] = " ", ["\n"] = "\\n", ["\r"] = "\\x0d" })
      t.same({ read.names[i], ids[shown], bencher[shown] ~= nil }, { shown, true, true })
    end
    t.lacks(read.tags, " u ")
    t.lacks(read.tags, " comment ")
    t.lacks(box:read "r.txt", "\r")
    local markdown, bars = box:read("r.md"):gsub("\\.", ""), nil
    for _, markup in ipairs { "<u>", "<!--", "[x](y)", "\r" } do
      t.lacks(markdown, markup)
    end
    for line in markdown:gmatch("([^\n]*)\n") do
      local count = line:find("^|") and select(2, line:gsub("|", ""))
      assert(not (count and bars) or count == bars, line)
      bars = count
    end
  end
end)

t.finish()
