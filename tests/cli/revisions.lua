--- Under --against, each side runs its own code, is built alike, and answers for its own changes.
local t = require "sandbox"

local COST = "metrics: {cost: {match: 'c=(\\S+)', better: lower}}\ntrials: 6\n"
local GATE = "--fail-on worse,missing"

local function recipe(command, more)
  return COST .. ("benchmarks: {A: {methods: {m: '%s'}}}\n"):format(command) .. (more or "")
end

local function commit(box, message)
  box:write("message", message or "change")
  box:sh "test -d .git || { git init -qb main; printf 'cache\\nmessage\\n*.json\\n' >> .git/info/exclude; }; git add -A; git commit -q --allow-empty -F message"
end

local function against(box, ...) return box:result { "run", "--against", ... } end
local function ratio(result) return math.floor(result.comparisons[1].ratio * 100 + 0.5) / 100 end

t.test("a build and a search path see the side's own folder", function(box)
  box:write("tare.yaml", recipe("cat made", 'build: cp "$(printenv PWD)/cost" made; cp {{tare.root}}/cost also'))
  box:write(".gitignore", "made\nalso\n")
  box:sh "echo c=100 > cost; mkdir bin; echo 'echo c=10' > bin/tool; chmod +x bin/tool"
  commit(box)
  box:sh "echo c=300 > cost; echo 'echo c=20' > bin/tool"
  t.same(ratio(against(box, "main")), 3)
  box:sh "sed -i 's/cat made/cat also/' tare.yaml"
  t.same(ratio(against(box, "main")), 3)
  box:write("tare.yaml", recipe "tool; true")
  box:sh('PATH="$PWD/bin:$PATH" tare run --against main ' .. GATE, 4)
end)

t.test("a search path is moved even where the recipe adds to it", function(box)
  box:write("tare.yaml", recipe("tool; true", "env: {PATH: '{{env.PATH}}:/opt'}"))
  box:sh "mkdir bin; echo 'echo c=10' > bin/tool; chmod +x bin/tool"
  commit(box)
  box:sh "echo 'echo c=20' > bin/tool"
  box:sh('PATH="$PWD/bin:$PATH" tare run --against main ' .. GATE, 4)
end)

t.test("a kept build is used again only under the same settings", function(box)
  local build = "vars: {speed: 1}\nbuild: test -e made || echo c={{speed}}$CFLAGS > made"
  box:write("tare.yaml", recipe("cat made", build))
  box:write(".gitignore", "made\n")
  commit(box)
  local function state(...) return against(box, "main", ...).run.environment.builds.main end
  t.same({ state(), state(), state "--rebuild" }, { "fresh", "kept", "fresh" })
  t.holds(box:sh "tare run --against main", "The build of main was kept")

  box:sh "rm made"
  t.same(ratio(against(box, "main", "--set", "speed=7")), 1)
  box.env.CFLAGS = "5"
  t.holds(against(box, "main", "--set", "speed=7").run.warnings, "the working tree may have kept")
  t.same(ratio(against(box, "main", "--set", "speed=7", "--at", ".")), 1)
end)

t.test("a checkout that a killed git left locked mends itself", function(box)
  box:write("tare.yaml", recipe "cat cost")
  box:sh "echo c=1 > cost"
  commit(box)
  against(box, "main")
  box:sh 'for git in "$TARE_CACHE"/repos/*/*/.git; do touch "$git/index.lock" "$git/../../mirror.git/config.lock"; echo c=9 > "$git/../cost"; done'
  t.same(ratio(against(box, "main")), 1)
end)

t.test("a branch is held against its merge base, or is warned", function(box)
  box:write("tare.yaml", recipe "cat cost")
  box:sh "echo c=100 > cost"
  commit(box)
  box:sh "git branch topic; echo c=40 > cost; git commit -qam faster; git switch -q topic"
  t.holds(against(box, "main").run.warnings, "`--against main...`")
  local result = against(box, "main...")
  t.same(ratio(result), 1)
  t.lacks(result.run.warnings, "--against")
  t.same(ratio(against(box, "topic...", "--at", "main")), 0.4)
  t.holds(box:tare({ code = 2, "run", "--against", "topic...main" }).stderr, "--against topic... --at main")
  box:sh "git switch -q --orphan apart; git checkout -q main -- .; git commit -qm apart"
  t.holds(box:tare({ code = 2, "run", "--against", "main..." }).stderr, "no commit in common")
end)

t.test("`--at .` copies the working tree as it stands, to a path like the control's", function(box)
  box:write("tare.yaml", recipe "sh measure")
  box:write("measure", "here=$(pwd -P); echo c=${#here}; ls -R | xargs; test -x tool -a -L link || exit 1\n")
  box:write(".gitignore", "ignored\n")
  box:sh "touch tool deleted; chmod +x tool; ln -s tool link"
  commit(box)
  box:sh "rm deleted; mkdir new; touch 'new/un tracked' ignored"
  local result = against(box, "main", "--at", ".")
  local log = box:read(result:case("A.m", "working tree").trials[1].log)
  t.same(ratio(result), 1)
  t.holds(log, "un tracked")
  t.lacks(log, "deleted", "ignored")
  t.same(box:sh "git status --porcelain", " D deleted\n?? new/\n")
end)

t.test("a small sure change between unlike paths names `--at .`", function(box)
  box:write("tare.yaml", recipe "cat cost")
  box:sh "echo c=100 > cost"
  commit(box)
  box:sh "echo c=105 > cost"
  t.holds(against(box, "main").run.warnings, "`--at .`")
  t.lacks(against(box, "main", "--at", ".").run.warnings, "--at")
end)

local BENCH = [[
import library
class B:
    def work(self): print("c=%d" % library.COST)
]]

--- A package in src, and an environment whose site-packages has what the script `install` puts there.
local function python_project(box, install)
  box:needs "python3"
  box:write("src/library/__init__.py", "from .inner import COST\n")
  box:write("src/library/inner.py", "COST = 10\n")
  box:write("measure.py", "import library\nprint('c=%d' % library.COST)\n")
  box:write("bench.py", BENCH)
  box:write(".gitignore", ".venv\n__pycache__\n")
  box:write("tare.yaml", recipe ".venv/bin/python measure.py")
  commit(box)
  box:write("src/library/inner.py", "COST = 40  # slower\n")
  box:sh("top=$PWD; python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; " .. install)
end

t.test("an editable install gives each side its own package", function(box)
  python_project(box, 'echo "$top/src" > editable.pth')
  t.same(ratio(against(box, "main")), 4)
  t.same(ratio(against(box, "main", "--at", ".")), 4)
  box:write("tare.yaml", COST .. "benchmarks: {B: {python: bench.B, interpreter: .venv}}")
  t.same(ratio(against(box, "main")), 4)
end)

t.test("a build imports its own side's package, and never installs into the user's environment", function(box)
  python_project(box, 'echo "$top/src" > editable.pth')
  box:write("tare.yaml", recipe("cat made", "build: .venv/bin/python measure.py > made"))
  t.same(ratio(against(box, "main")), 4)
  box:write("tare.yaml", recipe("cat made", "build: touch .venv/altered; true install"))
  box:sh "tare run --against main --at . || true"
  t.same(box:has ".venv/altered", false)
  box:write("tare.yaml", recipe("echo c=1", "build: python3 -m venv --without-pip .venv"))
  t.same(ratio(against(box, "main")), 1)
end)

t.test("a folder of dependencies that git ignores is shared, with a warning", function(box)
  python_project(box, 'echo "$top/src" > editable.pth')
  box:sh "mkdir deps; touch deps/helper.py; echo deps >> .gitignore"
  box:write("tare.yaml", recipe '.venv/bin/python -c "import helper, measure"')
  box.env.PYTHONPATH = box:path "deps"
  local result = against(box, "main")
  t.same(ratio(result), 4)
  t.holds(result.run.warnings, "PYTHONPATH points into the working tree")
end)

t.test("an editable install that works by a finder is held to the side too", function(box)
  python_project(box, 'echo "$top" > top; echo "import finder" > editable.pth')
  box:write(
    "finder.py",
    [[
    import importlib.util, os, sys
    class Finder:
        @staticmethod
        def find_spec(name, path=None, target=None):
            top = open(os.path.dirname(__file__) + "/top").read().rstrip("\n")
            if name == "library":
                return importlib.util.spec_from_file_location(name, top + "/src/library/__init__.py")
    sys.meta_path.insert(0, Finder)
  ]]
  )
  box:sh "mv finder.py .venv/lib/*/site-packages"
  t.same(ratio(against(box, "main")), 4)
end)

t.test("a copy that was installed from one side is not taken for the other's", function(box)
  python_project(
    box,
    [[cp -R "$top/src/library" .; mkdir library-1.dist-info; echo library/inner.py,, > library-1.dist-info/RECORD
    printf '{"url": "file://%s", "dir_info": {}}' "$top" > library-1.dist-info/direct_url.json]]
  )
  t.holds(box:sh("tare run --against main " .. GATE, 4), "1 not compared", "pip install -e")
end)

t.test("a benchmark that the change adds is new, and one that the control cannot run is missing", function(box)
  box:write("bench.lua", "return { first = function() end }")
  box:write("tare.yaml", "trials: 2\nbenchmarks:\n  L: {lua: bench.lua}\n  S: {methods: {old: 'true'}}\n")
  commit(box)
  box:write("bench.lua", "return { first = function() end, second = function() end }")
  box:write(
    "tare.yaml",
    [[
    trials: 2
    compare: {threshold: 50%}
    benchmarks:
      L: {lua: bench.lua}
      S: {methods: {old: 'true', runs: 'true'}}
      N: {setup: test -e added, methods: {m: 'true'}}
  ]]
  )
  box:sh "touch added"
  local result = against(box, "main", "--fail-on", "worse,missing")
  t.same({ result.run.gate.new, result.run.gate.compared }, { { "L.second", "N.m" }, 3 })
  t.same({ result.run.status, result:case("L.second", "main").status }, { "ok", "skipped" })
  t.holds(result.run.warnings, "own file, bench.lua, differs", "the threshold from 2% to 50%")
  box:sh "tare report -r json=out.json; tare import out.json; tare run --resume latest~1"

  box:write("tare.yaml", "trials: 2\nbenchmarks: {S: {methods: {old: test -e added}}}\n")
  result = box:result { code = 4, "run", "--against", "main", "--fail-on", "worse,missing" }
  t.same(result.run.gate.missing, { "S.old" })
  t.holds(result.run.warnings, "the change removes the benchmark L", "the change alters `S.old`")
end)

t.test("a trailer accepts a regression only while its commit is between the sides", function(box)
  box:write("tare.yaml", recipe("cat cost", "compare: {fail_on: worse}"))
  box:sh "echo c=100 > cost"
  commit(box)
  box:sh "tare run --label b=main; echo c=180 > cost"
  commit(box, "Check the bounds\n\nTare-Accept: A.m=+80%\nTare-Accept: A.m\n\nMore words.\n")
  local result = against(box, "HEAD~")
  t.same(result.run.gate.accepted, { "A.m" })
  t.holds(result.run.warnings, "is ignored")
  box:sh "tare run --baseline b=main; echo c=200 > cost"
  box:sh("tare run --against HEAD", 4)
  box:sh("tare run --against HEAD~", 4)
end)

t.test("bisect starts from the merge base, and goes into a merge", function(box)
  box:write("tare.yaml", recipe "echo c=$(($(cat one) * $(cat two)))")
  box:sh "echo 10 > one; echo 10 > two"
  commit(box)
  -- The main line gets faster while the topic is away, so the topic's commits look slow beside the merge's parent.
  box:sh [[
    git switch -qc release; git commit -q --allow-empty -m release; git tag v1
    git switch -qc topic main; git commit -q --allow-empty -m harmless; echo 30 > two; git commit -qam culprit
    git commit -q --allow-empty -m later; git switch -q main; echo 8 > one; git commit -qam faster
    git merge -q --no-ff topic -m joined; git commit -q --allow-empty -m last
  ]]
  local said = box:sh "tare bisect --good v1"
  t.holds(said, "merge base", " is good; ", " is bad; ", "remain")
  t.holds(said:match "([^\n]*)\n$", "culprit")
  t.holds(box:sh("tare bisect --good v1 --first-parent"):match "([^\n]*)\n$", "joined")
end)

t.finish()
