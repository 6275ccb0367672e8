--- Runs that are drawn at random from many features at once, each with a planted answer. The command line, Lua,
--- `report` and an export with its import must all give that answer. TARE_SEEDS=FIRST-LAST draws other runs.
local json = require "tare.json"
local process = require "tare.process"
local t = require "sandbox"

-- Between them, these few draws have every choice below, shards, and each of the exit codes 0, 1 and 4.
local USUAL_SEEDS = { 222, 223, 225, 226, 227, 807, 811 }

local CHOICES = {
  variants = { { "old", "new" }, { "old", "new", "alt" } },
  devices = { { "big" }, { "big", "small" } },
  methods = { { "a" }, { "a", "b" } },
  children = { {}, { "x" }, { "x", "y" } },
  units = { "alike", "by variant", "by trial" },
  better = { "lower", "higher" },
  retries = { 0, 1 },
  stop_signal = { "none", "TERM", "KILL" },
  trials = { "fixed", "fixed", "auto" },
  fail_on = { "worse", "worse", "never" },
  -- What is special about the last method: it may not gate, or its last variant may fail.
  oddity = { "none", "none", "none", "ungated", "broken" },
  factor = { 1, 1, 1, 0.5, 2 },
}

local CONTROL = "old"
local SLOWNESS = { big = 1, small = 2 }
local MILLISECONDS = { ms = 1, s = 1000 }
local STOPPED_EXIT_CODE = { TERM = 143, KILL = 137 }
local RETRIED_TRIAL = 2
local STOPPED_TRIAL = 3
-- With two looks, at 10 pairs and at 12, even the largest draw can settle all of its comparisons.
local MOST_TRIALS = 12

--- The benchmark. It reports its trial's lines of the file that was planted for its method, device and variant.
local BENCHMARK = [[
  side=$1 retried=$2 stopped=$3
  [ -e "$side.broken" ] && exit 1
  if [ $TARE_TRIAL = $retried ] && [ ! -e "state/$side" ]; then
    echo '{"name": "cost", "value": 99999, "unit": "s"}' >> "$TARE_METRICS"
    : > "state/$side"
    exit 1
  fi
  if [ $TARE_TRIAL = $stopped ] && [ -e state/signal ]; then
    # Making a folder succeeds only once, so two devices cannot both send the signal.
    mkdir state/sent && kill -$(cat state/signal) $(cat state/pid)
    exec sleep 60
  fi
  while read -r trial record; do
    if [ $trial = $TARE_TRIAL ]; then echo "$record"; fi
  done < "$side" >> "$TARE_METRICS"
]]

-- Drawing a run

local function pick(list) return list[math.random(#list)] end

--- A subject is what gets one comparison: a case or one of its children, on one device and in one variant.
local function draw_subjects(draw, method, device, variant)
  local side = ("%s-%s-%s"):format(method, device, variant)
  local is_odd = method == draw.methods[#draw.methods]
  local function add(id, child, base)
    local subject = { id = id, child = child, side = side, device = device, variant = variant, factor = 1 }
    if variant ~= CONTROL then subject.factor = pick(CHOICES.factor) end
    subject.base = base * SLOWNESS[device]
    subject.gates = not (is_odd and draw.oddity == "ungated")
    subject.is_broken = is_odd and draw.oddity == "broken" and variant == draw.variants[#draw.variants]
    table.insert(draw.subjects, subject)
  end
  -- Every case has a level of its own, so that a comparison with the wrong control shows.
  local base = 10 * method:byte()
  add("Job." .. method, nil, base)
  for i, child in ipairs(draw.children) do
    add(("Job.%s/%s"):format(method, child), child, base + 300 * i)
  end
end

local function draw_run(seed)
  math.randomseed(seed)
  local draw = { seed = seed, subjects = {} }
  for _, feature in ipairs { "variants", "devices", "methods", "children", "units", "better", "retries" } do
    draw[feature] = pick(CHOICES[feature])
  end
  for _, feature in ipairs { "stop_signal", "trials", "fail_on", "oddity" } do
    draw[feature] = pick(CHOICES[feature])
  end
  draw.shards = math.random(#draw.methods)
  for _, method in ipairs(draw.methods) do
    for _, device in ipairs(draw.devices) do
      for _, variant in ipairs(draw.variants) do
        draw_subjects(draw, method, device, variant)
      end
    end
  end
  return draw
end

--- The fewest pairs that settle every comparison: n pairs that all go one way have a p-value of 2 / 2^n.
local function fewest_pairs(draw)
  local comparisons = (#draw.variants - 1) * #draw.devices * #draw.methods * (1 + #draw.children)
  return math.ceil(math.log(2 * comparisons / 0.05, 2))
end

local function recipe_of(draw)
  local recipe = {
    hardware = { boards = { names = draw.devices } },
    variants = {},
    retries = draw.retries,
    trials = fewest_pairs(draw),
    compare = { fail_on = draw.fail_on },
    benchmarks = { Job = { methods = {} } },
  }
  if draw.trials == "auto" then recipe.trials = { min = 10, max = MOST_TRIALS } end
  for _, variant in ipairs(draw.variants) do
    recipe.variants[variant] = json.object {}
  end
  -- The order is kept, since the first variant is the control.
  json.object(recipe.variants, draw.variants)

  local retried_trial = "none"
  if draw.retries > 0 then retried_trial = RETRIED_TRIAL end
  local methods = recipe.benchmarks.Job.methods
  for _, name in ipairs(draw.methods) do
    methods[name] = { run = { "sh", "benchmark", name .. "-{{device}}-{{variant}}", retried_trial, STOPPED_TRIAL } }
  end
  if draw.oddity == "ungated" then methods[draw.methods[#draw.methods]].gate = false end
  return recipe
end

-- Planting the answer

local function planted_milliseconds(subject, trial) return (subject.base + trial) * subject.factor end

local function planted_unit(draw, subject, trial)
  if draw.units == "by variant" and subject.variant == CONTROL then return "s" end
  if draw.units == "by trial" and trial % 2 == 0 then return "s" end
  return "ms"
end

local function plant(box, draw)
  box:add_boards()
  box:write("benchmark", BENCHMARK)
  box:write("tare.json", json.encode(recipe_of(draw)))
  for _, subject in ipairs(draw.subjects) do
    local lines = { box:read(subject.side) }
    for trial = 1, MOST_TRIALS do
      local unit = planted_unit(draw, subject, trial)
      local value = planted_milliseconds(subject, trial) / MILLISECONDS[unit]
      local record = { case = subject.child, name = "cost", value = value, unit = unit, better = draw.better }
      table.insert(lines, ("%d %s\n"):format(trial, json.encode(record)))
    end
    box:write(subject.side, table.concat(lines))
    if subject.is_broken then box:write(subject.side .. ".broken", "") end
  end
end

local function planted_verdict(draw, subject)
  if subject.variant == CONTROL or subject.is_broken then return nil end
  if subject.factor == 1 then return "same" end
  if subject.factor > 1 and draw.better == "lower" then return "worse" end
  if subject.factor < 1 and draw.better == "higher" then return "worse" end
  return "better"
end

local function planted_exit_code(draw, subjects)
  local exit_code = 0
  for _, subject in ipairs(subjects) do
    if subject.is_broken then return 1 end
    if draw.fail_on == "worse" and subject.gates and planted_verdict(draw, subject) == "worse" then exit_code = 4 end
  end
  return exit_code
end

-- Holding a result to the answer

local function name_of(subject) return ("%s %s %s"):format(subject.id, subject.device, subject.variant) end

local function expect_values(draw, subject, case, place)
  t.within(case, { status = "ok" }, place)
  local cost = case.metrics.cost
  if draw.trials == "fixed" then t.within(cost.n, fewest_pairs(draw), place .. " n") end
  local want = {}
  for trial = 1, cost.n do
    want[trial] = planted_milliseconds(subject, trial) / MILLISECONDS[cost.unit]
  end
  t.within(cost.values, want, place .. " values")

  local samples = {}
  for _, trial in ipairs(case.trials) do
    if trial.status == "ok" then table.insert(samples, trial.samples.cost.value) end
  end
  t.within(samples, want, place .. " samples")
end

local function expect_answer(draw, subjects, result, place)
  local cases, comparisons = {}, {}
  for _, case in ipairs(result.cases) do
    cases[name_of(case)] = case
  end
  for _, comparison in ipairs(result.comparisons) do
    local name = name_of { id = comparison.case, device = comparison.device, variant = comparison.treatment }
    comparisons[name] = comparison
  end

  local case_count, comparison_count = 0, 0
  for _, subject in ipairs(subjects) do
    local name = name_of(subject)
    local subject_place = place .. ": " .. name
    if not subject.is_broken then
      expect_values(draw, subject, cases[name], subject_place)
      case_count = case_count + 1
    elseif not subject.child then
      -- A case that fails reports no children.
      t.within(cases[name], { status = "failed" }, subject_place)
      case_count = case_count + 1
    end
    local verdict = planted_verdict(draw, subject)
    if verdict then
      local want = { metric = "cost", control = CONTROL, ratio = subject.factor, verdict = verdict }
      t.within(comparisons[name], want, subject_place)
      comparison_count = comparison_count + 1
    end
  end
  t.within(#result.cases, case_count, place .. ": the number of cases")
  t.within(#result.comparisons, comparison_count, place .. ": the number of comparisons")
end

local function expect_outcome(draw, subjects, outcome, place)
  expect_answer(draw, subjects, outcome.result, place)
  t.within(outcome.exit_code, planted_exit_code(draw, subjects), place .. ": the exit code")
end

-- The two ways to drive tare. Each call writes its result to the file `output`, and gives it with the exit code.

local command_line = { name = "the command line" }

local function call_command(box, words, output)
  local exit_code = box:sh(("tare %s -r json=%s > /dev/null; echo $?"):format(process.quote(words), output))
  assert(box:has(output), box.last.stderr)
  return { result = json.decode(box:read(output)), exit_code = tonumber(exit_code) }
end

function command_line.run(box, options, output)
  local words = { "run", "tare.json", "--workspace", options.workspace }
  if options.shard then table.insert(words, "--shard=" .. options.shard) end
  if options.resume then table.insert(words, "--resume") end
  return call_command(box, words, output)
end

function command_line.import(box, paths, options, output)
  return call_command(box, { "import", "--workspace", options.workspace, table.unpack(paths) }, output)
end

local lua = { name = "Lua" }

local function call_lua(box, name, argument, options, output)
  options.reporter = "json=" .. output
  box:write("call.json", json.encode { name = name, argument = argument, options = options })
  local outcome = box:lua [[
    local call = require("tare.json").decode(require("tare.fs").read "call.json")
    local result, exit_code = require("tare")[call.name](call.argument, call.options)
    return { result = result, exit_code = exit_code }
  ]]
  assert(outcome.result, box.last.stderr)
  return outcome
end

function lua.run(box, options, output) return call_lua(box, "run", "tare.json", options, output) end
function lua.import(box, paths, options, output) return call_lua(box, "import", paths, options, output) end

-- Running a draw

--- Leaves a run that a signal stopped in the middle of a pair.
local function start_and_stop(box, draw, options)
  local words = { "tare", "run", "tare.json", "--workspace", options.workspace }
  if options.shard then table.insert(words, "--shard=" .. options.shard) end
  box:write("state/signal", draw.stop_signal)
  local script = [[sh -c 'echo $$ > state/pid; exec "$@"' sh %s; exit $?]]
  box:sh(script:format(process.quote(words)), STOPPED_EXIT_CODE[draw.stop_signal])
  box:sh "rm -r state/signal state/sent"
end

local function run_once(box, draw, driver, options, output)
  if draw.stop_signal ~= "none" then
    start_and_stop(box, draw, options)
    options.resume = true
  end
  return driver.run(box, options, output)
end

--- A shard has whole methods. Which ones is tare's choice.
local function subjects_of_shard(draw, result)
  local has_method, subjects = {}, {}
  for _, case in ipairs(result.cases) do
    has_method[case.id] = true
  end
  for _, subject in ipairs(draw.subjects) do
    if has_method[subject.id:match "^[^/]+"] then table.insert(subjects, subject) end
  end
  return subjects
end

--- Leaves the whole run as the latest of `workspace`.
local function run_whole(box, draw, driver, workspace)
  box:sh "rm -rf state *.result.json; mkdir state"
  if draw.shards == 1 then return run_once(box, draw, driver, { workspace = workspace }, "whole.result.json") end
  local paths = {}
  for number = 1, draw.shards do
    local options = { workspace = workspace .. number, shard = ("%d/%d"):format(number, draw.shards) }
    paths[number] = number .. ".result.json"
    local outcome = run_once(box, draw, driver, options, paths[number])
    expect_outcome(draw, subjects_of_shard(draw, outcome.result), outcome, driver.name .. ", shard " .. number)
  end
  return driver.import(box, paths, { workspace = workspace }, "whole.result.json")
end

local function check_draw(box, draw)
  plant(box, draw)
  for i, driver in ipairs { command_line, lua } do
    local workspace = ("workspace%d-"):format(i)
    expect_outcome(draw, draw.subjects, run_whole(box, draw, driver, workspace), driver.name)

    local reported = call_command(box, { "report", "--workspace", workspace }, "exported.result.json")
    expect_answer(draw, draw.subjects, reported.result, driver.name .. ", then report")
    t.within(reported.exit_code, 0, driver.name .. ", then report: the exit code")

    local options = { workspace = workspace .. "import" }
    local imported = driver.import(box, { "exported.result.json" }, options, "imported.result.json")
    expect_outcome(draw, draw.subjects, imported, driver.name .. ", then export and import")
  end
end

local function describe(draw)
  local features = {}
  for feature, choice in pairs(draw) do
    if feature ~= "subjects" then features[feature] = choice end
  end
  local text = "drawn: %s\nrecipe: %s\nTARE_SEEDS=%d-%d repeats it"
  return text:format(json.encode(features), json.encode(recipe_of(draw)), draw.seed, draw.seed)
end

local function chosen_seeds()
  local range = os.getenv("TARE_SEEDS")
  if not range then return USUAL_SEEDS end
  local first, last = range:match "^(%d+)%-(%d+)$"
  assert(first, "TARE_SEEDS must be two numbers, as in 1-500")
  local seeds = {}
  for seed = tonumber(first), tonumber(last) do
    table.insert(seeds, seed)
  end
  return seeds
end

for _, seed in ipairs(chosen_seeds()) do
  t.test(("the run of seed %d gives its planted answer everywhere"):format(seed), function(box)
    local draw = draw_run(seed)
    local ok, problem = pcall(check_draw, box, draw)
    if not ok then error(problem .. "\n" .. describe(draw), 0) end
  end)
end

t.finish()
