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

t.test("a trial has its peak memory, its use and its energy, and its own processes are no strangers", function(box)
  box:write("work", "echo $$ > process-0; echo 9000 > used-0; echo 7500 > energy-0; sleep 0.5; rm used-0 process-0")
  local result = run(box, "{devices: 0}", "m: sh work")
  t.same({ result:values("A.m", "gpu_memory"), result:values("A.m", "gpu_energy") }, { { 8000 }, { 2.5 } })
  t.near(result:values("A.m", "gpu_utilization")[1], 40)
  t.lacks(result.cases[1].warnings, "GPU")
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
end)

t.finish()
