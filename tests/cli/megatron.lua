--- Megatron's logs, the drop-in for their summary, and the recipe.
local t = require "sandbox"

local function step(number, time, loss, unit)
  local field = loss and " lm loss: " .. loss .. " |" or ""
  return ("[default7]: iteration %5d/  100 | consumed samples: 8 | elapsed time per iteration (%s): %s | global batch size: 8 |%s grad norm: nan |\n"):format(
    number,
    unit or "ms",
    time,
    field
  )
end

local function evaluation(where, loss)
  return (" validation loss at %s | lm loss value: %.6E | lm loss PPL: %.6E | \n"):format(where, loss, math.exp(loss))
end

local LOG = step(10, "300.0", "9.0E+00")
  .. evaluation("iteration 10", 8)
  .. step(20, "0.1", nil, "s")
  .. step(30, "200.0", "7.5E-01")
  .. evaluation("iteration 30 on validation set", 0.5)
  .. evaluation("iteration 30 on test set", 0.4)

local function import(box, log, code)
  return box:result({ "import", "--format", "megatron", box:write("te.txt", log), code = code }):case "te"
end

t.test("step times and curves are series, and the loss is the last that is not of the test set", function(box)
  local case = import(box, LOG)
  local samples = case.trials[1].samples
  t.same({ samples.step_time, samples.loss }, {
    { value = 200, series = { 300, 100, 200 }, steps = { 10, 20, 30 } },
    { value = 0.5, series = { 8, 0.5 }, steps = { 10, 30 } },
  })
  t.same({ samples.train_loss.value, #samples.train_loss.series, samples.perplexity.value }, { 0.75, 2, 1.648721 })
end)

t.test("a log that is cut short, restarted or diverged", function(box)
  for _, cut in ipairs { step(40, "9999.9"):match "^.*: 99", evaluation("iteration 40", 9):match "^.*PPL: 8%.1" } do
    local case = import(box, LOG .. cut)
    t.same({ case.status, case.metrics.step_time.mean, case.metrics.loss.mean }, { "ok", 200, 0.5 })
  end
  t.holds(import(box, LOG .. LOG).warnings, "2 runs")
  local garbled = import(box, LOG .. step(40, "1[rank3]:Warn") .. step(50, "200.0", "4.0[rank3]"))
  t.same({ garbled.metrics.step_time.mean, garbled.metrics.train_loss.mean }, { 200, 0.75 })
  t.holds(garbled.warnings, "step_time: 1 step line(s)")
  local split =
    "trials: 1\nbenchmarks: {A: {methods: {m: {parse: megatron, run: grep valid te.txt; grep elapsed te.txt >&2}}}}"
  t.same(box:run(split):values("A.m", "loss"), { 0.5 })
  local diverged =
    import(box, LOG .. " validation loss at iteration 40 | lm loss value: NAN | lm loss PPL: 4.851652E+08 |\n")
  t.same({ diverged.metrics.loss.values, diverged.metrics.perplexity.values }, { {}, {} })
  t.same(import(box, step(1, "5.0", "1.0E+00")).metrics.loss, nil)
  t.holds(import(box, "Traceback\n", 1).message, "no step line")
end)

t.test("the drop-in writes the tables, the history and the plots", function(box)
  box:write("te/ci_logs/gpt3/te.txt", LOG)
  box:write("te/ci_logs/gpt3/no eval.txt", step(1, "5.0"))
  box:write("te/ci_logs/stray.txt", "stray")
  box:write("te/ci_logs/gpt3/te.log", "a side file")
  box:write("te/ci_logs/gpt3/README.md", "notes")
  box:write("history/10.txt", "gpt3 te 2.0 7.39 20.0\r\n\r\ngpt3 old name 1.0 2.72 10.0\r\nbroken\r\n")
  box:write("history/9.txt", "gpt3 te 3.0 20.09 30.0\n")
  box.env.TE_PATH, box.env.CI_PIPELINE_ID = box:path "te", "11"
  local done = box:tare { "compat", "megatron", "--history-dir=history", "-r", "json=r.json" }
  t.same(
    done.stdout,
    table.concat({
      "+------------------------------------------------------+",
      "|                         gpt3                         |",
      "+---------+------+------------+------------------------+",
      "|  Config | Loss | Perplexity | Avg time per step (ms) |",
      "+---------+------+------------+------------------------+",
      "| no eval | nan  |    nan     |          5.0           |",
      "|    te   | 0.5  |    1.65    |         200.0          |",
      "+---------+------+------------+------------------------+\n",
    }, "\n")
  )
  t.same(box:read "history/11.txt", "gpt3 no%20eval nan nan 5.0\ngpt3 te 0.5 1.65 200.0\n")
  t.holds(done.stderr, "10.txt", "broken")
  t.holds(box:read "r.json", '"pipeline":"11"', '"id":"gpt3/te"')

  box:write("te/ci_logs/gpt3/crashed.txt", "")
  done = box:execute({
    "sh",
    "-c",
    'PATH=/nowhere exec "$(PATH=$0 command -v tare)" compat megatron --history-dir history',
    box.env.PATH,
  }, 1)
  t.holds(done.stdout .. done.stderr, "| crashed |", "failed", "charts stay SVG")
  t.lacks(box:read "history/11.txt", "crashed")
  local plot = box:read "history/plots/gpt3_perf.svg"
  t.holds(plot, "gpt3 perf", "Time per step (ms)", "Last 100 runs", ">no eval<", ">old name<")
  local first, second, third = plot:match('d="M%S+ (%S+)L%S+ (%S+)L%S+ (%S+)"')
  assert(second - first > 0 and first - third > 0, "pipeline 9 comes before 10, whatever the files' times")
  t.holds(box:tare({ "compat", "megatron", "--log-dir", "nowhere", code = 2 }).stderr, "nowhere")
  t.holds(box:tare({ "compat", "megatron", "--logdir", "x", code = 2 }).stderr, '"--log-dir"?')
  t.needs "rsvg-convert"
  t.same(box:read("history/plots/gpt3_loss.png"):sub(2, 4), "PNG")
end)

t.test("recipes/megatron.yaml runs a script and checks its loss", function(box)
  local recipe, script = t.source .. "/recipes/megatron.yaml", box:write("train.sh", 'cat "$1"')
  local function run(log, code)
    return box:result({
      "run",
      recipe,
      "--set",
      "script=" .. script,
      "--set",
      "arguments=" .. box:write("log", log),
      code = code,
    }).cases[1]
  end
  t.same(run(LOG).metrics.step_time.values, { 150 })
  t.holds(run(LOG .. evaluation("iteration 40", 11), 1).message, "above the maximum")
end)

t.finish()
