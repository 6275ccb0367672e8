--- Tables and escaping.
local escape = require "tare.escape"
local t = require "testing"
local tables = require "tare.table"

local function sample()
  local made = tables.new { "name", { "time", align = "unit" }, { "note", optional = 1 }, { "n", align = "right" } }
  made:add { "日本", "1.500 ms", "a|b", 10 }
  made:add { "e\u{301}", { "12.00 s", style = "red" } }
  return made
end

t.test("text is aligned by width, with numbers under one another", function()
  t.same(sample():text(), "name      time  note   n\n日本  1.500 ms  a|b   10\ne\u{301}     12.00 s\n")
  t.holds(sample():text { colour = true }, "\27[31m12.00 s \27[0m")
end)

t.test("a narrow table drops what is optional, and then splits", function()
  t.lacks(sample():text { width = 20 }, "note")
  t.same(
    sample():text { width = 14 },
    "name      time\n日本  1.500 ms\ne\u{301}     12.00 s\n\nname   n\n日本  10\ne\u{301}\n"
  )
  t.same(tables.wrap("Class.method[a=1,b=2]", 18), { "Class.method[a=1,", "b=2]" })
end)

t.test("Markdown keeps text as text", function()
  t.holds(sample():markdown(), "| ---- | -------: | ---- | --: |\n", "a\\|b")
  t.same(
    escape.markdown("_a_ wall_time [x](y) <i> `c` @me\n"),
    "\\_a\\_ wall_time \\[x\\](y) &lt;i&gt; \\`c\\` @&#8203;me\\\\n"
  )
  t.same(escape.markdown_block { "```" }, "````text\n```\n````\n")
end)

t.finish()
