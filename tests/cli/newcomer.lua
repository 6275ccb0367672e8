--- What a first use shows must not mislead.
local t = require "sandbox"

local function commit_twice(box)
  box:write("tare.yaml", "trials: 2\nbenchmarks: {Go: {methods: {Digest/4B: echo hello, Digest/4KB: 'true'}}}")
  box:sh "git init -q; git add tare.yaml; git commit -qm one; git commit -qm two --allow-empty"
end

t.test("a pattern that is a part of a name leads to filter:", function(box)
  commit_twice(box)
  t.holds(box:sh("tare list Go.Digest 2>&1", 2), "'filter:Digest'")
  t.same(#box:lines { "list", "filter:Digest" }, 2)
end)

t.test("logs name their side, and a duet leaves no hole in the history", function(box)
  commit_twice(box)
  box:sh "tare run --against HEAD~1 --duet --fail-on never"
  t.holds(box:sh "tare logs", "Go.Digest/4B (HEAD~1), trial 1", "Go.Digest/4B (working tree), trial 1")
  t.holds(box:sh "tare run --commits HEAD~1..HEAD 2>&1", "1 commit(s) to run")
  t.holds(box:sh "tare run --commits HEAD~1..HEAD 2>&1", "0 commit(s) to run")
end)

t.test("medians that point against a verdict are explained", function(box)
  local script = [[
    local found = { kind = "paired", verdict = "worse", ratio = 1.1, control = "a", treatment = "b", metric = "x" }
    found.control_median, found.treatment_median, found.threshold = 10, %s, 0.02
    return require("tare.review").terms { run = { environment = {}, variants = {} }, comparisons = { found } }
  ]]
  t.holds(box:lua(script:format(9)), "pair by pair")
  t.lacks(box:lua(script:format(11)), "pair by pair")
end)

t.test("a commit that a file gives as a number is text", function(box)
  box:write("asv.json", '{"commit_hash": 12345678, "python": "3", "results": {"m.time_a": {"result": [7]}}}')
  t.holds(box:sh "tare import asv.json", "commit 12345678")
  t.same(box:result({ "report" }).run.environment.git.commit, "12345678")
end)

t.finish()
