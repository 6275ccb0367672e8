--- Phones: the real adb, against real adbd processes.
local json = require "tare.json"
local t = require "sandbox"

local CPU = "A/sys/devices/system/cpu/cpu0/cpufreq/"

--- In the recipe, @A and @B stand for the serials.
local function serve(box, entry, rest, script, code)
  t.needs(
    "root, adb, mksh, toybox and scripts/adbd",
    ("unshare -mpf true && command -v adb mksh toybox && test -d '%s/build/tools/adbd'"):format(t.source)
  )
  box:write("tare.yaml", ("hardware: {android: {names: {'@A': A, '@B': B}, %s}}\n%s"):format(entry, rest))
  box:sh "rm -f chosen-port"
  local start =
    'export ANDROID_ADB_SERVER_PORT=$PORT; sed -i "s/@A/$(cat A.serial)/g; s/@B/$(cat B.serial)/g" tare.yaml; '
  return box:with_server(t.server "phones", start .. (script or "tare run -r json=r.json"), code)
end

local function result(box) return json.decode(box:read "r.json") end

t.test("two phones run side by side; files are pushed once, and only tare's own are cleaned", function(box)
  box:write("A/data/local/tmp/theirs", "keep")
  box:write("program", '#!/bin/sh\necho v=$(cat "$1") $LD_LIBRARY_PATH; echo logged > /log')
  box:write("model", "7")
  local recipe = [[
trials: 2
data: {model: model}
benchmarks: {A: {files: program, methods: {m: {run: "./program {{data.model}}", metrics: {v: {match: 'v=(\d) /data/local/tmp/tare'}}}}}}]]
  local script = "chmod +x program; tare run; stat -c %i A/data/local/tmp/tare/program > before; tare run -r json=r.json; "
    .. "stat -c %i A/data/local/tmp/tare/program | cmp - before; tare devices; ls -A A/data/local/tmp/*"
  local printed = serve(box, "cpus: 0, reboot: true", recipe, script)
  t.holds(printed, "Test Phone, Android 14, Z1", "theirs")
  t.lacks(printed, ".tare-")
  t.same(box:read "A/log-sizes", ("-G 128M\n-b main -G 256K\n-b crash -G 1M\n"):rep(2))
  local found = result(box)
  t.same({ found.cases[1].metrics.v.values, found.cases[2].metrics.v.values }, { { 7, 7 }, { 7, 7 } })
  t.same(
    { found.run.devices.B.chip, box:read "B/boots", box:read(found.cases[1].trials[1].files[1]) },
    { "Z1", "again\nagain\n", "logged\n" }
  )
end)

t.test("a phone that is pulled out in a trial is an error, and the other goes on", function(box)
  local recipe =
    "trials: 3\nbenchmarks: {A: {methods: {m: '[ {{device}}{{trial}} != B2 ] || { touch /began; sleep 60; }'}}}"
  local script =
    "(until [ -e B/began ]; do sleep 0.05; done; kill -9 $(cat B.pid)) & tare run -r json=r.json || tare run"
  serve(box, "devices: ['@A', '@B']", recipe, script, 3)
  t.same(
    { t.pluck(result(box).cases, "status"), t.pluck(result(box).cases[2].trials, "status") },
    { { "ok", "error" }, { "ok", "error" } }
  )
  t.holds(box.last.stderr, "does not answer", "it is offline")
end)

t.test("a phone that adb lists twice is one device, under either serial", function(box)
  box:write("set/a", "1")
  local recipe = "trials: 1\nbenchmarks: {A: {files: set, methods: {m: 'cat set/a >> /runs'}}}"
  local script = [[second=localhost:$(cut -d: -f2 A.serial); adb connect $second; adb -s $second wait-for-device
    tare run -r json=r.json; sed -i "s/dir:/exclude: '$second', dir:/" tare.yaml; tare run]]
  serve(box, "dir: /data/local/tmp", recipe, script)
  t.same({ t.pluck(result(box).cases, "status"), box:read "A/runs", box:read "B/runs" }, { { "ok", "ok" }, "1", "11" })
end)

t.test("a phone that never cools is waited for only so long", function(box)
  box:write("B/old-android", "")
  box:write("B/battery", "\n  level: 80\n  temperature: 450\n")
  serve(box, "exclude: '@A', max_temperature: 38, max_wait: 0.3s", "trials: 1\nbenchmarks: {A: {methods: {m: 'true'}}}")
  t.same(#result(box).cases, 1)
  t.holds(result(box).cases[1].warnings, "below 38 °C", "cached temperature")
end)

t.test("a fixed frequency is let go again, by gc if tare was killed", function(box)
  local recipe =
    "trials: 1\nbenchmarks: {A: {methods: {m: 'cat /sys/*/*/*/*/*/scaling_m*; touch /began; sleep ${PAUSE:-0}'}}}"
  local script = ("tare run; tare logs; cat %sscaling_m*; printf '\\nenv: {PAUSE: 60}' >> tare.yaml; rm A/began; "):format(
    CPU
  ) .. ("tare run > /dev/null & until [ -e A/began ]; do sleep 0.05; done; kill -9 $!; wait $! || cat %sscaling_gov*; tare gc"):format(
    CPU
  )
  t.holds(serve(box, "devices: '@A', frequency: mid", recipe, script), "600\n600\n", "900\n300\nuserspace\n")
  t.same({ box:read(CPU .. "scaling_governor"), box:read(CPU .. "scaling_max_freq") }, { "schedutil\n", "900\n" })
end)

t.test("an app gets its arguments as JSON, and its log is the trial's", function(box)
  local recipe = [[
trials: 1
benchmarks: {A: {before: touch /hooked, methods: {m: {run: app --size 5 --fast, metrics: {v: {match: '"fast":"true","size":"(\d)"'}}}}}}]]
  serve(box, "devices: '@A', app: {package: org.example, activity: .Main}", recipe)
  t.same({ result(box).cases[1].metrics.v.values, box:has "A/hooked" }, { { 5 }, true })
end)

t.test("power comes from the battery's counter, or from a Monsoon's trace", function(box)
  local recipe =
    "trials: 1\nvars: {iterations: 10}\nbenchmarks: {A: {methods: {m: 'sed -i s/3000000/2998000/ /battery'}}}"
  serve(box, "devices: '@A', power: battery", recipe)
  t.same(
    { result(box).cases[1].metrics.battery_used.values, result(box).cases[1].metrics.battery_energy.values },
    { { 2 }, { 28.8 } }
  )
  box:write(
    "Monsoon.py",
    [[
    import itertools, time
    from unittest.mock import MagicMock
    HVPM, Operations, sampleEngine = MagicMock(), MagicMock(), MagicMock()
    channels, ticks = sampleEngine.channels, itertools.count()
    def collect(_):
        moments = list(itertools.islice(ticks, 500 if channels.is_first else 0))
        channels.is_first = time.sleep(0.01)
        return {channels.timeStamp: [tick / 100 for tick in moments], channels.MainVoltage: [4] * 500,
                channels.MainCurrent: [300 if 100 <= tick < 300 else 50 for tick in moments]}
    sampleEngine.SampleEngine().periodicCollectSamples = collect
  ]]
  )
  box.env.PYTHONPATH = box.dir
  serve(box, "devices: '@A', power: {monsoon: {voltage: 4}, window: 0.4}", recipe)
  local metrics = result(box).cases[1].metrics
  t.same({ metrics.power.values, metrics.baseline_power.values }, { { 1000 }, { 200 } })
  t.near(metrics.latency.values[1], 200)
end)

t.test("a charge in mAh is known, and one that is cached or has not moved is never a use of 0", function(box)
  box:write("A/battery", "\n  level: 80\n  Charge counter: 3000\n")
  box:write("B/old-android", "")
  local recipe = "trials: 1\nbenchmarks: {A: {methods: {draws: 'sed -i s/3000/2998/ /battery', rests: 'true'}}}"
  serve(box, "power: battery", recipe)
  local used, warnings = {}, {}
  for _, case in ipairs(result(box).cases) do
    used[case.device .. " " .. case.method] = (case.metrics.battery_used or {}).values
    warnings[case.device .. " " .. case.method] = case.warnings
  end
  t.same(used, { ["A draws"] = { 2 } })
  t.holds(warnings["A draws"], "less than a minute")
  t.holds(warnings["A rests"], "too short for the phone's charge counter")
  t.holds(warnings["B draws"], "are left out")
end)

t.test("an adb that sends CRLF is named as the cause", function(box)
  box:write(
    "bin/adb",
    [[
    #!/bin/sh
    case $1 in devices) printf 'List of devices attached\r\nX\tdevice\r\n' ;; -s) sh -c "$5" | sed 's/$/\r/' ;; esac
  ]]
  )
  box:write("tare.yaml", "hardware: {android: {dir: phone}}\nbenchmarks: {A: {methods: {m: 'true'}}}")
  box:sh("chmod +x bin/adb; PATH=$PWD/bin:$PATH tare run", 3)
  t.holds(box.last.stderr, "turns line ends into CRLF")
end)

t.test("a FAI-PEP spec runs on both phones, with inputs sent, outputs fetched and logcat read", function(box)
  box:write(
    "program",
    [[#!/bin/sh
    cat "$1" "$2" > "$3/out.txt"; echo "PyTorchObserver {\"type\": \"NET\", \"metric\": \"latency\", \"unit\": \"us\", \"value\": 5}" > /log]]
  )
  box:write("model", "1")
  box:write(
    "score",
    [[#!/bin/sh
    echo "PyTorchObserver {\"type\": \"NET\", \"metric\": \"top 1\", \"unit\": \"%\", \"value\": $(cat "$1")}"]]
  )
  local test = {
    metric = "accuracy",
    identifier = "x",
    platform_args = { taskset = "1" },
    commands = { "{program} {files.m} {input_files.i} {TGTDIR}" },
  }
  test.input_files, test.output_files =
    { i = { location = "{HOSTDIR}/in.txt" } }, { o = { filename = "out.txt", location = "{TGTDIR}/out.txt" } }
  test.preprocess = { commands = { [[sh -c 'printf {INDEX} > "$0"' "{input_files.i}"]] } }
  test.postprocess = { commands = { "./score '{output_files.o}'" } }
  box:write(
    "s.json",
    json.encode {
      model = { name = "n", format = "pytorch", ["repeat"] = 2, files = { m = { location = "model" } } },
      tests = { test },
    }
  )
  serve(
    box,
    "",
    "",
    [[chmod +x program score; tare compat pep -b s.json --framework pytorch -p android --model_cache c --cooldown 0 \
    --info '{"treatment": {"programs": {"program": {"location": "./program"}}}}' --simple_local_reporter out --screen_reporter]]
  )
  t.holds(box.last.stdout, "PLATFORM: Test-Phone-14-34")
  local data = json.decode(box:read "out/x/data.txt")
  t.same(
    { data["NET latency"].values, data["NET top 1"].values, data["NET top 1"].metric },
    { { 5, 5 }, { 10, 11 }, "top 1" }
  )
  t.same(box:sh "ls out | wc -l", "2\n")
end)

t.finish()
