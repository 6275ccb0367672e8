--- `kill -9` at random moments, each followed by `--resume`.
local json = require "tare.json"
local t = require "sandbox"

local KILLS = (os.getenv("TARE_SANITIZE") or "") == "" and 200 or 20
local TRIALS = 10 * KILLS

t.test("no finished trial is lost or doubled, and the store stays whole", function(box)
  box:write(
    "tare.yaml",
    ("trials: %d\nbenchmarks: {A: {methods: {m: %s}}}"):format(
      TRIALS,
      "{run: 'echo $LIFE {{trial}} >> started; echo $LIFE', metrics: {life: {match: '(.+)'}}}"
    )
  )
  math.randomseed(9)
  local script = { "export LIFE=0; tare run & until [ -s started ]; do sleep 0.01; done; kill -9 $!; wait $!" }
  for life = 1, KILLS do
    -- Some die as they open the store, and the others once they run trials.
    local await = life % 2 == 0 and "until grep -q ^$LIFE' ' started || ! kill -0 $!; do :; done; " or ""
    script[life + 1] = ("LIFE=%d; tare run --resume & %ssleep %.4f; kill -9 $!; wait $!"):format(
      life,
      await,
      math.random() * (life % 2 == 0 and 0.02 or 0.05)
    )
  end
  box:write("kills", table.concat(script, "\n") .. "\nLIFE=999; tare run --resume -r json=r.json")
  box:sh "sh kills"

  local lives, last = {}, 0
  for life, number in box:read("started"):gmatch("(%d+) (%d+)") do
    life, number = tonumber(life), tonumber(number)
    assert(number == last + 1 or number == last and life ~= lives[number], "only the trial in flight is repeated")
    lives[number], last = life, number
  end
  local case = json.decode(box:read "r.json").cases[1]
  t.same({ #case.trials, case.metrics.life.values }, { TRIALS, lives })
  assert(lives[TRIALS] > KILLS / 2, "the run ended before most of the kills")
  local check = "import sqlite3; print(*sqlite3.connect('ws/tare.db').execute('pragma integrity_check').fetchone())"
  t.same(box:execute({ "python3", "-c", check }).stdout, "ok\n")
end)

t.finish()
