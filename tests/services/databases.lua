--- Uploads to real servers, which are stopped in the middle, started again, and read back.
local json = require "tare.json"
local process = require "tare.process"
local t = require "sandbox"

local ODD = [['); DROP TABLE x; -- \ "q" $$ :v `é`, a=b]]
local RECIPE = ("trials: 2\nbenchmarks: {A: {matrix: {p: [%s, b]}, methods: {m: 'echo hi', bad: 'false'}}}"):format(
  json.encode(ODD)
)

--- Runs with `flags`, in which $CUT is the port, until the server is stopped after its second batch. Then sends the
--- rest, twice over, and gives what `read` prints.
local function interrupted(box, given)
  box:write("tare.yaml", RECIPE)
  box:write("upload.sh", "tare run -r json=r.json " .. given.flags)
  local cut = process.quote { "python3", t.source .. "/tests/support/cut.py", given.mark, 2, given.signal or "SIGKILL" }
  box:with_server(t.server(given.server), (given.prepare or "true") .. "; " .. cut .. " sh upload.sh", 3)
  t.holds(box.last.stderr, "for `tare resend`")
  local again = "CUT=$PORT; tare resend " .. given.address .. "; tare report " .. given.flags .. "; " .. given.read
  local output = box:with_server(t.server(given.server), again)
  t.lacks(box:read "ws/tare.db", "test-password")
  return output, json.decode(box:read "r.json")
end

local function check_rows(output, result)
  local rows, count = {}, 0
  for line in output:gmatch("[^\n]+") do
    local row = assert(json.decode(line))
    rows[row.case_id .. " " .. row.metric], count = row, count + 1
  end
  t.same(count, 2 * 4 + 2)
  for _, case in ipairs(result.cases) do
    local row, time = rows[case.id .. (case.status == "ok" and " wall_time" or " ")], case.metrics.wall_time
    t.same({ row.status, row.run_id }, { case.status, result.run.id })
    t.same(type(row.params) == "string" and json.decode(row.params) or row.params, case.params)
    t.same({ #row.trial_values, row.median ~= nil }, { time and 2 or 0, time ~= nil })
    if time then t.near(row.median, time.median, 1e-15) end
  end
end

t.test("clickhouse", function(box)
  box:needs "clickhouse-server"
  box.env.PASSWORD, box.env.WRONG = "test-password", "not-this"
  local address = "-O clickhouse.url=http://127.0.0.1:$CUT"
  local flags = [[ -r clickhouse -O clickhouse.user=default -O clickhouse.password_env=PASSWORD -O clickhouse.batch=3]]
    .. [[ -O clickhouse.retries=0 -O "clickhouse.database=a b" -O 'clickhouse.table=x`y']]
  check_rows(interrupted(box, {
    server = "clickhouse",
    mark = "INSERT",
    address = address,
    flags = address .. flags,
    read = [[curl -sS -u default:$PASSWORD 127.0.0.1:$PORT --data-binary 'SELECT * FROM `a b`.`x\`y` FORMAT JSONEachRow'
      curl -sS -u default:$PASSWORD 127.0.0.1:$PORT -d 'CREATE TABLE own (row_key String, run_id String) ENGINE = Log'
      for wrong in password_env=WRONG table=own; do
        tare report ]]
      .. address
      .. flags
      .. [[ -O clickhouse.database=default -O clickhouse.$wrong 2>> refusals || true
      done]],
  }))
  t.holds(box:read "refusals", "answered 401", "Unknown field")
end)

t.test("postgres", function(box)
  box:needs "initdb"
  box.env.PASSWORD, box.env.WRONG = "test-password", "not-this"
  local address = '-O "postgres.url=postgresql://test@127.0.0.1:$CUT/postgres?sslmode=disable"'
  local flags =
    [[ -r postgres -O postgres.password_env=PASSWORD -O postgres.batch=3 -O postgres.retries=0 -O 'postgres.table=x"y']]
  check_rows(interrupted(box, {
    server = "postgres",
    mark = "COMMIT",
    signal = "SIGQUIT",
    address = address,
    flags = address .. flags,
    read = [[export URL=postgresql://test:$PASSWORD@127.0.0.1:$PORT/postgres
      psql -XAt $URL -c 'SELECT row_to_json(r) FROM "x""y" r'
      tare report -r postgres -O postgres.url_env=URL; psql -XAt $URL -c 'SELECT count(*) FROM tare_results' > count
      tare report ]] .. address .. flags .. " -O postgres.password_env=WRONG 2> refusal || true",
  }))
  t.same(box:read "count", "10\n")
  t.holds(box:read "refusal", "password authentication failed")
end)

t.test("postgres makes its table, and knows a lasting fault, in any language", function(box)
  box:needs "initdb"
  box:write("tare.yaml", "trials: 1\nbenchmarks: {A: {methods: {m: 'true'}}}")
  -- The name of a locale chooses the language of messages, so a copy of the plain one serves.
  box:sh "mkdir locales; cp -RL /usr/lib/locale/C.utf8 locales/de_DE.UTF-8"
  box.env.PGPASSWORD, box.env.PGOPTIONS = "test-password", "-c lc_messages=de_DE.UTF-8"
  local count = box:with_server(
    'LOCPATH="$PWD/locales" ' .. t.server "postgres",
    [[url=postgresql://test@127.0.0.1:$PORT/postgres
    tare run -r postgres -O postgres.url=$url -O postgres.retries=0; psql -XAt $url -c 'SELECT count(*) FROM tare_results'
    tare report -r postgres -O postgres.url=$url -O postgres.schema=absent 2> refusal || true]]
  )
  t.same(count, "4\n")
  t.holds(box:read "refusal", "FEHLER:  3F000")
  t.same(box:sh "grep -c 'FEHLER:  Schema' server.log", "1\n")
end)

t.test("examples/influxdb", function(box)
  box:needs "influxd"
  box.env.REPORTER = t.source .. "/examples/influxdb/influxdb.lua"
  local address = '-O "influxdb.url=http://127.0.0.1:$CUT/write?db=b"'
  local output, result = interrupted(box, {
    server = "influxdb",
    mark = "POST /write",
    prepare = "curl -sSf -d 'q=CREATE DATABASE b' 127.0.0.1:$PORT/query",
    address = address,
    flags = address .. ' -r "$REPORTER" -O influxdb.batch=3 -O influxdb.retries=0',
    read = [[curl -sSf 127.0.0.1:$PORT/query -d db=b --data-urlencode "q=SELECT median, \"case\" FROM tare WHERE metric = 'wall_time'"]],
  })
  local medians = {}
  for _, point in ipairs(json.decode(output).results[1].series[1].values) do
    medians[#medians + 1] = point[3]:find('DROP TABLE x; -- / "q" $$ :v `é`, a=b', 1, true) and point[2] or nil
  end
  t.same(medians, { result.cases[1].metrics.wall_time.median })
end)

t.test("bucket, on MinIO", function(box)
  box:needs "minio"
  box.env.AWS_ACCESS_KEY_ID, box.env.AWS_SECRET_ACCESS_KEY, box.env.AWS_SESSION_TOKEN = "testkey", "testsecret", ""
  local s3 =
    "curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 -u testkey:testsecret -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "
  local address = "-O bucket.endpoint=127.0.0.1:$CUT"
  local flags = address .. " -r bucket -O 'bucket.url=s3://bkt/a+b' -O bucket.batch=2 -O bucket.retries=0"
  local output, result = interrupted(box, {
    server = "minio",
    mark = "PUT /bkt/",
    prepare = s3 .. "-X PUT 127.0.0.1:$PORT/bkt",
    address = address,
    flags = flags,
    read = s3
      .. "127.0.0.1:$PORT/bkt/a%2Bb/$(ls ws/runs)/result.json; "
      .. [[
      tare time --trials 1 'truncate -s 65M {{output_dir}}/large' ]]
      .. flags
      .. "; "
      .. s3
      .. "127.0.0.1:$PORT/bkt > listing",
  })
  t.same(json.decode(output), result)
  t.same(select(2, box:read("listing"):gsub("%.log</Key>", "")), 4)
  t.holds(box:read "listing", "<Size>68157440</Size>")
end)

t.finish()
