--- A value reaches the program as the very text given.
local json = require "tare.json"
local t = require "sandbox"

local function said(box, command, vars)
  box:write("say", 'for word; do printf "<%s>" "$word"; done')
  local result =
    box:run(json.encode { trials = 1, vars = vars, benchmarks = { A = { methods = { m = { run = command } } } } })
  assert(not box:has "ran")
  return box:read(result.cases[1].trials[1].log)
end

t.test("any text survives in any place of a script", function(box)
  local script = table.concat({
    [[sh say {{v}} "{{v}}" '{{v}}'; X=; sh say "$X{{v}}" $X{{v}}]],
    [[# it's a comment]],
    [[sh say "$(printf %s. {{v}})" "$(printf %s. "{{v}}")" "$(printf %s. '{{v}}')" "${NONE:-{{v}}}" ${NONE:-{{v}}}]],
    [[Y=`printf %s. {{v}}`; sh say "$Y"]],
    "cat <<END; cat <<'END'\n<{{v}}>\nEND\n<$X\\{{v}}>\nEND",
    [[sh say {{v}}>&1]],
  }, "\n")
  local values = {
    "",
    "plain",
    "END",
    "done",
    "2",
    "a=b",
    "x\nEND\ntouch ran",
    "'; touch ran; '",
    "$(touch ran)`touch ran`",
    "{{v}}",
  }
  local alphabet =
    { " ", "'", '"', "\\", "$", "`", "*", "\n", "\t", ";", "#", "(", ")", "{", "}", "!", "~", "é", "a", "%s", "-" }
  math.randomseed(1)
  for _ = 1, 15 do
    local value = ""
    for _ = 1, 8 do
      value = value .. alphabet[math.random(#alphabet)]
    end
    values[#values + 1] = value
  end
  for _, v in ipairs(values) do
    local word, dotted = "<" .. v .. ">", "<" .. v .. ".>"
    t.same(
      said(box, script, { v = v }),
      word:rep(5) .. dotted:rep(3) .. word:rep(2) .. dotted .. word .. "\n<$X\\" .. v .. ">\n" .. word
    )
    t.same(said(box, [[sh say {{v}} "{{v}}" '{{v}}']], { v = v }), word:rep(3))
    t.same(said(box, { "sh", "say", "{{v}}" }, { v = v }), word)
  end
end)

t.test("a list gives a word for each item", function(box)
  local vars = { two = { "a b", "c" }, none = {} }
  t.same(
    said(box, [[sh say {{two}} "x{{two}}y" '{{two}}' {{none}} "{{none}}" && true]], vars),
    "<a b><c><xa b><cy><a b><c>"
  )
  t.same(said(box, { "sh", "say", "-{{two}}", "{{none}}", "" }, vars), "<-a b><c><>")
end)

t.test("other braces are left alone, and a parameter hides a built-in name", function(box)
  t.same(
    said(box, [[A=1; sh say ${A} '{print}' '{{.Id}}' ${{n}} $(( {{n}} + 1 )) {{ device }}]], { n = 2 }),
    "<1><{print}><{{.Id}}><$2><3><local>"
  )
  t.same(said(box, "sh say {{device}} {{trial}} {{env.LC_ALL}}", { device = "cuda" }), "<cuda><1><C.UTF-8>")
end)

t.test("an index chooses a var, and one that any case lacks is refused", function(box)
  local recipe = "trials: 1\nvars: {f.a: [x, y z], f.b: []}\n"
    .. "benchmarks: {A: {matrix: {t: [%s]}, methods: {m: 'printf <%%s> {{f[t]}} . >> said'}}}"
  box:run((recipe:format("a, b"):gsub("<%%s>", '"<%%s>"')))
  t.same(box:read "said", "<x><y z><.><.>")
  t.holds(box:refusal(recipe:format "a, c"), "A.m[t=c]", "{{f.c}}")
end)

t.test("a command goes to a shell only if it needs one", function(box)
  box:write("parent", "cat /proc/$PPID/comm")
  t.same(said(box, "sh 'parent'\n"), "trial-probe\n")
  t.same(said(box, "sh parent; true"), "sh\n")
  box:sh "echo 'echo no shebang' > bare; chmod +x bare"
  t.same(said(box, "./bare"), "no shebang\n")
end)

t.finish()
