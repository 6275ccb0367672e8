--- Patterns, --where, --exclude, and the rest of the command line.
local t = require "sandbox"

local RECIPE = [[
  trials: 1
  vars: {flags: [-a]}
  select: Net.infer
  benchmarks:
    Net: {methods: {train_a: "true", train_b: "true", pretrain: "true", infer: "true", json: "true"}}
    vision.Net:
      matrix: {batch: [1, 8], kind: ["a,b=c", é]}
      setup: touch ready
      methods: {train: "echo {{batch}} {{kind}} {{flags}}"}
]]

t.test("every form of pattern", function(box)
  box:write("tare.yaml", RECIPE)
  local function listed(...) return table.concat(box:lines { "list", ... }, " ") end
  t.same(listed(), "Net.infer")
  t.same(listed "Net.json", "Net.json")
  t.same(listed "Net.filter:train", "Net.train_a Net.train_b")
  t.same(listed "Net.filter:infer|train_a", "Net.train_a Net.infer")
  t.same(listed("Net.infer", "Net.pretrain", "Net.filter:in"), "Net.pretrain Net.infer")
  t.same(listed "vision.Net.train[batch=8,kind=a,b=c]", "vision.Net.train[batch=8,kind=a,b=c]")
  t.same(listed("filter:.*train$", "--where", "batch=1", "--where=kind=é"), "vision.Net.train[batch=1,kind=é]")
  t.same(#box:lines { "list", "vision.Net", "--where", "batch=1", "--where", "batch=8" }, 4)
  t.same(
    listed("Net", "--exclude", "filter:.*train", "--exclude", "vision.Net.train[batch=1,kind=é]"),
    "Net.infer Net.json"
  )
end)

t.test("what selects nothing is an error that names the nearest", function(box)
  t.holds(box:refusal(RECIPE, "Net.infr"), '"Net.infer"?')
  t.holds(box:refusal(RECIPE, "Net", "Nte"), '"Net"?')
  t.holds(box:refusal(RECIPE, "Net.filter:rain"), "selects nothing", "Net.")
  t.holds(box:refusal(RECIPE, "vision.Net.train[batch=2,kind=é]"), "vision.Net.train[batch=1,kind=é]")
  t.holds(box:refusal(RECIPE, "filter:("), "bad regex")
  t.holds(box:refusal(RECIPE, "--exclude", "Net.jsn"), '"Net.json"?')
  t.holds(box:refusal(RECIPE, "vision.Net", "--where", "batch=9"), "batch=8")
  t.holds(box:refusal(RECIPE, "vision.Net", "--where", "bacth=8"), '"batch"?')
  t.holds(box:refusal(RECIPE, "--exclude", "Net"), "no case is left")
  t.holds(box:refusal(RECIPE, "--set", "flag=1"), '"flags"?')
  t.holds(box:refusal(RECIPE, "--set", "batch=1"), "--where")
  t.holds(box:refusal(RECIPE, "other.yaml"), "cannot read other.yaml")
end)

t.test("a dry run prints the commands and changes nothing", function(box)
  box:write("tare.yaml", RECIPE)
  local printed = box:tare({ "run", "vision.Net", "--dry-run", "--set", "flags=[-x, y z]" }).stdout
  t.holds(printed, "\ntouch ready\n", "\necho 8 é -x 'y z'\n", "echo 1 'a,b=c' -x")
  t.same(box:sh "ls -A", "tare.yaml\n")
end)

t.test("bad usage is exit 2, with a hint", function(box)
  t.holds(box:tare({ "rnu", code = 2 }).stderr, '"run"?')
  t.holds(box:tare({ "run", code = 2 }).stderr, "tare init")
  t.holds(box:refusal(RECIPE, "--trails", "3"), '"--trials"?')
  t.holds(box:refusal(RECIPE, "--trials", "many"), "--trials", "whole number")
  t.holds(box:refusal(RECIPE, "--label", "x"), "KEY=VALUE")
  t.holds(box:refusal(RECIPE, "--seed", "-1"), "--seed")
  t.holds(box:refusal(RECIPE, "-O", "json.indent=2"), "not in use")
  t.holds(box:tare({ "time", code = 2 }).stderr, "too few")
end)

t.test("each command has help with examples", function(box)
  local count = 0
  for name in box:tare({ "--help" }).stdout:match("Commands:(.-)\n\n"):gmatch("\n  (%S+)") do
    t.holds(box:tare({ name, "--help" }).stdout, "Usage: tare " .. name, "Examples:\n  tare ")
    count = count + 1
  end
  assert(count >= 8 and box:tare({ "--version" }).stdout:find("^tare %d+%.%d+%.%d+\n$"))
end)

t.test("time measures bare commands", function(box)
  local result = box:result {
    "time",
    "--trials",
    "2",
    "--before",
    "echo >> count",
    "-n",
    "first",
    "true",
    "sleep 0.02",
    "sleep 0.02",
  }
  t.same({ result:all "id", #box:read "count" }, { { "time.first", "time.sleep 0.02", "time.sleep 0.02 (2)" }, 6 })
  assert(result.cases[2].metrics.wall_time.min >= 0.02)
end)

t.test("init writes a recipe that runs, and replaces none", function(box)
  box:tare { "init" }
  t.holds(box:tare({ "run", "--trials", "1" }).stdout, "ok: ", "Count.sevens")
  box:write("tare.yaml", "mine")
  box:tare { "init", code = 2 }
  t.same(box:read "tare.yaml", "mine")
end)

t.test("the example that init writes is compared in a duet", function(box)
  box:sh "git init -qb main; tare init; git add tare.yaml; git commit -qm one"
  -- One pair gives no sure verdict, so the gate can fail only on a case that is not compared.
  local result = box:result { "run", "--against", "main...", "--duet", "--trials", 1 }
  t.same({ result.run.gate.status, result.run.gate.compared, result.run.gate.missing }, { "passed", 3, {} })
end)

t.finish()
