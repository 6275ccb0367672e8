--- The FAI-PEP drop-in, on this machine.
local json = require "tare.json"
local process = require "tare.process"
local t = require "sandbox"

local SAY = [[#!/bin/sh
echo "$*" >> calls
for value in ${VALUES:-10}; do echo "I $MARK{\"type\": \"NET\", \"metric\": \"latency\", \"unit\": \"us\", \"value\": \"$value\"}"; done
]]
local SKIPS = [[echo '{"skip": "no accelerator"}' >> "$TARE_METRICS"]]

local function words(box, framework, test, model, info)
  box:write("say", SAY)
  box:sh "chmod +x say"
  box.env.MARK = framework == "caffe2" and "Caffe2Observer " or "PyTorchObserver "
  test.metric, test.identifier, model = test.metric or "delay", test.identifier or "id-{ID}", model or {}
  model.name, model.format = "my net", framework
  box:write("spec.json", json.encode { model = model, tests = { test } })
  info = info or {}
  info.treatment = { programs = { program = { location = "./say" } }, commit = "new", commit_time = 86400 * 40 }
  return "tare compat pep -b spec.json -p host --model_cache cache --cooldown 0 --simple_local_reporter out "
    .. process.quote { "--framework", framework, "--info", json.encode(info) }
    .. " "
end

local function data(box) return assert(json.decode(box:read "out/id-0/data.txt")) end

t.test("placeholders, flags and the environment reach the command, which no shell sees", function(box)
  local test = {
    commands = { "{program} {size} '{WORD} {{unknown}}' {INDEX} $HOME" },
    size = "{half}*2",
    env = { VALUES = "1 2" },
  }
  test.statistics = { "p99.5", "stdev" }
  box:sh(
    words(box, "generic", test, { half = 4, ["repeat"] = 2 })
      .. [[--string_map '{"WORD": "w"}' --backend b --env VALUES=9 X=1 --odd flag]]
  )
  t.same(box:read "calls", "4*2 w {{unknown}} 0 $HOME --backend b\n4*2 w {{unknown}} 1 $HOME --backend b\n")
  t.same(data(box)["NET latency"].values, { 1, 2, 1, 2 })
  local summary = data(box)["NET latency"].summary
  t.same({ summary.p50, summary["p99.5"], summary.mean }, { 1.5, 2 })
  t.near(summary.stdev, 0.5)
  t.holds(box.last.stderr, "no flag --odd", "======= success =======")
end)

t.test("braces and control bytes in a spec or a token reach the command as they are", function(box)
  local test = { commands = { "{program} '\1device\2 \003065' {WORD} {{INDEX}}" } }
  local info = { control = { string_map = { WORD = "{{trial}}" } } }
  box:sh(words(box, "generic", test, {}, info))
  t.holds(box:read "calls", "\1device\2 \003065 {{trial}} {0}\n", "\1device\2 \003065  {0}\n")
end)

t.test("caffe2's old form is run until there are enough values, and the last stand", function(box)
  local test =
    { iter = 4, warmup = 1, env = { VALUES = "1 2 3" }, inputs = { x = { shapes = { { 1, 3 } }, type = "float" } } }
  box:write("m.pb", "model")
  local files = { predict = { filename = "p.pb", location = "m.pb", md5 = box:sh("md5sum m.pb"):sub(1, 32) } }
  box:sh(words(box, "caffe2", test, { files = files }))
  t.holds(box:read "calls", "m.pb --warmup 1 --iter 4 --input_dims 1,3 --input x --input_type float\n")
  t.same({ data(box)["NET latency"].values, box:read "cache/caffe2/my-net/p.pb" }, { { 3, 1, 2, 3 }, "model" })
  box:sh("rm m.pb; " .. words(box, "caffe2", test, { files = files }))
  files.predict.md5, files.predict.location = ("0"):rep(32), "say"
  local command = words(box, "caffe2", test, { files = files })
  local before = box:read "spec.json"
  box:sh(command, 2)
  t.holds(box.last.stderr, "md5", "harness error")
  t.same(box:read "spec.json", before)
end)

t.test("a control is a variant, with mirrored differences, and a verdict marks a regression", function(box)
  box:write("old", '#!/bin/sh\nVALUES="1 3" exec ./say $AIBENCH_TREATMENT_GROUP')
  local info = { control = { programs = { program = { location = "./old" } }, commit = "old", commit_time = 1 } }
  local command = words(box, "pytorch", { arguments = "", env = { VALUES = "10 20" } }, { ["repeat"] = 12 }, info)
  local printed = box:sh(
    "chmod +x old; " .. command .. "--local_reporter d --platform_sig here --screen_reporter --simple_screen_reporter"
  )
  local entry = data(box)["NET latency"]
  t.same(
    { entry.diff_summary.p0, entry.diff_summary.p100, entry.control_summary.mean, entry.regressed },
    { 7, 19, 2, 1 }
  )
  t.holds(printed, "NET: my net\tMETRIC: delay\tID: id-0\n", "NET latency: value median 15.00000  MAD: 5.00000")
  local folder = "d/here/pytorch/my-net/delay/id-0/1970/2/10/new/0/"
  t.same(
    { json.decode(box:read(folder .. "NET-latency.txt")), json.decode(box:read(folder .. "meta.txt")).control_commit },
    { entry, "old" }
  )
  t.holds(box:read "calls", "0\n")
end)

t.test("what a model's hooks print is read, and they run once", function(box)
  local model = {
    ["repeat"] = 3,
    preprocess = { commands = { "touch '{HOSTDIR}/made'" } },
    postprocess = { commands = { "{program} '{HOSTDIR}/made'" } },
  }
  box:sh(words(box, "generic", { commands = { "test -e '{HOSTDIR}/made'" } }, model))
  t.same(data(box)["NET latency"].values, { 10 })
end)

t.test("glow's lines are read", function(box)
  box:write(
    "lines",
    table.concat({
      "BenchResult,GemmBench,2,3,4,5,6,7,8,9,10,11,0.5,80",
      "individual inference latency [glow]: 7 us",
      "on latency per request [other]:",
      "latency(ms): p90: 1.5",
      "check: b vs a(all)",
      "abs error p50: 0.25",
      "Avg inference duration (ms): 3",
    }, "\n")
  )
  box:sh(words(box, "glow", { commands = { "cat lines" } }))
  local found = {}
  for key, entry in pairs(data(box)) do
    found[key] = entry.values and entry.values[1]
  end
  t.same(found, {
    ["NET GemmBench:runtime"] = 0.5,
    ["SECONDARY GemmBench:throughput"] = 80,
    ["NET glow net_runner inference"] = 7,
    ["SECONDARY other net_runner card request p90"] = 1.5,
    ["NET a vs b abs error p50"] = 0.25,
    ["Avg inference duration"] = 3,
  })
end)

t.test("the remote reporter's token is sent, and stored nowhere", function(box)
  local server = [[python3 -c 'import http.server as h
class H(h.BaseHTTPRequestHandler):
    def do_POST(self):
        open("posted", "wb").write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200); self.end_headers(); self.wfile.write(b"{\"count\": 2}")
server = h.HTTPServer(("127.0.0.1", 0), H); open("port", "w").write(str(server.server_port)); server.serve_forever()']]
  box:with_server(
    server,
    words(box, "generic", { arguments = "" })
      .. '--remote_reporter "http://127.0.0.1:$PORT/x|cat" --remote_access_token a-long-token --local_reporter d'
  )
  local body = json.decode(box:read "posted")
  local log = json.decode(body.logs)[1]
  t.same({ body.access_token, log.category, json.decode(log.message).int.p50 }, { "a-long-token", "cat", 10 })
  t.lacks(body.logs .. box:sh "cat ws/tare.db*; find d -type f -exec cat {} +", "a-long-token")
end)

t.test("every way of failing has its status, and a bad spec is told by its file and key", function(box)
  box:sh(words(box, "generic", { commands = { "false" } }), 1)
  box:sh(words(box, "generic", { commands = { "true" } }), 1)
  t.holds(box.last.stderr, "reported no metric")
  box:write("skips", SKIPS)
  box:sh(words(box, "generic", { commands = { "sh skips" } }), 1)
  t.holds(box.last.stderr, "every benchmark was skipped")
  box:sh(words(box, "generic", { commands = { "sleep 60" }, timeout = 0.1 }), 124)
  box:sh(
    words(box, "generic", { commands = { "sh -c 'touch began; sleep 60'" } })
      .. "& until [ -e began ]; do sleep 0.05; done; kill $!; wait $!",
    130
  )
  for message, test in pairs {
    ["spec.json: tests[0].commands must be"] = { commands = "x" },
    ["tests[0].preprocess.commands must be"] = { commands = { "a" }, preprocess = { commands = "x" } },
    ["holds itself"] = { commands = { "{a}" }, a = "{a}" },
    ["open quote"] = { commands = { "a '" } },
    ["statistics has the unknown"] = { commands = { "a" }, statistics = { "mode" } },
  } do
    box:sh(words(box, "generic", test), 2)
    t.holds(box.last.stderr, message)
  end
end)

t.finish()
