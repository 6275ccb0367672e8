--- The stores that released versions wrote. An archive in tests/stores is named by its store's version, and never
--- changes. `VERSION.tar.xz` holds the workspace `ws`, the recipe, and each run's result as that version reported it.
---
--- `1-unfinished.tar.xz` holds work that version 0.1.0 left to do. Each run has the label `run=NAME` and a `NAME.yaml`:
---   variants     was killed in its fourth pair. `variants.json` is its result.
---   temperature  was interrupted in its fourth trial. `temperature.json` is its result.
---   gpu          finished on the stand-in for NVML, with a treatment that sleeps eight times as long as the control.
---   upload       finished, and `payload.json` waits in the outbox for the address in $RESULTS_URL.
--- The first two run the script `work`, which adds the number of each trial to the file `ran`.
local fs = require "tare.fs"
local json = require "tare.json"
local process = require "tare.process"
local system = require "tare.system"
local t = require "sandbox"

local function unpack_archive(box, name) box:execute { "tar", "-xf", t.source .. "/tests/stores/" .. name } end

--- The workspace has moved since the archive was made, so paths are taken from the workspace down.
--- The forecast of further pairs is advice, which a later version may improve on.
local function decode_result(text)
  local result = assert(json.decode((text:gsub('"/[^"]*/ws/', '"'))))
  for _, comparison in ipairs(result.comparisons) do
    comparison.more_pairs = nil
  end
  return result
end

local function expect_result(text, box, name) t.within(decode_result(text), decode_result(box:read(name)), name) end

for _, name in ipairs(fs.list(t.source .. "/tests/stores")) do
  if name:find "^%d+%.tar%.xz$" then
    t.test(name .. " opens whole, and takes new runs", function(box)
      unpack_archive(box, name)
      for night = 1, 4 do
        expect_result(box:sh("tare report -r json night=" .. night), box, night .. ".json")
      end
      t.holds(box:sh "tare logs night=1", "last words")
      t.holds(box:sh "tare history", "A.steps", "step")
      box:tare { "run", code = 1 }
      t.same(#box:lines { "runs" }, 6)
    end)
  end
end

local function test_unfinished(name, action)
  t.test("version 1: " .. name, function(box)
    unpack_archive(box, "1-unfinished.tar.xz")
    -- A run resumes only on the host where it began.
    box.env.TARE_HOST = "fixture"
    action(box)
  end)
end

test_unfinished("interrupted runs are reported as they were", function(box)
  expect_result(box:sh "tare report run=variants -r json", box, "variants.json")
  expect_result(box:sh "tare report run=temperature -r json", box, "temperature.json")
end)

test_unfinished("a killed comparison resumes to its verdicts, and repeats no trial", function(box)
  local result = box:result { code = 4, "run", "variants.yaml", "--resume", "run=variants" }
  t.same(t.verdicts(result, { "case", "metric" }), { ["Job.m cost"] = "worse", ["Job.m/part rate"] = "same" })
  t.same(t.pluck(result.comparisons, "pairs"), { 10, 10 })
  t.same(
    result:case("Job.m", "new").metrics.cost.values,
    { 1501, 1502, 1503, 1504, 1505, 1506, 1507, 1508, 1509, 1510 }
  )
  t.same(result:case("Job.m", "old").metrics.wall_time.n, 10)
  t.same(box:sh "xargs < ran", "4 4 5 5 6 6 7 7 8 8 9 9 10 10\n")
  t.same(result.run.id, json.decode(box:read "variants.json").run.id)
end)

test_unfinished("a run whose recipe says `max_temperature: 80.0` resumes", function(box)
  local result = box:result { "run", "temperature.yaml", "--resume", "run=temperature" }
  t.same(result:values("Job.m", "cost"), { 1001, 1002, 1003, 1004, 1005 })
  t.same(box:read "ran", "4\n5\n")
end)

test_unfinished("a run on a GPU has a verdict on its time, beside those on the readings", function(box)
  local verdicts = t.verdicts(box:result { "report", "run=gpu" }, { "metric" })
  t.same(verdicts, { wall_time = "worse", gpu_memory = "same", gpu_energy = "same" })
end)

test_unfinished("samples that were stored in two units are reported in their metric's", function(box)
  local case = box:result({ "report", "run=upload" }):case "Job.m"
  t.same({ case.metrics.took.unit, case.metrics.took.values }, { "s", { 2.5, 0.75 } })
  t.near(case.trials[2].samples.took.value, 0.75)
end)

test_unfinished("what waits in the outbox is delivered unchanged, and once", function(box)
  local receiver = process.quote { "python3", t.source .. "/tests/support/receiver.py" }
  t.holds(box:sh "tare resend --list", "http", "$RESULTS_URL")
  box:with_server(receiver, "export RESULTS_URL=http://127.0.0.1:$PORT/runs; tare resend; tare resend")
  t.holds(box.last.stderr, "sent 1 batch", "nothing is waiting")
  -- A second request would be a second line, and the file would then not decode.
  local request = assert(json.decode(box:read "received"))
  t.same({ request.path, request.body }, { "/runs", box:read "payload.json" })
end)

test_unfinished("a store is not upgraded under a live run", function(box)
  local id = json.decode(box:read "variants.json").run.id
  box:write(
    "hold.py",
    [[
    import fcntl, subprocess, sys
    with open(sys.argv[1], "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        sys.exit(subprocess.call(sys.argv[2:]))
  ]]
  )
  local held = ("python3 hold.py ws/runs/%s/lock "):format(id)
  t.holds(box:sh(held .. "tare runs"), "running")
  box:sh(held .. "tare time true", 3)
  t.holds(box.last.stderr, "an older tare is still running run " .. id:sub(1, 8))
  t.same(
    box:sh [[python3 -c "import sqlite3; print(*sqlite3.connect('ws/tare.db').execute('PRAGMA user_version'))"]],
    "(1,)\n"
  )
end)

test_unfinished("a workspace that cannot be written is still reported", function(box)
  -- Root may write anywhere, so it becomes another user, who needs a copy of tare within reach.
  local as_reader = ""
  if box:sh "id -u" == "0\n" then
    box:needs "setpriv"
    as_reader = "setpriv --reuid=65534 --regid=65534 --clear-groups "
  end
  box:execute { "cp", system.program(), "tare" }
  box:sh "chmod -R a+rX .; chmod -R a-w ws"
  box:sh(as_reader .. "test -w ws/tare.db", 1)

  expect_result(box:sh(as_reader .. "./tare report run=variants -r json"), box, "variants.json")
  t.same(#json.decode(box:sh(as_reader .. "./tare runs --json")), 4)
  t.holds(box:sh(as_reader .. "./tare logs run=upload"), "took 750ms")
  t.holds(box:sh(as_reader .. "./tare history"), "Job.m")
  t.holds(box:sh(as_reader .. "./tare compare run=upload run=upload"), "took")
end)

t.finish()
