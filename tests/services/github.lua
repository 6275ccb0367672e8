--- The `github` reporter and the example workflow, against a stand-in for GitHub.
local fs = require "tare.fs"
local json = require "tare.json"
local process = require "tare.process"
local t = require "sandbox"
local yaml = require "tare.yaml"

local SERVER = process.quote { "python3", t.source .. "/tests/support/github.py" }
local REPORT = "tare report -r github -O github.repo=o/r -O github.issue=7"
local MARKER = "<!-- tare: nightly -->"

local function test(name, action)
  t.test(name, function(box)
    for _, variable in ipairs { "REPOSITORY", "REF", "EVENT_PATH" } do
      box.env["GITHUB_" .. variable] = "" -- the tests may themselves run in a job
    end
    box.env.GITHUB_TOKEN, box.env.GITHUB_STEP_SUMMARY = "actions", box:path "summary"
    box:run "name: nightly\ntrials: 1\nbenchmarks: {A: {methods: {m: 'true'}}}"
    action(box)
  end)
end

--- Gives the comments as they are afterwards.
local function serve(box, script, faults, code)
  box:write("faults.json", json.encode(faults or {}))
  box:write("requests", "")
  box:with_server(SERVER, "export GITHUB_API_URL=http://127.0.0.1:$PORT/api/v3; " .. script, code)
  return json.decode(box:read "comments.json") or {}
end

test("one comment for each key is found on any page, and people's are left alone", function(box)
  local before = {}
  for id = 1, 150 do
    before[id] = { id = id, body = (id % 2 == 0 and "> " or "") .. MARKER, user = { login = "bob", type = "User" } }
  end
  before[2].user = { login = "other[bot]", type = "Bot" }
  box:write("comments.json", json.encode(before))
  local after = serve(box, ("%s; %s -O github.title=Again; %s -O 'github.key=a --> b'"):format(REPORT, REPORT, REPORT))
  t.same(table.move(after, 1, 150, 1, {}), before)
  t.same(#after, 152)
  t.holds(after[151].body, MARKER .. "\n## Again: ok", "| A.m |")
  t.holds(after[152].body, "<!-- tare: a%20--%3E%20b -->")
  t.same(select(2, box:read("requests"):gsub("GET 403", "")), 2) -- once in each command that met the marker
end)

test("a person's token updates that person's comment", function(box)
  box.env.GITHUB_TOKEN = "personal"
  t.same(#serve(box, REPORT .. "; " .. REPORT), 1)
  t.holds(box:read "requests", "PATCH 200")
end)

test("a job finds its pull request, and on a push writes only the summary", function(box)
  box.env.GITHUB_REPOSITORY, box.env.GITHUB_REF = "o/r", "refs/heads/main"
  box.env.GITHUB_EVENT_PATH = box:write("event", "{}")
  box:write("summary", "earlier")
  serve(box, "GITHUB_TOKEN= tare report -r github")
  t.same(box:read "requests", "")
  t.holds(box:read "summary", "earlier\n\n## nightly: ok")
  t.same(#serve(box, "GITHUB_REF=refs/pull/7/merge tare report -r github"), 1)
  box:write("event", '{"pull_request": {"number": 7}}')
  serve(box, "tare report -r github")
  t.same(box:read "requests", "GET 200\nPATCH 200\n")
  serve(box, "tare report -r github -O github.repo=o/other", {}, 3)
  t.holds(box.last.stderr, "no pull request")
end)

test("a long report keeps its bad news, and says what it leaves out", function(box)
  local rows = { "name,time (s)" }
  for i = 1, 3000 do
    rows[#rows + 1] = ("%s%d,1"):format(("é"):rep(20), i)
  end
  local result = box:result { "import", box:write("many.csv", table.concat(rows, "\n")) }
  local last = result.cases[3000]
  last.status, last.message = "failed", "the token actions " .. ("leaked "):rep(20000)
  last.log = box:write("log", "```\n")
  for i, case in ipairs(result.cases) do
    local verdict = i == 2999 and "worse" or "same"
    result.comparisons[i] = {
      case = case.id,
      metric = "time",
      control = "a",
      treatment = "b",
      ratio = 2,
      kind = "paired",
      pairs = 9,
      verdict = verdict,
    }
  end
  box:write("result.json", json.encode(result))
  box:write(
    "post.lua",
    [[
    local result = require("tare.json").decode(require("tare.fs").read "result.json")
    return { report = function(_, ctx)
      ctx.options = { repo = "o/r", issue = 7 }
      require("tare.reporters.github").report(result, ctx)
    end }
  ]]
  )
  box:write("summary", ("x"):rep(700000))
  local body = serve(box, "tare report -r post.lua")[1].body
  assert(#body > 60000 and #body <= 65536, #body)
  t.holds(
    body,
    "**worse**: time of " .. result.cases[2999].id,
    "**failed**: " .. last.id,
    "Left out: table rows (",
    "other verdicts (2999)"
  )
  local summary = box:read "summary"
  assert(#summary > 1000000 and #summary <= 1024 * 1024, #summary)
  t.holds(summary, "Left out: ")
  t.lacks(body .. summary, "actions")
end)

test("rate limits are waited out, within bounds", function(box)
  local spent = { ["x-ratelimit-remaining"] = 0, ["x-ratelimit-reset"] = 1 }
  local faults = {
    { method = "GET", status = 403, headers = spent },
    { method = "POST", status = 429, headers = { ["Retry-After"] = 0 } },
  }
  t.same(#serve(box, REPORT, faults), 1)
  serve(
    box,
    REPORT .. " -O github.max_wait=59",
    { { method = "GET", status = 403, message = "You have exceeded a secondary rate limit" } },
    3
  )
  t.holds(box.last.stderr, "a wait of 60 s would pass max_wait")
  os.remove(box:path "comments.json")
  t.same(serve(box, REPORT, { faults[2], faults[2], faults[2], faults[2], faults[2] }, 3), {})
end)

test("a missing permission is named at once, and the summary is written all the same", function(box)
  serve(box, REPORT, { { method = "POST", status = 403, message = "Resource not accessible by integration" } }, 3)
  t.holds(box.last.stderr, "pull-requests: write")
  t.same(box:read "requests", "GET 200\nPOST 403\n")
  t.holds(box:read "summary", "| A.m |")
  serve(box, "GITHUB_TOKEN= " .. REPORT, {}, 3)
  t.holds(box.last.stderr, "GITHUB_TOKEN is not set")
end)

test("a lost answer leaves one comment", function(box)
  for _, how in ipairs { "stores", "late", "fails" } do
    os.remove(box:path "comments.json")
    t.same(#serve(box, REPORT, { { method = "POST", status = 502, [how] = true } }), 1)
  end
end)

test("a link to another origin is not followed", function(box)
  local link = '<http://localhost:PORT/api/v3/repos/o/r/issues/7/comments>; rel="next"'
  serve(box, REPORT, { { method = "GET", status = 200, headers = { Link = link } } }, 3)
  t.holds(box.last.stderr, "outside the API")
  t.same(box:read "requests", "GET 200\n")
end)

test("the action gates a shallow checkout, and a fork's pull request whose token cannot comment", function(box)
  local steps = assert(yaml.decode(assert(fs.read(t.source .. "/action.yml")))).runs.steps
  local script =
    { 'git clone -q --depth 1 "file://$PWD/origin" runner; cd runner; export GITHUB_SHA=$(git rev-parse HEAD)' }
  for i, step in ipairs(steps) do
    if step.run then
      box:write("step" .. i, step.run)
      table.insert(script, ("code=0; bash -e -o pipefail ../step%d >&2 || code=$?; printf $code"):format(i))
    end
  end
  box:write(
    "origin/my recipe.yaml",
    "trials: 1\nbenchmarks: {A: {methods: {m: cat size}}}\nmetrics: {size: {match: '(.+)', better: lower}}\ncompare: {exact: size}"
  )
  box:sh [[cd origin; git init -qb main; echo 10 > size; git add .; git commit -qm first; echo 20 > size; git commit -qam bigger
    mkdir ../tare-bin; ln -s "$(command -v tare)" ../tare-bin]]
  local variables = {
    GITHUB_REPOSITORY = "o/r",
    GITHUB_REF = "refs/pull/7/merge",
    GITHUB_ACTION_PATH = t.source,
    RUNNER_TEMP = box.dir,
  }
  variables.GITHUB_OUTPUT, variables.GITHUB_PATH = box:path "output", box:path "path"
  variables.ARGUMENTS, variables.AGAINST, variables.FAIL_ON = "'my recipe.yaml'", "HEAD^1", "worse,missing"
  for name, value in pairs(variables) do
    box.env[name] = value
  end
  t.holds(serve(box, table.concat(script, "; "))[1].body, "size of A.m")
  t.same(box.last.stdout, "0040")
  t.holds(box:read "output", "key=tare-")
  serve(box, "cd runner; : > ../summary; IS_FORK=true GITHUB_TOKEN=no-such-token bash -e ../step" .. #steps)
  t.holds(box:read "summary", "size of A.m")
end)

test("the example workflow gates a pull request and keeps a history", function(box)
  local workflow = assert(yaml.decode(assert(fs.read(t.source .. "/examples/github/benchmarks.yml"))))
  box.env.TARE_HOST, box.env.TARE_WORKSPACE, box.env.GITHUB_REPOSITORY = workflow.env.TARE_HOST, ".tare", "o/r"
  box.env.GITHUB_RUN_ATTEMPT, box.env.GITHUB_SHA = 1, "0"
  -- A fork's pull request gets neither variables nor secrets.
  t.lacks(json.encode { workflow.env, workflow.jobs.gate }, "vars.")
  t.lacks(json.encode { workflow.env, workflow.jobs.gate }, "secrets.")

  --- Runs a job on a fresh runner, and gives its steps' exit codes.
  local function job(name, number)
    local script = { ('git clone -q --depth 2 "file://$PWD/origin" runner%d; cd runner%d'):format(number, number) }
    box.env.GITHUB_RUN_ID, box.env.RUNNER_TEMP = number, box:path("temporary" .. number)
    for i, step in ipairs(workflow.jobs[name].steps) do
      if step.run and step.name ~= "Build tare" then
        box:write("step" .. i, step.run)
        script[#script + 1] = ("code=0; bash -e ../step%d >&2 || code=$?; printf $code"):format(i)
      end
    end
    local comments = serve(box, table.concat(script, "; "))
    return box.last.stdout, comments
  end

  box:write(
    "origin/tare.yaml",
    "trials: 1\nbenchmarks: {A: {methods: {m: {run: cat size, metrics: {size: {match: '(.+)'}}}}}}\ncompare: {metrics: [size], exact: [size]}"
  )
  box:sh "cd origin; git init -qb main; echo 10 > size; git add .; git commit -qm first"
  for number = 1, 3 do
    t.same(job("history", number), "000")
  end
  assert(box:read("summary"):find("github%-ubuntu[^`]*A%.m +wall_time +3 "), box:read "summary")
  t.same(box:sh "git -C origin ls-tree --name-only benchmark-results", "1-1.json\n2-1.json\n3-1.json\n")

  box:sh "cd origin; echo 20 > size; git commit -qam bigger"
  box.env.GITHUB_REF = "refs/pull/7/merge"
  local codes, comments = job("gate", 4)
  t.same(codes, "40")
  t.holds(comments[1].body, "### Worse", "size of A.m")
end)

t.finish()
