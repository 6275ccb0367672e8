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
