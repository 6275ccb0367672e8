--- GPUs, on a stand-in for NVML.
local fs = require "tare.fs"
local system = require "tare.system"
local t = require "sandbox"

local function run(box, entry, methods, arguments)
  box.env.FAKE_GPU, box.env.CUDA_VISIBLE_DEVICES = box.dir, box.env.CUDA_VISIBLE_DEVICES or "0,1,2"
  box.env.LD_LIBRARY_PATH = fs.parent(system.program()) .. "/tests"
  local recipe = ("trials: 1\nhardware: {gpu: %s}\nbenchmarks: {A: {methods: {%s}}}"):format(
    entry,
    methods or "m: 'true'"
  )
  if type(arguments) ~= "number" then return box:run(recipe, arguments) end
  box:write("tare.yaml", recipe)
  return box:tare({ code = arguments, "run" }).stderr
end

--- The arguments of a run in which a trial seems to last as many seconds as it has written to the file `seconds`. So no
--- test has to wait, or depends on how fast a command is.
local function with_stopwatch(box, ...)
  box:write(
    "instruments/stopwatch.lua",
    [[
    local nvml = require "tare.nvml"
    local start = nvml.watch
    function nvml.watch(names)
      local watch = assert(start(names))
      local function finish()
        local seen = watch:finish()
        seen.seconds = tonumber(require("tare.fs").read(os.getenv "FAKE_GPU" .. "/seconds"))
        return seen
      end
      return { finish = finish }
    end
    return { before = function() end }
  ]]
  )
  return { "--measure", "stopwatch", ... }
end

t.test("cards are chosen by index, name and memory, and each trial sees only its share", function(box)
  local methods = "a: echo $CUDA_VISIBLE_DEVICES > a, b: echo $CUDA_VISIBLE_DEVICES > b"
  local result = run(box, "{min_memory: 16GiB, spread: true}", methods)
  t.same({ result:all "device", box:read "a", box:read "b" }, { { "gpu1", "gpu2" }, "GPU-1\n", "GPU-2\n" })
  local facts = result.run.devices.gpu1
  t.same({ facts.model, facts.driver, facts.max_clock, facts.max_memory_clock }, { "Big", "999.1", 900, 1800 })
  t.same({ run(box, "{count: 2, name: ^B}", methods).cases[1].device, box:read "a" }, { "gpu1+2", "GPU-1,GPU-2\n" })
  t.same(run(box, "{devices: [0, 2]}"):all "device", { "gpu0", "gpu2" })
  box:write("tare.yaml", "hardware: {gpu: {count: 2}, a: {kind: gpu, devices: 1}}\nbenchmarks: {A: {methods: {m: x}}}")
  t.holds(box:tare({ code = 3, "run", "--hardware", "gpu", "--hardware", "a" }).stderr, "would both use GPU-1")
  box.env.CUDA_VISIBLE_DEVICES = "0,GPU-2"
  t.holds(run(box, "{count: 2, min_memory: 9GiB}", nil, 3), "GPU 0 (Small) has only 8.000 GiB", "GPU 1 (Big) is hidden")
  t.holds(box:tare({ "devices" }).stdout, "gpu")
end)

t.test("CUDA_VISIBLE_DEVICES sets the order of the cards, and ends at an entry that names none", function(box)
  box.env.CUDA_VISIBLE_DEVICES = "1,0"
  local result = run(box, "{count: 2}", "m: echo $CUDA_VISIBLE_DEVICES > seen")
  t.same({ result.cases[1].device, box:read "seen" }, { "gpu1+0", "GPU-1,GPU-0\n" })
  for _, list in ipairs { "2,-1,0", "2,7,0", " +2nd,,0", "GPU-2,GPU-,GPU-0" } do
    box.env.CUDA_VISIBLE_DEVICES = list
    t.same(run(box, "{}"):all "device", { "gpu2" })
  end
  for list, reason in pairs { ["-1,0"] = 'ends at "-1"', ["0,1,0"] = 'has "0" twice', [""] = "is hidden" } do
    box.env.CUDA_VISIBLE_DEVICES = list
    t.holds(run(box, "{}", nil, 3), "0 fit", reason)
  end
end)

t.test("a MIG instance is a device with its own memory and processes, and its card's clock and heat", function(box)
  box:write("mig-2", "1")
  box:write("heat-2", "90")
  box:write("process-20", "1")
  box:write("seconds", "5")
  box.env.CUDA_VISIBLE_DEVICES = "MIG-22,MIG-GPU-2/7/0"
  t.same(run(box, "{}"):all "device", { "gpu2.2", "gpu2.0" })
  local work = "m: echo $CUDA_VISIBLE_DEVICES > seen; echo 4000 > used-22; echo 9000 | tee used-2 > energy-2"
  local result = run(box, "{devices: MIG-22, max_temperature: 60, max_wait: 0s}", work, with_stopwatch(box))
  local facts, case = result.run.devices["gpu2.2"], result.cases[1]
  t.same({ box:read "seen", facts.model, facts.memory }, { "MIG-22\n", "Big MIG 1g.10gb", 10 << 30 })
  t.same({ case.metrics.gpu_memory.values, case.metrics.gpu_energy }, { { 3000 } })
  t.near(case.metrics.gpu_clock.median, 700)
  t.holds(case.warnings, "GPU 2 is above 60", "gpu_energy is left out")
  t.lacks(case.warnings, "another process")
  box.env.CUDA_VISIBLE_DEVICES = "MIG-2"
  t.holds(run(box, "{}", nil, 3), 'ends at "MIG-2"')
end)

t.test("a trial has its peak memory, its use and its energy, and its own processes are no strangers", function(box)
  box:write("work", "echo $$ > process-0; echo 9000 > used-0; echo 7500 > energy-0; sleep 2; rm used-0 process-0")
  local result = run(box, "{devices: 0}", "m: sh work")
  t.same({ result:values("A.m", "gpu_memory"), result:values("A.m", "gpu_energy") }, { { 8000 }, { 2.5 } })
  t.near(result:values("A.m", "gpu_utilization")[1], 40)
  t.lacks(result.cases[1].warnings, "GPU")
end)

t.test("a reading that a trial is too short for, or that has not moved, is a warning and no figure", function(box)
  local methods = "blink: echo 0.034 > seconds; echo 35000 > energy-0, "
    .. "short: echo 0.5 > seconds; echo 185000 > energy-0, still: echo 5 > seconds"
  local result = run(box, "{devices: 0}", methods, with_stopwatch(box))
  local function readings(id)
    local metrics = result:case(id).metrics
    return { metrics.gpu_memory ~= nil, metrics.gpu_energy ~= nil, metrics.gpu_utilization ~= nil }
  end
  t.same(readings "A.blink", { false, false, false })
  t.same(readings "A.short", { true, false, false })
  t.same(readings "A.still", { true, false, true })
  t.holds(result:case("A.short").warnings, "too short", "gpu_energy needs 1 s", "gpu_utilization needs 2 s")
  t.holds(result:case("A.still").warnings, "gpu_energy is left out")
end)

t.test("neither a gate nor a check passes on the energy of trials that are too short", function(box)
  box:write("energy-0", "0")
  box:write("work", "echo $1 > seconds; echo $(($(cat energy-0) + 30000)) > next; mv next energy-0")
  local function gate(control_seconds, code, ...)
    local arguments = with_stopwatch(box, "--trials", "6", "--fail-on", ...)
    arguments.code = code
    local method = "m: {run: 'sh work {{s}}', matrix: {s: [%s, 0.034]}, compare: {by: s, metrics: [gpu_energy]}}"
    return run(box, "{devices: 0}", method:format(control_seconds), arguments)
  end
  t.same(gate(0.02, 3, "worse").comparisons, {})
  t.same(gate(5, 4, "worse,missing").run.gate.gaps[1].metric, "gpu_energy")
  local arguments = with_stopwatch(box)
  arguments.code = 1
  local result = run(box, "{devices: 0}", "m: {run: sh work 0.034, checks: {gpu_energy: {max: 100}}}", arguments)
  t.holds(result.cases[1].message, "gpu_energy")
end)

t.test("graphics and MPS clients are strangers, and one that is in two lists counts once", function(box)
  box:write("graphics-0", "1")
  box:write("mps-1", "1")
  local cases = run(box, "{}").cases
  t.holds(cases[1].warnings, "another process used the GPU (id 1)")
  t.holds(cases[2].warnings, "another process used the GPU (id 1)")
  t.lacks(cases[3].warnings, "another process")
  box:write("held-2", "600")
  box:write("seconds", "5")
  local own = "m: {run: 'true', before: echo $PPID | tee process-2 > graphics-2}"
  t.same(run(box, "{devices: 2}", own, with_stopwatch(box)):values("A.m", "gpu_memory"), { 600 })
end)

t.test("max_temperature is warned of where the card gives no temperature", function(box)
  box:write("heat-1", "none")
  local cases = run(box, "{devices: [0, 1], max_temperature: 60}").cases
  t.lacks(cases[1].warnings, "max_temperature")
  t.holds(cases[2].warnings, "`max_temperature` has no effect on GPU 1")
end)

t.test("throttling, a stranger and a card that stays hot are warnings", function(box)
  box:write("process-0", "1")
  box:write("heat-0", "90")
  local result = run(box, "{devices: 0, max_temperature: 60, max_wait: 0.2s}", "m: echo 0x20 > throttle-0")
  t.holds(result.cases[1].warnings, "throttled by heat", "another process used the GPU (id 1)", "above 60")
end)

t.test("without a driver it is exit 3 and says why, unless rocm-smi names a card", function(box)
  box:write("init-0", "9")
  box:write("bin/rocm-smi", "#!/bin/sh\ncat cards")
  box:sh "chmod +x bin/*"
  box.env.PATH, box.env.ROCR_VISIBLE_DEVICES = box:path "bin" .. ":" .. box.env.PATH, "0"
  t.holds(run(box, "{}", nil, 3), "driver is not loaded")
  box:write("cards", '{"card0": {"Card series": "Instinct"}, "system": {"Driver version": "6.1"}}')
  t.same(run(box, "{}").run.devices.gpu0.model, "Instinct")
  t.holds(run(box, "{max_temperature: 60}").cases[1].warnings, "`max_temperature` has no effect")
end)

t.finish()
