--- Hosts behind a real sshd, whose logins print a banner.
local json = require "tare.json"
local system = require "tare.system"
local t = require "sandbox"

local function serve(box, entry, rest, script, code)
  box:needs "sshd"
  box:write("tare.yaml", ("hardware: {ssh: {options: [-F, ssh_config], %s}}\n%s"):format(entry, rest))
  return box:with_server(t.server "sshd", script or "tare run -r json=r.json", code)
end

local function cases(box) return json.decode(box:read "r.json").cases end

t.test("files and data go there once, outputs come back, and nothing of the run stays", function(box)
  box:write("set/a b", "1")
  box:write(
    "tools/it's",
    '#!/bin/sh\necho v=$(cat "$1/a b")$(ls "$1" | wc -l) $SSH_CONNECTION; echo x > "$TARE_OUTPUT_DIR/o"'
  )
  local recipe = [[
trials: 2
data: {set: set}
benchmarks: {A: {files: [tools/it's], methods: {m: {run: ["tools/it's", "{{data.set}}"], metrics: {v: {match: 'v=(\d+) 127'}}}}}}]]
  local script = [[tare run || chmod +x tools/*; touch set/old; tare run; stat -c %i far/tools/* far/.probe* > before
    rm set/old; tare run -r json=r.json; stat -c %i far/tools/* far/.probe* | cmp - before; ls -A far]]
  t.lacks(serve(box, "hosts: one, dir: " .. json.encode(box:path "far"), recipe, script), ".tare-")
  local case = cases(box)[1]
  t.same({ case.device, case.metrics.v.values, #case.trials[2].files }, { "one", { 11, 11 }, 1 })
end)

t.test("Lua and Python classes run there", function(box)
  box:write("l.lua", 'return { m = function(_, b) b:metric("far", os.getenv("SSH_CONNECTION") and 1 or 0) end }')
  box:write("p/__init__.py", "import os\nclass B:\n    def m(self): assert os.environ['SSH_CONNECTION']")
  serve(box, "hosts: one", "trials: 1\nbenchmarks: {L: {lua: l.lua}, P: {python: p.B}}")
  t.same({ cases(box)[1].metrics.far.values, cases(box)[2].status }, { { 1 }, "ok" })
end)

t.test("a duet runs there, and instructions are counted there", function(box)
  box:needs "valgrind"
  box:execute { "cp", t.built "work", "." }
  local recipe = [[
measure: instructions
variants: {old: {vars: {n: 1000}}, new: {vars: {n: 4000}}}
benchmarks: {A: {files: work, methods: {m: "./work {{n}} 0"}}}]]
  serve(box, "hosts: one", recipe, "tare run --duet -r json=r.json")
  t.same(t.verdicts(json.decode(box:read "r.json"), { "metric" }), { duet_time = "worse", instructions = "worse" })
end)

t.test("a lost connection is an error on that host alone, and leaves nothing running there", function(box)
  box:write(
    "work",
    [[
    [ "$1" = two ] && [ "$TARE_TRIAL" = 2 ] || exit 0
    echo $$ > "$2/pid"; kill $(cat "$2/sshd.pid"); process=$$
    until grep -q sshd /proc/$process/comm; do process=$(cut -d' ' -f4 /proc/$process/stat); done
    kill -9 $process; exec sleep 60
  ]]
  )
  local recipe =
    "trials: 2\nvars: {here: %s}\nbenchmarks: {A: {files: work, methods: {m: 'sh work {{device}} {{here}}', n: 'true'}}}"
  -- The server stops listening, so the host that is already connected must not need it again.
  local script = "tare run -r json=r.json"
  box:write(
    "work",
    'if [ $1 = one ]; then touch "$2/began"; else until [ -e "$2/began" ]; do sleep 0.05; done; fi\n' .. box:read "work"
  )
  serve(
    box,
    "hosts: [one, two, absent], dir: " .. json.encode(box:path "far"),
    recipe:format(json.encode(box.dir)),
    script,
    3
  )
  t.same(t.pluck(cases(box), "status"), { "ok", "error", "error", "ok", "error", "error" })
  t.holds(cases(box)[2].message, "two does not answer")
  t.same(#cases(box)[2].metrics.wall_time.values, 1)
  box:sh "for i in $(seq 100); do kill -0 $(cat pid) 2> /dev/null || exit 0; sleep 0.05; done; exit 1"
end)

--- A recipe whose second trial sends a signal to the sshd of its connection, and first runs `before`.
local function signalling_recipe(box, signal, before)
  box:write(
    "work",
    ([[
    [ "$TARE_TRIAL" = 2 ] || exit 0
    cd "$HOME/here"; process=$$
    until grep -q sshd /proc/$process/comm; do process=$(cut -d' ' -f4 /proc/$process/stat); done
    echo $process > session.pid; %s; kill -%s $process; exec sleep 60
  ]]):format(before, signal)
  )
  return "trials: 2\nbenchmarks: {A: {files: work, teardown: 'true', methods: {m: sh work, n: 'true'}}}"
end

t.test("a host that freezes is tried once more, and not by each command that follows", function(box)
  box:write(
    "local/ssh",
    [[
    #!/bin/sh
    [ ! -e frozen ] || { echo "$2" >> frozen; set -- -oConnectTimeout=1 "$@"; }
    exec /usr/bin/ssh -oServerAliveInterval=1 -oServerAliveCountMax=2 "$@"
  ]]
  )
  local recipe = signalling_recipe(box, "STOP", "touch frozen; kill -STOP $(cat sshd.pid)")
  local script = [[chmod +x local/ssh; trap 'kill -CONT $(cat sshd.pid session.pid)' EXIT
    PATH=$PWD/local:$PATH tare run -r json=r.json]]
  serve(box, "hosts: one", recipe, script, 3)
  t.same({ t.pluck(cases(box), "status"), box:read "frozen" }, { { "error", "error" }, "-M\n" })
  t.holds(cases(box)[1].message, "one does not answer")
end)

t.test("a connection that breaks costs its trial, and is opened again", function(box)
  serve(box, "hosts: one", signalling_recipe(box, "KILL", "true"), nil, 3)
  t.same(t.pluck(cases(box), "status"), { "error", "ok" })
end)

t.test("the arm64 probe runs trials and ends them, and `devices` says who answers", function(box)
  t.needs("qemu-aarch64 and the arm64 probe", system.embedded "probe/aarch64" and "command -v qemu-aarch64" or "false")
  assert(require("tare.fs").write(box:path "arm", system.embedded "probe/aarch64"))
  box:write("probe", ("#!/bin/sh\nexec qemu-aarch64 %s"):format(require("tare.process").quote { box:path "arm" }))
  local recipe = "trials: 1\nbenchmarks: {A: {methods: {m: 'true', slow: {run: sleep 60, timeout: 0.2s}}}}"
  local listed =
    serve(box, "hosts: [one], probe: probe", recipe, "chmod +x arm; tare run -r json=r.json || tare devices")
  t.same(t.pluck(cases(box), "status"), { "ok", "timeout" })
  t.holds(listed:gsub(" +", " "), "ssh one ready Linux")
end)

t.finish()
