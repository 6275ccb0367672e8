--- The outbox and `tare resend`, and the uploads that go to stand-ins: http, BigQuery, Cloud Storage and a webhook.
local json = require "tare.json"
local process = require "tare.process"
local t = require "sandbox"

local RECEIVER = process.quote { "python3", t.source .. "/tests/support/receiver.py" }
local HTTP = "-r http -O http.url=http://127.0.0.1:$PORT/runs -O http.token_env=TOKEN -O http.retries=0"
local BIGQUERY = "-r bigquery -O bigquery.url=http://127.0.0.1:$PORT -O bigquery.table=p.d.t -O bigquery.token_env=TOKEN"
  .. " -O bigquery.retries=0 -O bigquery.batch=3"

local function serve(box, script, faults, method)
  box.env.TOKEN = 'top_*"secret'
  box:write("tare.yaml", ("trials: 1\nbenchmarks: {A: {methods: {m: %s}}}"):format(method or "'true'"))
  box:write("faults", faults or "")
  -- `!` would not stop the script.
  return box:with_server(RECEIVER, 'exits() { want=$1; shift; "$@" && got=0 || got=$?; [ $got = $want ]; }\n' .. script)
end

local function records(box, name)
  local list = {}
  for line in box:read(name):gmatch("[^\n]+") do
    list[#list + 1] = json.decode(line)
  end
  return list
end

t.test("what a server refuses waits, from any folder, and is sent once", function(box)
  local script =
    "exits 3 tare run %s -r json=r.json; tare runs > /dev/null; tare resend --list; cd /; exits 3 tare resend"
  local listed = serve(box, script:format(HTTP) .. "; tare resend; tare resend", "503 401")
  t.holds(listed, "http", "/runs")
  t.holds(
    box.last.stderr,
    "answered 503",
    "answered 401",
    "the outbox has 1 batch",
    "sent 1 batch",
    "nothing is waiting"
  )
  local received = records(box, "received")
  t.same({ #received, json.decode(received[3].body) }, { 3, json.decode(box:read "r.json") })
  t.same(received[3].headers.Authorization, "Bearer " .. box.env.TOKEN)
  t.same(received[3].headers["Idempotency-Key"], received[1].headers["Idempotency-Key"])
end)

t.test("a `send` that returns its failure has not delivered", function(box)
  box:write(
    "own.lua",
    [[
    return {
      report = function(_, ctx) ctx:upload { "x" } end,
      send = function(body, ctx) return require("tare.http").request { url = ctx.options.to, method = "POST", body = body, retries = 0 } end,
    }
  ]]
  )
  local script = "exits 3 tare run -r own.lua -O own.retries=0 -O own.to=nonsense; "
    .. "exits 3 tare resend -O own.to=http://127.0.0.1:$PORT; tare resend -O own.to=http://127.0.0.1:$PORT"
  serve(box, script, "503")
  t.holds(box.last.stderr, "answered 503", "sent 1 batch")
end)

t.test("a run that is reported again waits once, and not at all after it is delivered", function(box)
  local script = "exits 3 tare run %s; exits 3 tare report %s; tare runs > /dev/null; tare report %s; tare resend"
  serve(box, script:format(HTTP, HTTP, HTTP), "503 503")
  t.holds(box.last.stderr, "the outbox has 1 batch", "nothing is waiting")
  t.lacks(box.last.stderr, "has 2")
end)

t.test("an address is checked before the run, and a new one takes the place of the old", function(box)
  local script = [[
    exits 2 tare run -r http -O http.url=localhost/runs
    exits 2 tare run -r http -O http.url=http://127.0.0.1:$PORT -O http.password_env=TOKEN
    export OLD=http://127.0.0.1:$PORT/old; exits 3 tare run -r http -O http.url_env=OLD -O http.retries=0
    exits 2 tare resend -O http.retrys=1; tare resend -O http.url=http://127.0.0.1:$PORT/new]]
  serve(box, script, "503")
  t.same(t.pluck(records(box, "received"), "path"), { "/old", "/new" })
end)

t.test("only a fault that may pass is tried again, and an optional upload waits too", function(box)
  local script =
    "tare run %s -O http.retries=1; tare run %s -O http.retries=5 -O http.optional=true; tare resend --list"
  t.holds(serve(box, script:format(HTTP, HTTP), "429 ok 400"), "http")
  t.same(#records(box, "received"), 3)
end)

t.test("a secret is in no report, message, upload or stored file, however it is escaped", function(box)
  box:write("leak.sh", 'echo "$TOKEN"; exit 1')
  local reporters = "-r markdown=r.md -r html=r.html -r junit=r.xml -r json=r.json "
  serve(box, "exits 3 tare run " .. reporters .. HTTP .. "; tare resend", "400", "sh leak.sh")
  t.holds(box:read "r.md", "***")
  for _, name in ipairs { "r.md", "r.html", "r.xml", "r.json", "ws/tare.db" } do
    t.lacks(box:read(name), "secret")
  end
  t.lacks(box.last.stderr .. records(box, "received")[2].body, "secret")
end)

t.test("a short secret spoils no name or figure", function(box)
  box:write(
    "secrets.lua",
    "return { report = function(_, ctx) for _, name in ipairs { 'A', 'B', 'C' } do ctx:secret(name) end end }"
  )
  box.env.A, box.env.B, box.env.C = "t", "12345", "edia"
  local recipe = "{trials: 1, benchmarks: {A: {methods: {m: {run: echo 12345, metrics: {x: {match: (.+)}}}}}}}"
  box:write("tare.yaml", recipe)
  box:tare { "run", "-r", "secrets.lua", "-r", "json=r.json", "--label", "note=edia" }
  local result = json.decode(box:read "r.json")
  t.same({ result.cases[1].metrics.x.median, result.run.labels.note }, { 12345, "***" })
end)

t.test("kill -9 during one upload loses neither it nor the next, and a live upload is left alone", function(box)
  serve(
    box,
    ([[tare run %s %s & sender=$!
    until [ -s received ]; do sleep 0.05; done
    tare resend 2> live; kill -9 $sender; wait $sender || true
    tare resend]]):format(HTTP, BIGQUERY),
    "hang"
  )
  t.holds(box:read "live", "nothing is waiting")
  t.holds(box.last.stderr, '"http": sent 1', '"bigquery": sent 2')
end)

t.test("two resends at once send it once", function(box)
  serve(box, "exits 3 tare run " .. HTTP .. "; tare resend & other=$!; tare resend; wait $other", "500 slow")
  t.same(#records(box, "received"), 2)
end)

t.test("a wrong address can be put right or given up, and gc keeps what waits", function(box)
  serve(
    box,
    ([[exits 3 tare run %s; exits 3 tare run %s; tare gc --older-than 0s --results; tare runs --json > runs
    exits 2 tare resend --drop; exits 2 tare resend other; tare resend --drop $(ls ws/runs | head -1)
    tare resend -O http.url=http://127.0.0.1:$PORT/right]]):format(HTTP, HTTP),
    "404 404"
  )
  t.same(#json.decode(box:read "runs"), 2)
  t.same(t.pluck(records(box, "received"), "path"), { "/runs", "/runs", "/right" })
end)

t.test("mistakes in an upload's options show before anything runs", function(box)
  for given, message in pairs {
    http = "needs `url`",
    ["{http: {url: 'https://me:pw@example.org'}}"] = "must not hold a password",
    ["{postgres: {url: 'host=a password=pw'}}"] = "must not hold a password",
    ["{http: {url: 'https://example.org', batch: 0}}"] = "1 or more",
    ["{http: {url: 'https://example.org', output: f}}"] = "has no output",
    ["{bucket: {url: 'https://example.org'}}"] = "s3://BUCKET",
    bigquery = "needs `project`",
  } do
    t.holds(box:refusal(("benchmarks: {A: {methods: {m: 'true'}}}\nreporters: [%s]"):format(given)), message)
  end
end)

t.test(
  "bigquery makes its table, fails on rows rejected inside a 200, and doubles none after a lost answer",
  function(box)
    serve(box, ("exits 3 tare run %s; tare resend; tare report %s"):format(BIGQUERY, BIGQUERY), "reject silent")
    t.holds(box.last.stderr, "rejected 3 row(s): invalid bad row", "keeps 2 batch")
    local metrics = t.pluck(records(box, "rows"), "metric")
    table.sort(metrics)
    t.same(metrics, { "peak_memory", "system_time", "user_time", "wall_time" })
  end
)

t.test("bigquery waits until a new table takes rows, and leaves them in the outbox after max_wait", function(box)
  box:write("table-lag", "3")
  serve(box, ("exits 3 tare run %s -O bigquery.max_wait=0; tare resend -O bigquery.max_wait=300"):format(BIGQUERY))
  t.holds(box.last.stderr, "takes no rows yet", "waiting until BigQuery's new table takes rows")
  t.holds(records(box, "received")[2].path, "/tables")
  t.lacks(records(box, "received")[2].path, "insertAll")
  t.same(#records(box, "rows"), 4)
end)

t.test("bigquery repeats nothing blindly unless it is told to", function(box)
  box:write("insert-only", "")
  serve(
    box,
    ("exits 3 tare run %s; exits 3 tare resend; tare resend -O bigquery.check_first=false"):format(BIGQUERY),
    "500"
  )
  t.holds(box.last.stderr, "check_first: false")
  t.same(#records(box, "rows"), 4)
end)

t.test("bucket sends a run's files to Cloud Storage, a large one as a stream", function(box)
  box:write("make.sh", 'echo "log $TOKEN"; cd "$TARE_OUTPUT_DIR"; echo x > "a b&c"; truncate -s 65M large')
  local flags = "-r bucket -O bucket.url=gs://b/runs -O bucket.endpoint=127.0.0.1:$PORT -O bucket.token_env=TOKEN"
  local script =
    "; cd objects/runs/*; cat $(find . -name '*.log'); find . -name 'a b&c' -o -size 65M | wc -l; ls result.json"
  t.same(serve(box, "tare run " .. flags .. script, "", "sh make.sh"), "log ************\n2\nresult.json\n")
end)

t.test("examples/webhook posts regressions only", function(box)
  box.env.EXAMPLE = t.source .. "/examples/webhook/tare.yaml"
  serve(
    box,
    [[export CHAT_WEBHOOK=http://127.0.0.1:$PORT/hook; tare run "$EXAMPLE" --trials 1; tare run "$EXAMPLE" --trials 12]]
  )
  local received = records(box, "received")
  t.same(#received, 1)
  t.holds(json.decode(received[1].body).text, "1 got worse", "Nap.short", "slower")
end)

t.finish()
