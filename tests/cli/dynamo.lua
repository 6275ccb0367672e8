--- The dynamo suite, its import and its drop-in.
local json = require "tare.json"
local process = require "tare.process"
local t = require "sandbox"

local PERFORMANCE = "dev,name,batch_size,speedup,abs_latency,compilation_latency,compression_ratio\n"
local ACCURACY = "dev,name,batch_size,accuracy\n"
local FLAGS = "--training --suites=torchbench --devices=cpu --compilers=eager --compilers=inductor"

local function sheet(box, compiler, test, content, folder)
  box:write(
    ("%s/%s_torchbench_float32_training_cpu_%s.csv"):format(folder or "benchmark_logs", compiler, test),
    content
  )
end

local function night(box)
  sheet(box, "eager", "performance", PERFORMANCE .. "cpu,a,8,1,1,1,1\ncpu,b,4,1,1,3,1\n")
  sheet(box, "eager", "accuracy", ACCURACY .. "cpu,b,2,pass\ncpu,a,2,pass_due_to_skip\n")
  sheet(
    box,
    "inductor",
    "performance",
    "\ncpu,d,0,0.0000\ncpu,c,8,9,1,1,1\ncpu,a,8,1,1,1,1\ncpu,b,8,0.25,1,130,0.5\ncpu,a,8,4,1,10,1\n"
  )
  sheet(box, "inductor", "accuracy", ACCURACY .. "cpu,a,2,pass\ncpu,b,2,pass\ncpu,c,2,fail_accuracy\n")
end

local function visualize(box, more, code)
  return box:sh(
    ("tare compat dynamo --visualize_logs %s -O dynamo.build_summary=false %s"):format(FLAGS, more or ""),
    code
  )
end

--- Stands in for the scripts' common.py, and takes what its parser takes. `$FLAGS` are those that differ by age.
local COMMON = [[
  import argparse, os, sys, time
  def main(skips):
      print(*sys.argv[1:], sep="|", file=open("calls", "a"))
      parser = argparse.ArgumentParser()
      for flag in "accuracy performance float32 inductor disable-cudagraphs no-skip dashboard log-operator-inputs".split():
          parser.add_argument("--" + flag, action="store_true")
      for flag in "-d -n -k --output --batch_size --threads --total-partitions --partition-id --a".split():
          parser.add_argument(flag)
      parser.add_argument("-x", action="append", default=[])
      parser.add_argument("--cold_start_latency", action="store_true")
      $FLAGS
      given = parser.parse_args()
      if given.performance and os.path.exists("hang"):
          os.rename("hang", "hangs")
          time.sleep(60)
      column, value = ("accuracy", "pass") if given.accuracy else ("speedup", os.environ.get("SPEEDUP", 3))
      with open(os.path.join("site-packages", given.output), "a") as out:
          out.write(f"dev,name,batch_size,{column}\ncpu,a,1,{value}\ncpu,b,0,0.0000\n")
          if given.no_skip:
              out.writelines(f"cpu,{name},0,0.0000\n" for name in skips if name not in given.x)
]]
local LEGACY_FLAGS = {
  'parser.add_argument("--training", action="store_true")',
  'parser.add_argument("--backend")',
}
local CURRENT_FLAGS = {
  "modes = parser.add_mutually_exclusive_group(required=True)",
  'modes.add_argument("--training", action="store_true")',
  'modes.add_argument("--inference", action="store_true")',
  'parser.add_argument("--backend", choices=["eager", "aot_eager", "mine"])',
  'parser.add_argument("--inductor-compile-mode")',
}

local function checkout(box, flags, skips)
  box:write("bin/python", '#!/bin/sh\nexec python3 -B "$@"\n')
  box:sh "chmod +x bin/python"
  box.env.PATH = box:path "bin" .. ":" .. box.env.PATH
  box:write("benchmarks/dynamo/common.py", (COMMON:gsub("$FLAGS", table.concat(flags, "; "))))
  box:write(
    "benchmarks/dynamo/torchbench.py",
    skips .. '\nif __name__ == "__main__":\n    __import__("common").main(["too big"])\n'
  )
end

local function legacy_checkout(box) checkout(box, LEGACY_FLAGS, 'SKIP, SKIP_TRAIN = {"too big"}, {"frozen"}') end

local function current_checkout(box) checkout(box, CURRENT_FLAGS, "# Its skips are in a file of their own.") end

local function dynamo(box, flags, code)
  box:write("calls", "")
  local command = "tare compat dynamo --suites=torchbench --devices=cpu -O dynamo.build_summary=false "
  return box:sh(command .. flags, code)
end

--- The compilers that have a row in passrate.csv, each with its models that passed.
local function pass_rates(box)
  local rows = {}
  for compiler, rate in box:read("benchmark_logs/passrate.csv"):gmatch('\n([%w_]+),[^"]*"%d+%%, (%S+)"') do
    table.insert(rows, compiler .. " " .. rate)
  end
  return table.concat(rows, ", ")
end

t.test("accuracy gates the summaries, and a model that a compiler lacks has not passed", function(box)
  night(box)
  local printed = visualize(box):gsub(" +", " ")
  t.same(
    box:read "benchmark_logs/passrate.csv",
    ',Compiler,torchbench\neager,eager,"50%, 2/4"\ninductor,inductor,"50%, 2/4"\n'
  )
  t.holds(box:read "benchmark_logs/geomean.csv", "inductor,inductor,2.00x")
  t.holds(box:read "benchmark_logs/comp_time.csv", "eager,2.00", "inductor,70.00")
  t.holds(box:read "benchmark_logs/memory.csv", "inductor,0.75x")
  t.holds(printed:match("slowdowns counted(.-)Mean"), "| inductor | 1.00x |")
  t.holds(printed, "| c | 8 | nan | 9.0 |\n| a | 8 | 1.0 | 4.0 |\n| b | 8 | 1.0 | 0.25 |\n| d | 0 | nan | 0.0 |")
  t.holds(printed:match("%(sec%) warnings(.-)Peak"), "| torchbench | b | 130.0 |")
  t.holds(box.last.stderr, "1 repeated row")
  t.holds(box:read "benchmark_logs/torchbench_float32.png", "PNG")
  t.lacks(visualize(box, "-O dynamo.max_compilation_latency=131"), "(sec) warnings")

  local stored = box:result { "report" }
  local id = "Dynamo.performance/%s[suite=torchbench,dev=cpu,dtype=float32,mode=training,compiler=inductor]"
  t.same(
    { stored:values(id:format "a", "speedup"), stored:case(id:format "c").message },
    { { 4 }, "its accuracy is fail_accuracy" }
  )
end)

t.test("a file without a header borrows one of its width", function(box)
  sheet(box, "eager", "performance", "dev,name,batch_size,speedup,start_latency,peak_memory\n")
  sheet(box, "inductor", "performance", "\ncpu,d,0,0.0000\ncpu,a,8,2,7,5\n")
  local path = "benchmark_logs/inductor_torchbench_float32_training_cpu_performance.csv"
  t.same(box:result({ code = 1, "import", path }).cases[3].metrics.start_latency.values, { 7 })
  sheet(box, "eager", "performance", "")
  t.same(box:result({ code = 1, "import", path }).cases[3].metrics.compilation_latency.values, { 7 })
end)

t.test("a missing, empty, reordered or resaved file costs no other its figures", function(box)
  night(box)
  sheet(box, "eager", "performance", "Nightly;;\r\n\r\nName;Dev;Speedup;Batch_Size\r\nb;cpu;2,000;4\r\na;cpu;8;8\r\n")
  sheet(box, "inductor", "accuracy", "")
  visualize(box, "--compilers=absent --flag-compilers=other")
  t.holds(box:read "benchmark_logs/geomean.csv", "eager,4.00x", "inductor,0.0x", "absent,0.0x")
  t.holds(
    box.last.stderr,
    "unusual order",
    "inductor_torchbench_float32_training_cpu_accuracy.csv",
    "absent_torchbench"
  )
  sheet(box, "eager", "performance", PERFORMANCE .. "cpu,a,8,fast\n")
  visualize(box)
  t.holds(box.last.stderr, 'line 2: the speedup "fast" is not a number')
  sheet(box, "eager", "performance", PERFORMANCE .. 'cpu,"cut\ncpu,a,8,2,1,1,1,5\ncpu,b,8,2\n')
  visualize(box, "--update-dashboard --dashboard-archive-path old --archive-name 1.10")
  t.holds(box.last.stderr, "line 2 cannot be read", "line 3 has more cells")
  t.holds(box:read "old/1.10/geomean.csv", "eager,2.00x")
  visualize(box, "--output-dir nowhere", 2)
end)

t.test("the script, the run and the printed recipe give the same commands", function(box)
  legacy_checkout(box)
  box:write("it's/mine.txt", "keep")
  local command = ([[tare compat dynamo %s --quick --output-dir "it's" --extra-args "--a 'b c'" ]]):format(FLAGS)
  local function calls(action) return box:sh("rm -f calls; (" .. action .. ") > /dev/null; sort calls") end
  local run = calls(command)
  t.holds(
    run,
    "--performance|--float32|-dcpu|--output=/",
    "/it's/inductor_torchbench_float32_training_cpu_performance.csv|"
      .. "--training|--inductor|--a|b c|--no-skip|--dashboard|-x|frozen|-x|too big|-k|resnet..$|--cold_start_latency\n"
  )
  t.same(calls(command .. "--print_run_commands; bash run.sh"), run)
  t.same(calls(command .. "--print-recipe > tare.yaml; tare run"), run)
  t.holds(box:read "it's/passrate.csv", 'inductor,"50%, 1/2"')
  t.holds(box:read "it's/gh_build_summary.txt", "../pytorch: Absent")
  t.same(box:read "it's/mine.txt", "keep")
  t.holds(
    box:tare({ code = 2, "compat", "dynamo", "--training", "--suites=torchbench", "--compilers=inductr" }).stderr,
    '"inductor"'
  )
end)

t.test("an interrupted run is resumed, and a recipe adds a compiler", function(box)
  current_checkout(box)
  box:write("hang", "")
  local command = "tare compat dynamo " .. FLAGS
  box:sh(command .. " & until [ -e hangs ]; do sleep 0.05; done; kill $!; wait $!", 143)
  t.same(box:sh(command .. " --resume -r json=r.json > /dev/null; wc -l < calls"), "5\n")
  t.holds(box:read "benchmark_logs/geomean.csv", "eager,3.00x", "inductor,3.00x")
  box:run(
    "benchmarks: {D: {suite: dynamo, with: {mode: inference, suites: torchbench, compilers: x, flags: {x: [--backend=mine]}}}}",
    { code = 1 }
  )
  t.holds(box:read "calls", "|--inference|--backend=mine|")
end)

t.test("a current checkout gets its mode, its default compilers, its own skips and a whole path", function(box)
  current_checkout(box)
  for _, mode in ipairs { "--inference", "--training" } do
    dynamo(box, mode .. " --no-graphs")
    t.same(pass_rates(box), "eager 1/2, aot_eager 1/2, inductor 1/2, inductor_no_cudagraphs 1/2")
  end
  dynamo(box, "--inference --no-graphs --compilers=inductor_max_autotune")
  t.holds(box:read "calls", "|--inference|-n50|--inductor|--inductor-compile-mode|max-autotune|")
  t.same(pass_rates(box), "inductor_max_autotune 1/2")
  t.same(box:sh "ls benchmark_logs | grep -c -e png -e svg || true", "0\n")
end)

t.test("a legacy checkout gets no --inference, and its logs keep their compilers", function(box)
  legacy_checkout(box)
  dynamo(box, "--inference --no-graphs")
  t.same(pass_rates(box), "ts_nvfuser_cudagraphs 1/2, inductor 1/2")
  t.lacks(box:read "calls", "frozen")
  current_checkout(box)
  dynamo(box, "--inference --no-graphs --compilers=eager")
  dynamo(box, "--inference --no-graphs --visualize-logs")
  t.same(pass_rates(box), "ts_nvfuser_cudagraphs 1/2, inductor 1/2, eager 1/2")
  box:run(
    "benchmarks: {D: {suite: dynamo, with: {mode: inference, suites: torchbench, compilers: eager, legacy: true}}}",
    { code = 1 }
  )
  t.holds(box:read "calls", ".csv|--backend=eager|--no-skip|")
end)

t.test("the later runner's flags take effect, or say that they have none", function(box)
  current_checkout(box)
  local flags = "--inference --compilers=inductor --no-graphs "
  local passed_on = "--batch-size 4 -t 2 --total-partitions 3 --partition-id 0 --no-cold-start-latency "
  dynamo(box, flags .. passed_on .. "--print-run-commands --timeout 1m")
  t.holds(box.last.stderr, "--timeout has no effect with --print_run_commands")
  box:sh "bash run.sh"
  t.holds(box:read "calls", "|--batch_size|4|--threads|2|--total-partitions|3|--partition-id|0|")
  t.lacks(box:read "calls", "cold")

  local csv = "benchmark_logs/inductor_torchbench_float32_inference_cpu_performance.csv"
  box:write(csv, PERFORMANCE .. "cpu,earlier,1,2\n")
  dynamo(box, flags .. "--keep-output-dir --extra-args=--only=a", 2)
  t.holds(box:read(csv), "earlier")
  dynamo(box, flags .. "--keep-output-dir")
  t.lacks(box:read(csv), "earlier")

  local dashboard = "--update-dashboard --dashboard-archive-path archive --dashboard-issue o/r#7 --no-gh-comment "
  box.env.GITHUB_TOKEN, box.env.GITHUB_API_URL = "actions", "nowhere" -- A comment would fail the command.
  dynamo(box, flags .. dashboard .. "--vis --batch_size 4 --base-sha 1234567 -O dynamo.build_summary=true")
  t.holds(box.last.stderr, "--batch-size has no effect with --visualize_logs")
  t.holds(box:read "archive/lookup.csv", "performance,float32")
  t.holds(box:read "benchmark_logs/gh_build_summary.txt", "Commit under test: 1234567")
  for _, bad in ipairs { "--threads 0", "--batch-size 1.5", "--partition-id 1", "--total-partitions 2 --partition-id 2" } do
    dynamo(box, flags .. bad, 2)
  end
end)

t.test("a run that timed no model exits 1, as do logs in which none ran", function(box)
  current_checkout(box)
  local flags = "--inference --compilers=eager --no-graphs "
  dynamo(box, flags .. "--compilers=ts_nvfuser_cudagraphs")
  t.same(pass_rates(box), "eager 1/2, ts_nvfuser_cudagraphs 0/2")
  dynamo(box, flags .. "--extra-args=--unknown", 1)
  t.holds(box.last.stderr, "no model was timed")
  local logging = "tare compat dynamo --suites=torchbench --log-operator-inputs " .. flags
  box:sh(logging)
  box:sh(logging .. "--extra-args=--unknown", 1)
  box.env.SPEEDUP = "0.0000"
  dynamo(box, flags, 1)
  dynamo(box, flags .. "--visualize_logs") -- Its accuracies are still a result.
  t.holds(box.last.stderr, "warning: no model was timed")
  box:sh "rm benchmark_logs/*_accuracy.csv"
  dynamo(box, flags .. "--visualize_logs", 1)
end)

t.test("the dashboard holds this run against the last, lists it once, and comments", function(box)
  night(box)
  sheet(box, "inductor", "accuracy", ACCURACY .. "cpu,a,2,pass\ncpu,c,2,pass\n", "archive/day_366_31_12_24_x")
  box:write(
    "archive/day_366_31_12_24_x/geomean.csv",
    ",Compiler,torchbench\ninductor_cudagraphs,inductor_cudagraphs,1.50x\n"
  )
  box:write(
    "archive/lookup.csv",
    "366,performance,float32,day_366_31_12_24_x\n001,coverage,,other\n000,performance,float32,gone"
  )
  box:write("upload", '#!/bin/sh\necho "https://example.org/$(basename "$1")"\n')
  box:write("bin/rsvg-convert", "#!/bin/sh\nexit 1\n")
  box.env.GITHUB_TOKEN, box.env.PATH = "actions", box:path "bin" .. ":" .. box.env.PATH
  local command = ("tare compat dynamo --visualize_logs %s --update-dashboard --dashboard-archive-path archive"):format(
    FLAGS
  ) .. " --archive-name day_002_02_01_25_y --dashboard-image-uploader ./upload --dashboard-issue o/r#7"
  box:with_server(
    process.quote { "python3", t.source .. "/tests/support/github.py" },
    ("chmod +x upload bin/*; export GITHUB_API_URL=http://127.0.0.1:$PORT/api/v3; %s; %s"):format(command, command)
  )
  t.holds(box:read "archive/lookup.csv", "gone\n002,performance,float32,day_002_02_01_25_y\n")
  t.same(select(2, box:read("archive/lookup.csv"):gsub("\n", "")), 4)
  t.holds(box:read "archive/day_002_02_01_25_y/geomean_over_time.svg", ">12-31<", ">01-02<")
  local comments = json.decode(box:read "comments.json")
  t.same(#comments, 1)
  t.holds(
    comments[1].body:gsub(" +", " "),
    "| inductor | c | pass | fail_accuracy |",
    "![](https://example.org/geomean_over_time.svg)"
  )
end)

t.finish()
