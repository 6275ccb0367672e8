--- TPUs, through a stand-in for gcloud.
local json = require "tare.json"
local t = require "sandbox"

local WAIT = "tare run & until [ -e %s ]; do sleep 0.05; done; kill -%s $!; wait $!"

local function prepare(box, method, entry)
  box.env.FAKE_TPU, box.env.PATH = box.dir, t.source .. "/tests/support:" .. box.env.PATH
  local hardware = "{tpu: {name: t, project: p, zone: z, accelerator: v4-8, runtime: r, %s}}"
  box:write(
    "tare.yaml",
    ("trials: 2\ntimeout: 5s\nhardware: %s\nbenchmarks: {A: {methods: {m: %s}}}"):format(
      hardware:format(entry or "run_on: host"),
      method
    )
  )
end

t.test("it runs on the VM, records the version, and deletes it", function(box)
  box:needs "sshd"
  prepare(box, [['test -n "$SSH_CONNECTION" -a $TPU_NAME = t']], "spot: true")
  box:with_server(t.server "sshd", "tare run --trials 1 -r json=r.json")
  t.same({ json.decode(box:read "r.json").run.devices.t.runtime, box:has "node" }, { "r7", false })
  t.holds(box:read "calls", "create t --zone=z --quiet --project=p --version=r", "--accelerator-type=v4-8 --spot")
end)

--- Worker 1 is an sshd of its own, for which the folder `far` is `far1`. On each, the file `id` holds its number.
local function run_on_slice(box, class, code)
  box:needs "sshd"
  t.needs("root", "unshare -m true")
  prepare(box, "'true'", "dir: here/far")
  box:write(
    "tare.yaml",
    box:read("tare.yaml"):gsub("benchmarks: .*", ""):gsub("5s", "60s") .. "benchmarks:\n  A: " .. class
  )
  box:write("slice", "")
  box:write("far/id", "0")
  box:write("far1/id", "1")
  box:write(
    "worker1",
    [[
    #!/bin/sh
    keys=$(sed -n 's|^IdentityFile \(.*\)/id|\1|p' ssh_config)
    exec unshare -m sh -c 'mount --bind far1 far && exec /usr/sbin/sshd -i -f "$0/config"' "$keys"
  ]]
  )
  box:with_server(t.server "sshd", "chmod +x worker1; tare run -r json=r.json", code)
  return json.decode(box:read "r.json")
end

t.test("a slice runs each command on all its workers at once, over one connection each", function(box)
  -- Each worker waits for the other, and worker 1 then needs more time and memory.
  box:write(
    "work",
    [[
    id=$(cat id); echo v=$id; touch ~/here/$id-$TARE_TRIAL; cat hooked served || exit
    until [ -e ~/here/$((1 - id))-$TARE_TRIAL ]; do sleep 0.01; done
    [ $id = 0 ] || { sleep 0.2; dd if=/dev/zero of=/dev/null bs=50M count=1; }
  ]]
  )
  local class = [[{files: work, setup: touch hooked, service: {run: 'touch served; sleep 60', ready: test -e served},
    methods: {m: {run: sh work, metrics: {v: {match: 'v=(\d)'}}}}}]]
  local result = run_on_slice(box, class)
  local metrics = result.cases[1].metrics
  t.same({ metrics.v.values, result.run.devices.t.workers, box:has "node" }, { { 0, 0 }, 2, false })
  assert(metrics.wall_time.min >= 0.2 and metrics.peak_memory.min >= 50 << 20, "worker 1 is not counted")
  t.same(result.cases[1].trials[1].samples.wall_time.basis, "the slowest of 2 workers")
  t.same(box:sh "grep -c ' ssh ' calls", "2\n")
end)

t.test("a failure on one worker ends the others and fails the trial, unless its exit code is ignored", function(box)
  local class = [[{trials: 1, methods: {
    fails: 'grep -q 0 id && exec sleep 600; echo no chips; exit 7',
    ignored: {run: 'grep -q 0 id || exit 7; sleep 0.2; touch finished', ignore_exit_code: true}}}]]
  local cases = run_on_slice(box, class, 1).cases
  t.same(
    { t.pluck(cases, "status"), cases[1].trials[1].exit_code, box:has "far/finished" },
    { { "failed", "ok" }, 7, true }
  )
  t.holds(box:sh "cat ws/runs/*/*/*.log", "worker 1 failed first, and printed:\nno chips")
end)

t.test("a pause or a daemon on any worker is warned of", function(box)
  box:write("work", "grep -q 0 id && exit; sleep 60 & (sleep 0.3; kill -CONT $$) & kill -STOP $$")
  local case = run_on_slice(box, "{trials: 1, files: work, methods: {m: sh work}}").cases[1]
  t.holds(table.concat(case.warnings, "\n"), "stopped or frozen", 'the process "sleep" running')
end)

t.test("a connection that breaks in a trial is an error, and gcloud starts nothing again", function(box)
  box:write(
    "work",
    [[
    echo ran >> runs; process=$$
    until grep -q sshd /proc/$process/comm; do process=$(cut -d' ' -f4 /proc/$process/stat); done
    grep -q 0 id || kill -9 $process; exec sleep 600
  ]]
  )
  local cases = run_on_slice(box, "{trials: 1, files: work, methods: {m: sh work, n: 'true'}}", 3).cases
  t.same({ t.pluck(cases, "status"), box:read "far1/runs", box:has "node" }, { { "error", "ok" }, "ran\n", false })
  t.holds(cases[1].message, "worker 1: the probe was lost")
  t.lacks(box:read "calls", "--command")
end)

t.test("a queued TPU is waited for, and its request is deleted in whichever state it is", function(box)
  prepare(box, "'test -e node'", "run_on: host, queued: true")
  box:write("states", "WAITING_FOR_RESOURCES\nPROVISIONING\nACTIVE\n")
  box:tare { "run" }
  t.holds(box:read "calls", "queued-resources create t --zone=z --quiet --project=p --node-id=t --runtime-version=r")
  t.same({ box:has "request", box:has "node" }, { false, false })
  box:write("states", "FAILED\n")
  t.holds(box:tare({ code = 3, "run" }).stderr, "has failed: no quota")
  t.same(box:has "request", false)
  prepare(box, "'true'", "run_on: host, queued: true, max_wait: 0s")
  box:write("states", "PROVISIONING\nPROVISIONING\nPROVISIONING\nACTIVE\n")
  t.holds(box:tare({ code = 3, "run" }).stderr, "is PROVISIONING, and `max_wait` has passed")
  t.same({ box:has "request", box:has "node" }, { false, false })
end)

t.test("gc deletes a killed run's queued request, and nobody else's", function(box)
  prepare(box, "'true'", "run_on: host, queued: true")
  box:write("states", "WAITING_FOR_RESOURCES\n")
  box:sh(WAIT:format("state", "KILL"), 137)
  t.holds(box:tare({ code = 3, "run" }).stderr, "exists already")
  box:sh "test -e request && tare gc && test ! -e request"
end)

t.test("no wait is spent on a state that leads nowhere", function(box)
  prepare(box, "'true'", "run_on: host, existing: true")
  local endings = { STOPPING = "is stopping", HIDING = "being hidden", HIDDEN = "is hidden", UNKNOWN = "failed repair" }
  for state, words in pairs(endings) do
    box:write("node", json.encode { state = state })
    t.holds(box:tare({ code = 3, "run" }).stderr, words)
  end
  t.same(box:sh "grep -c describe calls", "4\n")
end)

t.test("it is deleted after a failure, a time-out and an interrupt, even while it is being made", function(box)
  prepare(box, "{run: 'touch began; sleep 60', timeout: 0.1s}")
  box:tare { code = 1, "run" }
  t.same(box:has "node", false)
  prepare(box, "'touch again; sleep 60'")
  box:sh(WAIT:format("again", "TERM"), 143)
  t.same(box:has "node", false)
  box:sh("touch slow; " .. WAIT:format("node", "TERM"), 143)
  t.same(box:has "node", false)
end)

t.test("after kill -9, or a refused deletion, gc deletes it, unless the name is now another's", function(box)
  prepare(box, "'touch began; sleep 60'")
  box:sh(WAIT:format("began", "KILL"), 137)
  t.holds(box:tare({ "runs" }).stderr, "left the TPU t behind")
  box:write("refuse-delete", "ERROR: UNAVAILABLE")
  t.holds(box:tare({ code = 3, "gc" }).stderr, "may still be up")
  box:sh "rm refuse-delete began; tare gc --dry-run; test -e node; tare gc; test ! -e node"
  box:sh(WAIT:format("began", "KILL"), 137)
  box:write("node", '{"state": "READY"}')
  box:tare { "gc" }
  t.same({ box:has "node", box:tare({ "runs" }).stderr }, { true, "" })
end)

t.test("a request that has not shown yet is not forgotten", function(box)
  prepare(box, "'true'")
  box:sh("touch slow; " .. WAIT:format("node", "KILL"), 137)
  box:sh "mv node late; tare gc; test $? = 3 && mv late node && tare gc && test ! -e node"
end)

t.test("one that tare did not create is never deleted", function(box)
  prepare(box, "'true'")
  box:write("node", '{"state": "READY"}')
  t.holds(box:tare({ code = 3, "run" }).stderr, "exists already")
  prepare(box, "'true'", "run_on: host, existing: true")
  box:tare { "run" }
  t.lacks(box:read "calls", "delete")
end)

t.test("pre-emption and a lack of capacity are named", function(box)
  prepare(box, "'sed -i s/READY/PREEMPTED/ node; exit 1'")
  local case = box:result({ code = 3, "run" }).cases[1]
  t.same({ case.status, #case.trials, box:has "node" }, { "error", 1, false })
  t.holds(case.message, "was pre-empted")
  box:write("refuse-create", 'ERROR: {"code": 8, "message": "There is no more capacity in the zone"}')
  t.holds(box:tare({ code = 3, "run" }).stderr, "for lack of capacity")
end)

t.test("another build of the runtime is asked of each worker", function(box)
  prepare(box, "'true'", "run_on: host, version_id: nightly, version_port: PORT")
  local server = [[python3 -c 'import http.server as h
class H(h.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers(); self.wfile.write(b"{\"currentVersion\": \"n1\"}")
    do_POST = do_GET
server = h.HTTPServer(("127.0.0.1", 0), H); open("port", "w").write(str(server.server_port)); server.serve_forever()']]
  box:with_server(server, "sed -i s/PORT/$PORT/ tare.yaml; tare run -r json=r.json")
  t.same(json.decode(box:read "r.json").run.devices.t.build, "n1")
  t.holds(box:read "server.log", "POST /requestversion/nightly?restartType=always")
end)

t.finish()
