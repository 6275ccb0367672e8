--- A real Slurm with two nodes.
local fs = require "tare.fs"
local json = require "tare.json"
local system = require "tare.system"
local t = require "sandbox"

-- Each trial notes its start, and trial 2 of the case `hang` waits while the file `hold` is there.
local RECIPE = [[
  trials: 3
  hardware: {slurm: {jobs: 2}}
  benchmarks:
    A:
      matrix: {name: [hang, other]}
      methods: {m: {run: 'sh work {{name}}', metrics: {v: {match: 'v=(\d)', unit: ms}}}}
]]
local WORK = [[
  echo "$1 $TARE_TRIAL" >> started; echo v=$TARE_TRIAL v; echo v=$TARE_TRIAL
  echo '{"case": "child", "name": "w", "value": 1}' >> "$TARE_METRICS"
  [ "$1 $TARE_TRIAL" != "hang 2" ] || { echo ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID $SLURMD_NODENAME > part; mv part job; while [ -e hold ]; do sleep 0.05; done; }
]]
local HELD =
  "touch hold; tare run -r json=first.json & tare=$!; until [ -e job ]; do sleep 0.05; done; read -r job node < job; "

local function serve(box, script, recipe)
  t.needs("Slurm and munge", "PATH=$PATH:/usr/sbin command -v slurmctld slurmd munged sbatch")
  box:write("tare.yaml", recipe or RECIPE)
  box:write("work", WORK)
  return box:with_server(t.server "slurm", "export SLURM_CONF=$(cat slurm-conf); " .. script)
end

--- Every trial is there once, and only the one that was in flight has begun twice.
local function expect_whole(box, starts)
  local cases = json.decode(box:read "r.json").cases
  t.same(t.pluck(cases, "status"), { "ok", "ok", "ok", "ok" })
  t.same(
    { cases[1].metrics.v.values, cases[1].metrics.v.unit, cases[1].trials[3].samples.v.series },
    { { 1, 2, 3 }, "ms", { 3, 3 } }
  )
  t.same({ #cases[1].trials, #cases[2].trials, #cases[3].trials }, { 3, 3, 3 })
  t.holds(box:read(cases[1].trials[1].log), "v=1")
  t.same(box:sh "grep -vc 'hang 3' started", starts - 1 .. "\n") -- a job on a node that is down may still go on
end

t.test("a cancelled job costs only its trial in flight, and --resume submits only that case", function(box)
  serve(
    box,
    HELD
      .. "scancel $job; wait $tare || echo $? > code; rm hold; tare run --resume -r json=r.json; ls ws/runs/*/batch-0-2 > jobs"
  )
  t.same({ box:read "code", json.decode(box:read "first.json").cases[1].status }, { "3\n", "error" })
  t.holds(box.last.stderr, "ended as CANCELLED")
  t.lacks(box:read "jobs", "1")
  expect_whole(box, 7)
end)

t.test("a job that is requeued, or loses its node, goes on from its journal", function(box)
  -- A node refuses a job that starts again within the second in which it was ended.
  local again = 'until [ "$(squeue -h -j $job -o %T | head -n 1)" = PENDING ]; do sleep 0.1; done; rm job; '
    .. "sleep 2; scontrol update jobid=$job starttime=now; until [ -e job ]; do sleep 0.05; done; read -r job node < job; "
  local script = HELD
    .. "scontrol requeue $job; "
    .. again
    .. "scontrol update nodename=$node state=down reason=test; "
    .. again
  serve(box, script .. "rm hold; wait $tare; mv first.json r.json")
  t.holds(box.last.stderr, "queued (")
  expect_whole(box, 8)
end)

t.test(
  "a hook that a cancel kills costs only the trial in flight, and a job that dies last of all is an error",
  function(box)
    local recipe = "trials: 2\nhardware: {slurm: {}}\nbenchmarks: {A: {after: sh work hang, methods: {m: 'true'}}}"
    local script = "scancel $job; wait $tare || true; rm hold; tare run --resume -r json=r.json; "
      .. "sed -i 's/after: sh work hang/teardown: kill -9 $SLURM_TASK_PID/' tare.yaml; tare run || echo $? > code"
    serve(box, HELD .. script, recipe)
    local case = json.decode(box:read "r.json").cases[1]
    t.same({ case.status, case.metrics.wall_time.n, box:read "code" }, { "ok", 2, "3\n" })
    t.holds(box.last.stderr, "after its last trial")
  end
)

t.test("a command that exits 0 at a cancel gives no figure, and --fail-fast reaches the jobs", function(box)
  local recipe =
    "trials: 2\nhardware: {slurm: {}}\nbenchmarks: {A: {methods: {m: 'trap \"exit 0\" TERM; sh work hang; test ! -e no'}}}"
  local script = "scancel $job; wait $tare || true; rm hold started; touch no; ! tare run --fail-fast"
  serve(box, HELD .. script, recipe)
  t.same({ json.decode(box:read "first.json").cases[1].metrics.wall_time.n, box:read "started" }, { 1, "hang 1\n" })
end)

t.test("jobs outlive a submitter that is killed, hung up on or detached, and --resume attaches to them", function(box)
  local script = "kill -9 $tare; wait $tare || true; tare run --resume --detach; tare run --resume 2> second & tare=$!; "
    .. "until grep -q running second; do sleep 0.05; done; kill -HUP $tare; wait $tare || true; rm hold; tare run --resume -r json=r.json"
  serve(box, HELD .. script)
  expect_whole(box, 6)
end)

t.test("an interrupt cancels the jobs and keeps their trials", function(box)
  serve(box, HELD .. "kill $tare; wait $tare || echo $? > code; squeue -h -t pending,running > left")
  t.same(
    { box:read "code", box:read "left", json.decode(box:read "first.json").cases[1].metrics.v.values },
    { "143\n", "", { 1 } }
  )
end)

t.test(
  "a squeue that fails or says nothing is not taken at its word, and arrays keep to the cluster's size",
  function(box)
    box:write(
      "bin/squeue",
      '#!/bin/sh\necho >> polls; case $(wc -l < polls) in 1) exit 1;; 2|3|4|5|6) exit 0;; esac; exec /usr/bin/squeue "$@"'
    )
    local recipe = "trials: 1\nhardware: {slurm: {jobs: 3, nodes: 2, gpus: 1, time: 10min}}\nbenchmarks: {A: {matrix: {n: [1, 2, 3]}, "
      .. "methods: {m: \"srun sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES' > {{n}}\"}}}"
    serve(
      box,
      "chmod +x bin/*; PATH=$PWD/bin:$PATH tare run; tare devices; sed -i 's/gpus: 1/partition: absent/' tare.yaml; ! tare run",
      recipe
    )
    t.holds(box:read "3", "n1 ", "n2 ")
    t.same(select(2, box.last.stderr:gsub("submitted job", "")), 2)
    t.holds(box.last.stderr, "asking again", "invalid partition")
  end
)

t.test("a job's comment is the user's, and may be rewritten", function(box)
  -- The cluster takes two jobs in an array, so the case that is held is in the second one.
  local recipe = "trials: 3\nhardware: {slurm: {jobs: 3, options: [--comment=mine]}}\n"
    .. "benchmarks: {A: {matrix: {name: [a, b, hang]}, methods: {m: 'sh work {{name}}'}}}"
  local script = "squeue -h -j $job -o %k > comment; scontrol update jobid=$job comment='7|site'; scancel $job; "
    .. "wait $tare || true"
  serve(box, HELD .. script, recipe)
  t.same(box:read "comment", "mine\n")
  t.holds(box.last.stderr, "the job 2_0 ended as CANCELLED")
end)

t.test("--clusters reaches every program, also after --resume without its variable", function(box)
  -- The real flag needs Slurm's database. Here the real cluster is called far, and the submitter's own is not there.
  box:write(
    "bin/sbatch",
    [[
    #!/bin/sh
    name=${0##*/} clusters=
    [ $name != sbatch ] || clusters=$SBATCH_CLUSTERS
    for word; do
      shift
      case $word in --clusters=*) clusters=${word#*=} ;; -M*) clusters=${word#-M} ;; *) set -- "$@" "$word" ;; esac
    done
    echo "$name $clusters" >> "$HOME/calls"
    case $name:$clusters in scontrol:*,* | *:) exit 1 ;; squeue:* | sinfo:*) echo "CLUSTER: far" ;; esac
    if [ $name = squeue ] && [ -e "$HOME/forget" ]; then exit; fi
    if [ $name = sacct ]; then echo CANCELLED; exit; fi
    unset SBATCH_CLUSTERS; exec /usr/bin/$name "$@"
  ]]
  )
  local script = [[
    chmod +x bin/sbatch; for name in squeue sacct scancel sinfo scontrol; do ln -s sbatch bin/$name; done
    PATH=$PWD/bin:$PATH; touch hold; SBATCH_CLUSTERS=far,near tare run --detach
    tare run --resume 2> second & tare=$!; until grep -q '1 running' second; do sleep 0.05; done
    kill $tare; wait $tare || true
    sed -i 's/slurm: {}/slurm: {options: [-Mfar]}/' tare.yaml; tare devices > devices
    tare run 2> third & tare=$!; until grep -q '1 running' third; do sleep 0.05; done
    touch forget; wait $tare || true
    until [ -z "$(/usr/bin/squeue -h)" ]; do sleep 0.05; done]] -- A node that is stopped while it ends a job can hang.
  serve(box, script, "trials: 2\nhardware: {slurm: {}}\nbenchmarks: {A: {methods: {m: sh work hang}}}")
  t.same(
    box:sh "sort -u calls | paste -sd ';'",
    "sacct far;sbatch far;sbatch far,near;scancel far;scancel far,near;scontrol far;scontrol near;sinfo far;"
      .. "squeue far;squeue far,near\n"
  )
  t.holds(box:read "third", "ended as CANCELLED")
  t.holds(box:read "devices", "nodes: ")
  t.lacks(box:read "devices", "CLUSTER")
end)

t.test("cases are shared out by how long they last took, and variants stay together", function(box)
  local recipe = "trials: 1\nhardware: {slurm: {jobs: 2}, local: {}}\nvariants: {a: {}, b: {}}\n"
    .. "benchmarks: {A: {matrix: {s: [0.01, 0.02, 0.4]}, methods: {m: 'sleep {{s}}'}}}"
  local shares = serve(
    box,
    "tare run --hardware local > /dev/null; tare run -r json=r.json; cat ws/runs/*/batch*/0/cases.json",
    recipe
  )
  t.same(
    { json.decode(shares), #json.decode(box:read "r.json").comparisons },
    { { "A.m[s=0.4] (a)", "A.m[s=0.4] (b)" }, 3 }
  )
end)

t.test("a job that has GPUs reads the cards that Slurm gave it, and one without them reads none", function(box)
  box.env.FAKE_GPU, box.env.LD_LIBRARY_PATH = box.dir, fs.parent(system.program()) .. "/tests"
  local recipe = [[
    trials: 1
    hardware: {gpus: {kind: slurm, gpus: 1}, cpus: {kind: slurm}}
    benchmarks: {A: {methods: {m: echo 7500 | tee energy-0 energy-1 > energy-2; sleep 1}}}
  ]]
  serve(box, "tare run -r json=gpus.json; tare run --hardware cpus -r json=cpus.json", recipe)
  local energy = json.decode(box:read "gpus.json").cases[1].metrics.gpu_energy
  t.same({ energy.values, energy.origin }, { { 2.5 }, "instrument" })
  t.same(json.decode(box:read "cpus.json").cases[1].metrics.gpu_energy, nil)
end)

t.finish()
