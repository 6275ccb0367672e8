--- `search`, and services that follow their parameters.
local t = require "sandbox"

local function searching(box, more)
  box:write("job", 'echo $1 >> tried; echo "cost $1"; [ $1 -le $2 ] || { echo out of memory; exit 1; }')
  return [[
trials: 1
search: {batch: {from: 1, to: 100}}
metrics: {cost: {match: 'cost (\d+)', better: lower}}
benchmarks: {Net: {methods: {fit: "sh job {{batch}} {{room}}"}}}
]] .. more
end

t.test("a search doubles, then halves, and reports what failed just past its answer", function(box)
  local result = box:run(searching(box, "vars: {room: 11}"), { "-r", "table=table", "-r", "junit=junit.xml" })
  t.same(box:sh "xargs < tried", "1 2 4 8 16 12 10 11\n")
  t.within(result.searches[1], { param = "batch", best = 11, limit_case = "Net.fit[batch=12]" }, "search")
  t.same({ result.run.status, result:values("Net.fit", "best") }, { "ok", { 11 } })
  t.holds(box:read "table", "11", "batch=12")
  t.lacks(box:read "junit.xml", "<failure")
  t.holds(box:tare({ "history" }).stdout, "best")
end)

t.test("checks bound a search too, and each combination has its own", function(box)
  local result = box:run(searching(box, "matrix: {room: [1, 5, 999]}\nchecks: {cost: {max: 70}}"))
  t.same(t.pluck(result.searches, "best"), { 1, 5, 70 })
  t.holds(result.searches[3].limit, "cost", "71")
  t.same(box:run(searching(box, "vars: {room: 999}")).searches[1].best, 100)
end)

t.test("a search in which no value passes fails the run", function(box)
  local result = box:run(searching(box, "vars: {room: 0}"), { code = 1 })
  t.holds(result:case("Net.fit").message, "no value passes")
  t.same(result.searches[1].best, nil)
end)

t.test("each device and variant has its own search, and a smaller answer can fail the gate", function(box)
  box:add_boards()
  local recipe = searching(
    box,
    [[
hardware: {boards: {names: [a, b]}}
variants: {old: {vars: {room: 9}}, new: {vars: {room: 5}}}
compare: {fail_on: worse, exact: [best]}]]
  )
  local found = {}
  local result = box:run(recipe, { code = 4 })
  for _, search in ipairs(result.searches) do
    found[search.device .. " " .. search.variant] = search.best
  end
  t.same(found, { ["a old"] = 9, ["a new"] = 5, ["b old"] = 9, ["b new"] = 5 })
  t.same(t.verdicts(result, { "device", "metric" }), { ["a best"] = "worse", ["b best"] = "worse" })
end)

t.test("without `exact`, a gate on a search does not pass for want of a verdict", function(box)
  local variants = "variants: {old: {vars: {room: 9}}, new: {vars: {room: 5}}}"
  box:run(searching(box, variants), { "--fail-on", "worse", "-r", "table=table", code = 3 })
  t.holds(box:read "table", "exact: [best]")
end)

t.test("a check on `best` is a floor for the answer, and a skip is no limit", function(box)
  local result = box:run(searching(box, "vars: {room: 5}\nchecks: {best: {min: 8}}"), { code = 1 })
  t.holds(result:case("Net.fit").message, "best is 5")
  box:write("job", [[echo '{"skip": "no card"}' >> "$TARE_METRICS"]])
  t.same(box:result({ "run" }):case("Net.fit").status, "skipped")
end)

t.test("an interrupted search resumes without repeating a try, and survives an export", function(box)
  box:write("tare.yaml", searching(box, "vars: {room: 5}"))
  box:sh [[sed -i '1i [ $1 = 8 ] && mkdir once && kill -INT $(cat pid) && exec sleep 60' job]]
  box:sh("sh -c 'echo $$ > pid; exec tare run'", 130)
  t.same(box:result({ "report" }).searches[1].best, nil)
  local result = box:result { "run", "--resume" }
  t.same({ box:sh "xargs < tried", result.searches[1].best }, { "1 2 4 8 6 5\n", 5 })
  box:sh "mv result.json exported.json"
  t.same(box:result({ "import", "exported.json", "--workspace", "other" }).searches, result.searches)
end)

t.test("a search that cannot work is refused at its line", function(box)
  t.holds(box:refusal(searching(box, "matrix: {batch: [1], room: [1]}")), "tare.yaml:2:10", "also in the matrix")
  t.holds(box:refusal((searching(box, "vars: {room: 1}"):gsub("from: 1,", "from: 101,"))), "tare.yaml:2:")
  t.holds(box:refusal(searching(box, "vars: {room: 1}\nexpect: fail")), "expect: fail")
end)

--- The server fails if another one is alive, and logs its start.
local function serving(box, more)
  box:write(
    "server",
    [[
    mkdir alive || exit 1
    trap 'rm alive/*; rmdir alive; exit' TERM
    echo $1 >> started; [ $1 -le 6 ] || { rmdir alive; exit 1; }
    echo $1 > alive/slots; sleep 60 & wait
  ]]
  )
  return [[
trials: 2
benchmarks:
  Serve:
    service: {run: "sh server {{slots}}", ready: "grep -x {{slots}} alive/slots", exclusive: true}
    methods: {a: "grep -x {{slots}} alive/slots", b: "grep -x {{slots}} alive/slots"}
]] .. more
end

t.test("a service starts once for each value of its parameters, one at a time", function(box)
  local result = box:run(serving(box, "matrix: {clients: [1, 2], slots: [3, 4]}"))
  t.same({ box:sh "xargs < started", #result.cases, result.run.status }, { "3 4\n", 8, "ok" })
end)

t.test("a parameter reaches a service through `env` and through an index too", function(box)
  local recipe = serving(box, "matrix: {slots: [3, 4]}\nvars: {flags.3: 3, flags.4: 4}\n")
  box:run(
    recipe:gsub('run: "sh server {{slots}}", ready: "[^"]*"', 'run: "sh server $N", ready: "cat alive/slots"')
      .. 'env: {N: "{{slots}}"}'
  )
  box:run((recipe:gsub('server {{slots}}", ready: "[^"]*"', 'server {{flags[slots]}}", ready: "cat alive/slots"')))
  t.same(box:sh "xargs < started", "3 4 3 4\n")
end)

t.test("exclusive services of variants never live together", function(box)
  local result = box:run(serving(box, "variants: {old: {vars: {slots: 1}}, new: {vars: {slots: 2}}}"), { "Serve.a" })
  t.same({ result.run.status, result:case("Serve.a", "new").metrics.wall_time.n }, { "ok", 2 })
end)

t.test("a service that cannot start at a searched value is that search's limit", function(box)
  local result = box:run(serving(box, "search: {slots: {from: 2, to: 16}}"), { "Serve.a" })
  t.same({ result.searches[1].best, box:sh "xargs < started" }, { 6, "2 4 8 6 7\n" })
end)

t.finish()
