--- The PerfZero drop-in.
local fs = require "tare.fs"
local json = require "tare.json"
local process = require "tare.process"
local t = require "sandbox"

local CLASSES = [[
  import os, time
  import tensorflow
  from tare_benchmark import Benchmark, report
  class Net(Benchmark):
      def __init__(self, output_dir=None, root_data_dir=None, tpu=None, size=1):
          self.out, self.data, self.tpu, self.size = output_dir, root_data_dir, tpu, size
      def aa(self):
          open(os.path.join(self.out, "own"), "w").close()
          self.report_benchmark(wall_time=2, extras={"tpu": self.tpu}, metrics=[{"name": "m", "value": self.size, "max_value": 5}])
      def data(self): pass
      def reads(self):
          assert open(os.path.join(self.data, "pack/in")).read() == "x"
          assert open(os.environ["GOOGLE_APPLICATION_CREDENTIALS"]).read() == "key"
      def skips(self): report(skip="no accelerator")
      def crash(self): os._exit(9)
      def slow(self): time.sleep(0.3)
  class Bare(Benchmark):
      def __init__(self, **given): assert given == {}
      def m(self):
          self.report_benchmark(name="other", wall_time=1)
          self.report_benchmark(wall_time=3)
  def upload(summary): print(summary["execution_id"], file=open("uploaded", "a"))
]]
local TENSORFLOW = [[
  import types
  __version__, __git_version__ = "2.0", "g1"
  profiler = types.SimpleNamespace(experimental=types.SimpleNamespace(
      start=lambda path: print(path, file=open("profiled", "a")), stop=lambda: print("stop", file=open("profiled", "a"))))
]]

local function perfzero(box, flags, code)
  box:write("w/site-packages/code/b.py", CLASSES)
  box:write("w/site-packages/code/tensorflow.py", TENSORFLOW)
  box.env.FAKE_TPU, box.env.PATH = box.dir, t.source .. "/tests/support:" .. box.env.PATH
  local command = "tare compat perfzero --workspace w --python_path code --root_data_dir data " .. flags
  return code == false and command or box:sh(command, code)
end

local function summary(box, folder)
  return assert(json.decode(box:read(("w/output/%s/perfzero_summary.json"):format(folder))))
end

t.test("each method and trial has its folder and summary, whatever becomes of it", function(box)
  box.env.PERFZERO_NOTE, box.env.PERFZERO_TOKEN = "see https://u:hidden@example.org/x", "hidden"
  local flags = [[--benchmark_methods 'b.Net.filter:a{1,2}$,b.Net:crash' --benchmark_num 2 --execution_id e ]]
  local printed =
    perfzero(box, flags .. [[--perfzero_constructor_args '{"size": 6}' --system_name s --gcloud_key_file_url '']], 1)
  local outcomes = json.decode(printed:match("success results:\n(.-\n})"))
  t.same(outcomes.trial_2, { ["b.Net.aa"] = false, ["b.Net.crash"] = false })
  local first, crash = summary(box, "e"), summary(box, "e-4")
  t.same(first.benchmark_result.metrics, { { name = "m", value = 6, max_value = 5 } })
  t.same({ first.benchmark_result.wall_time, first.benchmark_info.has_exception }, { 2, false })
  t.same(
    { crash.benchmark_result.wall_time, crash.benchmark_result.trial_id, crash.benchmark_info.has_exception },
    { -1, 2, true }
  )
  t.same(
    { first.ml_framework_info.version, first.system_info.system_name, first.process_info.max_vms > 0 },
    { "2.0", "s", true }
  )
  t.same({ box:has "w/output/e/own", box:has "w/output/e/process_info.log" }, { true, true })
  t.holds(box:read "w/output/e-2/perfzero.log", "ERROR: exited with code 9")
  t.lacks(box:read "w/output/e/perfzero_summary.json", "hidden")
  perfzero(box, "--benchmark_methods b.Net.filter:none", 2)
  perfzero(box, "--benchmark_methods b.Net.skips", 1)
  t.holds(box.last.stderr, "every benchmark was skipped")
end)

t.test("downloads, repositories and the key are in place, and the printed recipe does the same", function(box)
  box:sh [[mkdir -p pack repo; printf x > pack/in; tar czf 'a,b.tar.gz' pack; printf key > key.json
    cd repo; echo 'from b import Net' > theirs.py; git init -qb main; git add .; git commit -qm first]]
  local flags = ("--python_path code,repo --benchmark_methods theirs.Net.reads --execution_id e --gcloud_key_file_url key.json %s"):format(
    process.quote { "--data_downloads=file://" .. box:path "a,b.tar.gz", "--git_repos=" .. box:path "repo;main" }
  )
  perfzero(box, flags .. " --print-recipe > tare.yaml")
  perfzero(box, flags)
  local info = summary(box, "e").benchmark_info.site_package_info.repo
  t.same({ info.branch, info.hash .. "\n" }, { "main", box:sh "git -C w/site-packages/repo rev-parse HEAD" })
  t.holds(box:read "calls", "auth activate-service-account")
  box:sh "rm -r data; tare run"
  t.same({ summary(box, "e-2").benchmark_result.succeeded, box:has "data/a,b.tar.gz" }, { true, true })
end)

t.test("a TPU's name reaches the class, a bare class gets nothing, and the profiler has its window", function(box)
  perfzero(
    box,
    [[--benchmark_methods b.Net.aa,b.Net.slow --execution_id e --profiler_enabled_time 0:5 ]]
      .. [[--tpu_parameters '{"name": "t", "project": "p", "zone": "z", "size": "v3-8", "version": "r"}']]
  )
  t.same({ summary(box, "e").benchmark_result.extras, box:has "node" }, { { { name = "tpu", value = "t" } }, false })
  t.same(summary(box, "e").benchmark_info.site_package_info.tpu_version.branch, "r7")
  t.holds(box:read "profiled", "/e-2/profiler_data\nstop")
  perfzero(box, "--benchmark_methods b.Bare.m --benchmark_class_type tf_benchmark --execution_id bare")
  t.same(summary(box, "bare").benchmark_result.wall_time, 3)
  perfzero(box, "--benchmark_methods b.Bare.m --profiler_enabled_time 5:2", 2)
end)

t.test("uploads go through the outbox, after the summary is written", function(box)
  box:write("faults", "403")
  box.env.GOOGLE_OAUTH_ACCESS_TOKEN = "a-long-token"
  local command = perfzero(
    box,
    "--benchmark_methods b.Net.aa --execution_id e --result_upload_methods b.upload"
      .. " --bigquery_project_name p --bigquery_dataset_table_name d.t --output_gcs_url gs://bucket/x"
      .. " -O perfzero.url=http://127.0.0.1:$PORT -O perfzero.endpoint=http://127.0.0.1:$PORT",
    false
  )
  box:with_server(
    process.quote { "python3", t.source .. "/tests/support/receiver.py" },
    command .. " || tare resend --workspace w"
  )
  t.holds(box.last.stderr, "sent 1 batch")
  t.same(fs.read(box:path "uploaded"), "e\n")
  t.holds(box:read "received", "datasets/d/tables/t/insertAll", "benchmark_result", "x%2Fe%2Fperfzero_summary.json")
end)

t.finish()
