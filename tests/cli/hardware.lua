--- The local machine, and kinds of hardware written by users.
local t = require "sandbox"

-- Devices whose files lie in folders of their own, behind a transport that prints a banner.
local BOARDS = [[
  local fs, process = require "tare.fs", require "tare.process"
  local function copy(_, from, to)
    local script = 'if [ -d "$0" ]; then mkdir -p "$1"; cp -R "$0/." "$1"; elif [ -e "$0" ]; then mkdir -p "${1%/*}"; cp "$0" "$1"; fi'
    assert(process.run({ "sh", "-c", script, from, to }).ok)
  end
  return {
    find = function(options) return { { name = "one" }, { name = "two", is_broken = options.broken } } end,
    prepare = function(device, ctx)
      assert(not device.is_broken, "no power")
      device.directory, device.env, device.facts = fs.join(ctx.directory, device.name), { BOARD = device.name }, { chip = "z80" }
      fs.mkdir(device.directory)
    end,
    probe = function() return { "sh", "-c", 'echo Welcome; exec "$0"', process.probe() } end,
    push = copy,
    pull = copy,
    after_trial = function(_, trial) return { warnings = { "hot" }, metrics = { { name = "heat", value = 40 + trial.number } } } end,
    restore = function(device, ctx) fs.append(fs.join(ctx.directory, "restored"), ".") end,
  }
]]

t.test("trials are pinned to `cpus`, and hooks are not", function(box)
  local cpu = box:sh("grep Cpus_allowed_list /proc/self/status"):match("%d+")
  local recipe =
    "trials: 1\nhardware: {local: {cpus: %s}}\nbenchmarks: {A: {before: nproc > all, methods: {m: nproc > own}}}"
  box:run(recipe:format(cpu))
  t.same({ box:read "own", box:read "all" }, { "1\n", box:sh "nproc" })
  t.holds(box:run(recipe:format('"' .. cpu .. ',1000"'), { code = 3 }).cases[1].message, "CPUs")
  t.holds(box:refusal(recipe:format("3-1")), "tare.yaml:2:20")
end)

t.test("remote devices run side by side, with files pushed and results pulled", function(box)
  box:write("hardware/boards.lua", BOARDS)
  box:write("in/data", "v=7\n")
  local result = box:run([[
    trials: 2
    timeout: 30
    hardware: {boards: {}}
    benchmarks:
      A:
        files: [in/data]
        metrics: {v: {match: 'v=(\d)'}, w: {file: w, match: '(\d)'}}
        after: {run: "cat {{output_dir}}/name >> names", host: true}
        methods:
          m: |
            touch here; until [ -e ../one/here ] && [ -e ../two/here ]; do sleep 0.01; done
            cat in/data; echo {{trial}} > w; echo $BOARD > {{output_dir}}/name
            echo '{"name": "x", "value": 1}' >> "$TARE_METRICS"
  ]])
  t.same(
    { result:all "device", box:sh "sort names", box:read "restored" },
    { { "one", "two" }, "one\none\ntwo\ntwo\n", ".." }
  )
  local metrics = result.cases[2].metrics
  t.same(
    { metrics.v.values, metrics.w.values, metrics.x.values, metrics.heat.values },
    { { 7, 7 }, { 1, 2 }, { 1, 1 }, { 41, 42 } }
  )
  t.same({ box:read(result.cases[2].trials[2].files[1]), result.run.devices.two.chip }, { "two\n", "z80" })
  t.holds(result.cases[1].warnings, "hot")
end)

t.test("spread shares the cases out, and a broken device costs only its own", function(box)
  box:write("boards.lua", BOARDS)
  local result = box:run(
    [[
    trials: 1
    hardware: {local: {}, rack: {kind: boards, spread: true, broken: true}}
    benchmarks: {A: {matrix: {n: [1, 2, 3]}, methods: {m: "true"}}}
  ]],
    { "--hardware", "rack", code = 3 }
  )
  t.same({ result:all "device", result:all "status" }, { { "one", "two", "one" }, { "ok", "error", "ok" } })
  t.holds(result.cases[2].message, "no power")
end)

t.test("a kind without a probe runs commands itself, and the result says so", function(box)
  box:write(
    "bare.lua",
    [[
    return {
      find = function() return { {} } end,
      run = function(_, command)
        local done = require("tare.process").run(command.arguments)
        require("tare.fs").append(command.log, done.stdout)
        return { exit_code = done.exit_code }
      end,
    }
  ]]
  )
  local samples = box:run(
    [[benchmarks: {A: {methods: {m: {run: echo 4, trials: 1, metrics: {v: {match: '(\d)'}}}}}}]],
    { "--hardware", "bare" }
  ).cases[1].trials[1].samples
  t.same({ samples.v.value, samples.peak_memory }, { 4, nil })
  t.holds(samples.wall_time.basis, "transport")
end)

t.finish()
