--- iPhones: stand-ins for a Mac's tools, behind a real sshd.
local json = require "tare.json"
local t = require "sandbox"

local function serve(box, script, code)
  box:needs "sshd"
  box:write("Payload/Bench.app/Info.plist", "")
  box:write(
    "tare.yaml",
    [[
    trials: 2
    hardware: {ios: {via: one, options: [-F, ssh_config], app: bench.ipa}}
    benchmarks:
      A:
        before: {run: 'mkdir -p {{device}}-own; echo {{trial}} > {{device}}-own/input', host: true}
        send: "{{device}}-own/input"
        fetch: output
        methods:
          m: {run: [app, --size, '5', --text, "it's a\\n \"b\""], metrics: {v: {match: 'v=(\d) \{"size":"5"'}}}
  ]]
  )
  local start =
    [[mkdir bin; for name in xcrun ios-deploy osascript; do ln -s "$TARE_SOURCE/tests/support/mac" bin/$name; done
    python3 -m zipfile -c bench.ipa Payload; ]]
  box:with_server(t.server "sshd", start .. script, code)
  return json.decode(box:read "r.json")
end

t.test("old and new phones get the app, its files and its arguments, and give back its log and output", function(box)
  local result = serve(box, "tare run -r json=r.json")
  for _, case in ipairs(result.cases) do
    t.same({ case.metrics.v.values, box:read(case.trials[2].files[1]) }, { { 1, 2 }, "made\n" })
    t.holds(case.trials[1].samples.wall_time.basis, "the host's clock")
  end
  t.same({ t.pluck(result.cases, "device"), result.run.devices.OLD.os }, { { "NEW", "OLD" }, "iOS 16.1" })
  t.holds(box:read "calls", "--device NEW org.example.app --size 5")
  t.same(box:read "arguments", '--size|5|--text|it\'s a\\n "b"\n')
end)

for _, direction in ipairs { "upload", "download" } do
  t.test(("a phone's %s that stops early is an error"):format(direction), function(box)
    local cases = serve(box, ("touch cut-%s; tare run --trials 1 -r json=r.json"):format(direction), 3).cases
    t.same(t.pluck(cases, "status"), { "error", "error" })
    t.holds(cases[1].message, "did not arrive whole")
    t.holds(cases[2].message, "did not arrive whole")
  end)
end

t.finish()
