--- iPhones: stand-ins for a Mac's tools, behind a real sshd.
local json = require "tare.json"
local t = require "sandbox"

t.test(
  "old and new phones get the app, its files and its arguments, and give back its log and its output",
  function(box)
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
        methods: {m: {run: app --size 5, metrics: {v: {match: 'v=(\d) \{"size":"5"'}}}}
  ]]
    )
    local script =
      'mkdir bin; for name in xcrun ios-deploy osascript; do ln -s "$TARE_SOURCE/tests/support/mac" bin/$name; done; '
    box:with_server(t.server "sshd", script .. "python3 -m zipfile -c bench.ipa Payload; tare run -r json=r.json")
    local result = json.decode(box:read "r.json")
    for _, case in ipairs(result.cases) do
      t.same({ case.metrics.v.values, box:read(case.trials[2].files[1]) }, { { 1, 2 }, "made\n" })
      t.holds(case.trials[1].samples.wall_time.basis, "the host's clock")
    end
    t.same({ t.pluck(result.cases, "device"), result.run.devices.OLD.os }, { { "NEW", "OLD" }, "iOS 16.1" })
    t.holds(box:read "calls", "--device NEW org.example.app --size 5", "--noinstall --unbuffered --args --size 5")
  end
)

t.finish()
