--- What `tare describe` prints, as the programs that it is for read it.
local json = require "tare.json"
local t = require "sandbox"

t.test("bash completes commands and their own flags", function(box)
  local script =
    "source <(tare describe bash); try() { COMP_WORDS=(tare $@) COMP_CWORD=$#; _tare; echo ${COMPREPLY[*]}; }; "
  t.same(
    box:execute({ "bash", "-c", script .. "try hi; try run --dry; try init --dr" }).stdout,
    "history\n--dry-run\n\n"
  )
end)

t.test("fish does too", function(box)
  box:needs "fish"
  local script = "tare describe fish | source; complete -C 'tare hi'; complete -C 'tare run --dry'"
  t.same(box:execute({ "fish", "-c", script }).stdout:gsub("\t[^\n]*", ""), "history\n--dry-run\n")
end)

t.test("and zsh", function(box)
  box:needs "zsh"
  box:write(
    "typing",
    [[
    zmodload zsh/zpty; zpty shell zsh -f
    zpty -w shell 'fpath=("$PWD" $fpath); autoload compinit; compinit -u -D; tare() { echo "<$*>" }'
    zpty -w shell $'tare hi\t--work\tx'; zpty -r shell seen '*<h*>*'; print -r $seen
  ]]
  )
  t.holds(box:sh "tare describe zsh > _tare; timeout 30 zsh typing", "<history --workspace=x>")
end)

t.test("the manual page is sound, and has every command", function(box)
  box:needs "groff"
  local page = box:sh "tare describe man | groff -man -ww -Tascii -P-cbou"
  t.same(box.last.stderr, "")
  local _, count = box:sh("tare --help"):gsub("\n  (%l+) +%u", function(name) t.holds(page, "tare " .. name) end)
  assert(count >= 19)
  t.holds(page, "--dry-run", "EXIT STATUS")
end)

t.test("the schema accepts every recipe of the project, and refuses mistakes", function(box)
  t.needs("Python's jsonschema and yaml", "/usr/bin/python3 -c 'import jsonschema, yaml'")
  box:write(
    "validate",
    [[
    import json, jsonschema, sys, yaml
    schema = json.load(open("schema"))
    jsonschema.Draft7Validator.check_schema(schema)
    print(*{jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(open(path))) for path in sys.argv[1:]})
  ]]
  )
  box:write("1.bad", "trails: 3")
  box:write("2.bad", "benchmarks: {A: {methods: {m: {run: x, order: random}}}}")
  box:write("3.bad", "benchmarks: [A]")
  box.env.SOURCE = t.source
  local script =
    'tare describe schema > schema; python3 validate "$SOURCE"/recipes/*.yaml "$SOURCE"/examples/*/tare.yaml'
  t.same(box:sh(script .. "; python3 validate *.bad"), "True\nFalse\n")
  box:tare { "describe", "tcsh", code = 2 }
end)

t.test("the schema gives editors each key's meaning and its forms", function(box)
  local description = json.decode(box:sh "tare describe schema").properties.cooldown.description
  t.holds(description, "A pause before each trial", "Takes a duration")
end)

t.test("the commands come as JSON, with their flags", function(box)
  local first = json.decode(box:sh "tare describe commands")[1]
  t.same({ first.name, first.flags[1].name, first.flags[1].value }, { "run", "where", "PARAM=VALUE" })
end)

t.finish()
