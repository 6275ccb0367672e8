--- Whole results and exit codes, held to those of version 0.1.0 in tests/golden. A later version may add keys to a map,
--- and may change nothing else. With TARE_GOLDEN=write a test writes its file first, which is how a new one is made.
local fs = require "tare.fs"
local json = require "tare.json"
local t = require "sandbox"

local NULL = "<null>"
local MEASURED = { "wall_time", "user_time", "system_time", "peak_memory" }
local MACHINE_FACTS = { "tare", "host", "os", "kernel", "architecture", "cpu", "cpus", "memory", "load" }

--- Keeps only a value's type, so that a field which goes missing or becomes null is still noticed.
local function mask(map, key)
  if map[key] ~= nil and map[key] ~= NULL then map[key] = "<" .. type(map[key]) .. ">" end
end

local function without(warnings, pattern)
  local kept = {}
  for _, warning in ipairs(warnings) do
    if not warning:find(pattern) then table.insert(kept, warning) end
  end
  return kept
end

local function scrub_run(run)
  mask(run, "started")
  mask(run, "seed")
  mask(run, "phases")
  for _, fact in ipairs(MACHINE_FACTS) do
    mask(run.environment, fact)
  end
  -- Whether these two are null depends on the machine.
  run.environment.governor = "<any>"
  run.environment.git = "<any>"
  for _, device in pairs(run.devices) do
    mask(device, "identity")
    mask(device, "start_cost")
  end
end

local function scrub_trial(trial)
  mask(trial, "started")
  mask(trial, "log")
  for i, path in ipairs(trial.files) do
    trial.files[i] = path:match "[^/]+$"
  end
  for _, name in ipairs(MEASURED) do
    mask(trial.samples, name)
  end
end

local function scrub_case(case)
  mask(case, "log")
  -- These warnings come and go with the machine's noise.
  case.warnings = without(case.warnings, "^wall_time")
  for _, trial in ipairs(case.trials) do
    scrub_trial(trial)
  end
  for _, name in ipairs(MEASURED) do
    local metric = case.metrics[name]
    if metric then case.metrics[name] = { unit = metric.unit, better = metric.better, n = metric.n } end
  end
end

--- The last result, without what differs from run to run.
local function scrubbed_result(box)
  -- Decoding drops a map's nulls, and they are part of what is pinned.
  local text = box:read("result.json"):gsub('":null', '":"' .. NULL .. '"')
  for _, run in ipairs(json.decode(box:sh "tare runs --json")) do
    text = text:gsub(run.id, "<run>")
    text = text:gsub(run.id:sub(1, 8), "<run>")
  end
  local result = assert(json.decode(text))
  scrub_run(result.run)
  for _, case in ipairs(result.cases) do
    scrub_case(case)
  end
  return result
end

--- A line for each case and each comparison keeps the files short and their changes readable.
local function laid_out(result)
  local text = json.encode(result)
  for _, start in ipairs { '"cases":', '{"id":"%u', '"comparisons":', '{"case":' } do
    text = text:gsub(start, "\n%0")
  end
  return text .. "\n"
end

local function expect_golden(box, name)
  local path = ("%s/tests/golden/%s.json"):format(t.source, name)
  local result = scrubbed_result(box)
  if os.getenv("TARE_GOLDEN") == "write" then assert(fs.write(path, laid_out(result))) end
  local golden = assert(fs.read(path))
  t.within(result, json.decode(golden), name)
end

local function test(name, action)
  t.test(name, function(box)
    -- A host of its own keeps out the warning that another test is using the same device.
    box.env.TARE_HOST = box.dir
    box:write("record", [[echo "{$1}" >> "$TARE_METRICS"]])
    action(box)
  end)
end

local COST = "metrics: {cost: {match: 'cost (\\S+)', unit: ms, better: lower}}\n"

test("a plain run, and its report", function(box)
  local recipe = COST
    .. [[
name: plain
trials: 6
vars: {step: 1, words: [a, b]}
benchmarks:
  Sum: {methods: {up: 'echo cost $((100 + {{step}} * {{trial}} * {{trial}})); echo kept > {{output_dir}}/note'}}
]]
  box:run(recipe, { "--set", "step=2", "--label", "branch=main" })
  expect_golden(box, "plain")
  box:result { "report" }
  expect_golden(box, "plain")
end)

test("a matrix", function(box)
  box:run(COST .. [[
trials: 1
benchmarks:
  Grid:
    matrix: {size: [1, 2.50], mode: [no, yes]}
    exclude: [{size: 1, mode: yes}]
    include: [{size: 9, mode: odd}]
    methods: {fill: 'echo cost {{size}}'}
]])
  expect_golden(box, "matrix")
end)

test("failures, a signal, a time-out and retries", function(box)
  local recipe = COST
    .. [[
trials: 1
benchmarks:
  Bad:
    methods:
      once: {run: 'echo cost {{trial}}; test {{trial}} = 2', trials: 2}
      signal: 'kill -TERM $$'
      late: {run: sleep 60, timeout: 50ms}
      silent: 'true'
      mended: {run: 'test -e tried || { touch tried; echo cost 999; exit 7; }; echo cost 5', retries: 2}
      hopeless: {run: 'echo cost 1; exit 7', retries: 1}
]]
  box:run(recipe, { code = 1 })
  expect_golden(box, "failures")
end)

test("hooks that fail", function(box)
  local recipe = COST
    .. [[
trials: 1
benchmarks:
  Setup: {setup: 'false', methods: {m: echo cost 1}}
  Before: {before: 'false', methods: {m: echo cost 2}}
  After: {after: 'false', methods: {m: echo cost 3}}
  Teardown: {teardown: 'false', methods: {m: echo cost 4}}
]]
  box:run(recipe, { code = 3 })
  expect_golden(box, "hooks")
end)

test("failures that are expected, do not gate, or only warn", function(box)
  box:run(COST .. [[
trials: 1
benchmarks:
  Lenient:
    methods:
      expected: {run: 'false', expect: fail}
      ungated: {run: 'false', gate: false}
      warned: {run: echo cost 30, warn: {cost: {max: 20}}}
]])
  expect_golden(box, "lenient")
end)

test("checks, and a failure that was expected in vain", function(box)
  local recipe = COST
    .. [[
trials: 2
benchmarks:
  Strict:
    methods:
      each: {run: 'echo cost 1{{trial}}', checks: {cost: {max: 11.5}}}
      median: {run: 'echo cost 1{{trial}}', checks: {cost: {max: 0.0116s, of: median}}}
      absent: {run: echo cost 1, trials: 1, checks: {size: {min: 1}}}
      passes: {run: echo cost 1, trials: 1, expect: fail}
]]
  box:run(recipe, { code = 1 })
  expect_golden(box, "checks")
end)

local function run_children(box)
  box:write(
    "children",
    [[
    sh record '"case": "read", "params": {"block": 4}, "name": "rate", "value": 1'$1', "unit": "MB/s", "better": "higher"'
    [ $1 = 2 ] || sh record '"case": "write", "name": "rate", "value": 7, "unit": "MB/s", "min": 8'
  ]]
  )
  box:run(
    "{trials: 2, benchmarks: {Disk: {matrix: {fs: [ext4]}, methods: {io: 'sh children {{trial}}'}}}}",
    { code = 1 }
  )
end

test("child cases, and their import", function(box)
  run_children(box)
  expect_golden(box, "children")
  box:sh "mv result.json exported.json"
  box:result { code = 1, "import", "exported.json" }
  expect_golden(box, "import-children")
end)

test("series, steps, words and expressions", function(box)
  box:write(
    "train",
    [[
    printf 'step %s\n' 90 10 11 1$1
    echo state good
    sh record '"name": "loss", "value": 3, "step": 100'
    sh record '"name": "loss", "value": 2.5, "step": 200'
  ]]
  )
  box:run [[
    trials: 2
    metrics:
      step: {match: 'step (\d+)', unit: ms, skip: 1, reduce: max, better: lower}
      state: {match: 'state (\w+)', type: text}
      loss: {reduce: last}
      rate: {expr: 1200 / step, unit: 1/s, better: higher}
    benchmarks: {Net: {methods: {train: 'sh train {{trial}}'}}}
  ]]
  expect_golden(box, "samples")
end)

test("an import that has only a summary", function(box)
  box:write(
    "pytest.json",
    [[{"machine_info": {}, "benchmarks": [{"name": "sort", "fullname": "Sort",
      "stats": {"mean": 0.5, "median": 0.4, "min": 0.3, "max": 0.9, "stddev": 0.1, "rounds": 25}}]}]]
  )
  box:result { "import", "pytest.json" }
  expect_golden(box, "import-summary")
end)

test("an import of CSV", function(box)
  box:write("sheet.csv", "name,mode,latency (ms),status\nGet,warm,1.5,\nGet,warm,1.7,\nGet,cold,9,\nPut,cold,,failed\n")
  box:result { code = 1, "import", "sheet.csv" }
  expect_golden(box, "import-csv")
end)

test("variants, their report and their import", function(box)
  local recipe = COST
    .. [[
trials: 7
variants: {base: {vars: {k: 10}}, slow: {vars: {k: 13}}, twin: {vars: {k: 10}}}
benchmarks: {Job: {methods: {m: 'echo cost $(({{k}} * 100 + {{trial}}))'}}}
]]
  box:run(recipe, { "--fail-on", "worse", code = 4 })
  expect_golden(box, "variants")
  box:result { "report" }
  expect_golden(box, "variants")
  box:sh "mv result.json exported.json"
  local imported = box:result { code = 4, "import", "exported.json" }
  t.same(imported.comparisons, json.decode(box:read "exported.json").comparisons)
end)

test("a control that fails, and too few pairs", function(box)
  box:run(COST .. [[
trials: 1
variants: {base: {vars: {k: 1}}, next: {vars: {k: 2}}}
compare: {fail_on: worse}
benchmarks: {Job: {methods: {brief: 'echo cost {{k}}', fixed: 'echo cost 1; test {{k}} = 2'}}}
]])
  expect_golden(box, "no-verdict")
end)

test("the values of a parameter, with a named control", function(box)
  box:run [[
    trials: 6
    metrics: {rate: {match: '(\d+)', unit: 1/s, better: higher}}
    benchmarks:
      Pool: {matrix: {threads: [4, 2]}, compare: {by: threads, control: 2}, methods: {m: 'echo {{threads}}0{{trial}}'}}
  ]]
  expect_golden(box, "by")
end)

test("methods, with exact metrics and thresholds", function(box)
  local recipe = [[
    trials: 1
    metrics:
      size: {match: 'size (\d+)', unit: B, better: lower}
      pages: {match: 'pages (\d+)', better: lower}
    compare: {by: method, exact: [size, pages], thresholds: {pages: 50%}, fail_on: worse}
    benchmarks: {Pack: {methods: {tight: echo size 100 pages 10, loose: echo size 103 pages 12}}}
  ]]
  box:run(recipe, { code = 4 })
  expect_golden(box, "exact")
end)

test("a gate with nothing to judge", function(box)
  local recipe = COST
    .. [[
trials: 1
compare: {by: method, metrics: [cots], fail_on: worse}
benchmarks: {Job: {methods: {a: echo cost 1, b: echo cost 2}}}
]]
  box:run(recipe, { code = 3 })
  expect_golden(box, "empty-gate")
end)

test("shards, and the import that joins them", function(box)
  box:write("tare.yaml", COST .. [[
trials: 1
variants: {base: {vars: {k: 0}}, next: {vars: {k: 1}}}
compare: {exact: [cost], fail_on: worse}
benchmarks: {Job: {matrix: {n: [0, 5]}, methods: {m: 'echo cost $((10 + {{k}} * {{n}}))'}}}
]])
  box:result { "run", "--shard", "1/2" }
  expect_golden(box, "shard")
  box:sh "mv result.json 1.json"
  box:tare { code = 4, "run", "--shard", "2/2", "-r", "json=2.json" }
  box:result { code = 4, "import", "1.json", "2.json" }
  expect_golden(box, "import-shards")
end)

local STORED = [[
  trials: 1
  vars: {cost: 100, size: 50}
  metrics:
    cost: {match: 'cost (\S+)', unit: ms, better: lower}
    size: {match: 'size (\S+)', unit: B, better: lower}
  compare: {exact: [size]}
  benchmarks: {Job: {methods: {m: 'echo cost {{cost}} size {{size}}'}}}
]]

local function store_runs(box, label, costs)
  box:write("tare.yaml", STORED)
  for _, cost in ipairs(costs) do
    box:tare { "run", "--label", label, "--set", "cost=" .. cost }
  end
end

test("two stored runs", function(box)
  box:run((STORED:gsub("methods: {", "%0gone: echo cost 1 size 1, ")))
  box:run(STORED, { "--set", "cost=80", "--set", "size=60" })
  box:result { code = 4, "compare", "latest~1", "latest", "--fail-on", "worse" }
  expect_golden(box, "compare-runs")
end)

test("two labels", function(box)
  store_runs(box, "branch=main", { 100, 103, 101, 104, 102 })
  store_runs(box, "branch=topic", { 81, 84, 80, 83, 82 })
  box:result { "compare", "branch=main", "branch=topic", "--fail-on", "worse" }
  expect_golden(box, "compare-labels")
end)

test("a run against its history is suspect, and the next is worse", function(box)
  store_runs(box, "branch=main", { 100, 100.6, 99.4, 100.3, 99.7, 100.1, 99.9, 100.8, 99.2, 100.4 })
  local flags = { "--label", "branch=topic", "--baseline", "branch=main", "--fail-on", "worse", "--set", "cost=140" }
  box:result { "run", table.unpack(flags) }
  expect_golden(box, "baseline-suspect")
  box:result { code = 4, "run", table.unpack(flags) }
  expect_golden(box, "baseline-worse")
  box:result { "report" }
  expect_golden(box, "baseline-worse")
end)

t.finish()
