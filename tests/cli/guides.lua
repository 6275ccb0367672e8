--- Runs the README and the guides as a reader would. The files, commands and output all come from the pages.
---
--- | A block in | What the test does with it |
--- | --- | --- |
--- | `sh` | Runs each line. It must exit with 0, unless it ends in a comment such as `# exits 4` |
--- | `text` | Finds each line in what the block before it printed, whatever the figures. `...` is passed over |
--- | Another language | Writes it to the file that its first line names. If that file is there, it must hold the block |
local fs = require "tare.fs"
local process = require "tare.process"
local system = require "tare.system"
local t = require "sandbox"

--- The only commands that are not run here, each with the reason.
local NOT_RUN = {
  ["scripts/build && build/tare run recipes/compression.yaml"] = ".ci/run builds tare, and examples.lua runs the recipe",
  ["scripts/test"] = ".ci/run runs it, and it would run this test again",
}

-- Reading the pages

local function lines_of(text) return (text:gsub("\n?$", "\n", 1)):gmatch "(.-)\n" end

--- The anchor that GitHub gives a heading.
local function anchor_of(heading)
  local plain = heading:gsub("%[(.-)%]%b()", "%1"):lower()
  return (plain:gsub("[^%w _%-]", ""):gsub(" ", "-"))
end

--- Splits a page into its fenced blocks, the lines outside them, and the anchors of its headings.
--- A block's `section` is the page with the anchor of the last heading of the first or second level.
local function read_page(name)
  local page = { blocks = {}, prose = {}, anchors = {} }
  local section, block
  for line in lines_of(assert(fs.read(t.source .. "/" .. name))) do
    local language = line:match "^%s*```(%S*)"
    if language and block then
      block = nil
    elseif language then
      block = { language = language, page = name, section = section, lines = {} }
      table.insert(page.blocks, block)
    elseif block then
      table.insert(block.lines, line)
    else
      table.insert(page.prose, line)
      local level, heading = line:match "^(#+) (.*)"
      if heading then page.anchors[anchor_of(heading)] = true end
      if heading and #level <= 2 then section = name .. "#" .. anchor_of(heading) end
    end
  end
  return page
end

--- The README and the Markdown files under a folder.
local function readme_and(folder)
  local names = { "README.md" }
  for _, path in ipairs(fs.files(t.source .. "/" .. folder)) do
    if path:find "%.md$" then table.insert(names, path:sub(#t.source + 2)) end
  end
  return names
end

--- The blocks of a whole page, or of a section such as `README.md#limits`.
local function blocks_of(place)
  local blocks = {}
  for _, block in ipairs(read_page(place:match "[^#]+").blocks) do
    if place == block.page or place == block.section then table.insert(blocks, block) end
  end
  assert(blocks[1], place .. " has no blocks")
  return blocks
end

-- Following a page

--- What stays of a line of output from run to run: its words, without ids, figures, units and intervals.
local function words_of(line)
  line = line:gsub("%f[%w]" .. ("%x"):rep(8) .. "%x*%f[%W]", "0")
  line = line:gsub(" %([^()]* to [^()]*%)", ""):gsub(" %([^()]* pairs%)", "")
  line = line:gsub("Sum%-%d+", "Sum") -- Go adds the number of CPUs to a name.
  line = line:gsub("[+-]?%d[%d.]*", "0"):gsub("0%%", "0"):gsub("0×", "0")
  for _, unit in ipairs { "ns", "µs", "ms", "s", "KiB", "MiB" } do
    line = line:gsub("0 " .. unit .. "%f[%W]", "0")
  end
  return (line:gsub("%s+", " "))
end

--- Each shown line must have been printed, in the same order.
local function hold_output(block, printed)
  local next_printed = lines_of(printed)
  for _, shown in ipairs(block.lines) do
    if shown ~= "..." and shown ~= "" then
      repeat
        local line = next_printed()
        if not line then
          error(("%s shows\n%s\nbut the commands printed\n%s"):format(block.section, shown, printed), 0)
        end
      until words_of(line) == words_of(shown)
    end
  end
end

--- Runs lines of shell in the reader's folder, which `cd` changes for the later blocks too. Gives all that they printed.
local function run_commands(box, reader, lines)
  local script = { "exec 2>&1", "cd " .. process.quote { reader.folder } }
  for _, line in ipairs(lines) do
    local wanted = line:match "# exits (%d+)$" or 0
    table.insert(script, line)
    table.insert(
      script,
      ('code=$?; [ $code = %d ] || { echo "the exit code is $code, not %d"; exit 1; }'):format(wanted, wanted)
    )
  end
  table.insert(script, "pwd > " .. process.quote { box:path ".folder" })
  box:write(".commands", table.concat(script, "\n") .. "\n")

  local printed
  if reader.server then
    printed = box:with_server(t.server(reader.server), reader.connect .. "; sh .commands")
  else
    printed = box:sh "sh .commands"
  end
  reader.folder = box:read(".folder"):match "[^\n]+"
  return printed
end

local function write_file(reader, block)
  local name = block.lines[1]:match "^# (%S+)$" or block.lines[1]:match "^// (%S+)$"
  assert(name, block.section .. " has a block that does not name its file")
  local path, content = fs.join(reader.folder, name), table.concat(block.lines, "\n", 2) .. "\n"
  if fs.kind(path) then
    t.holds(fs.read(path), content)
  else
    assert(fs.write(path, content))
  end
end

local function follow(box, reader, block)
  if block.language == "sh" then
    -- A guide may start with the README's example. That is slow, so it runs once, and both pages are held to it.
    local commands = table.concat(block.lines, "\n")
    if commands ~= reader.last_commands then reader.printed = run_commands(box, reader, block.lines) end
    reader.last_commands = commands
  elseif block.language == "text" then
    hold_output(block, reader.printed)
  else
    write_file(reader, block)
  end
end

--- The pages and sections that some test follows.
local followed = {}

--- Follows pages or sections, one after the other, in one sandbox. `prepare(box, reader)` makes what they take the reader
--- to have. It may name a `reader.server` to run beside the commands, with the shell code that must `connect` to it.
--- `check(box, reader)` looks at what the pages' prose says has happened.
local function guide(places, prepare, check)
  for _, place in ipairs(places) do
    followed[place] = true
  end
  t.test(table.concat(places, ", "), function(box)
    local reader = { folder = box.dir }
    prepare(box, reader)
    for _, place in ipairs(places) do
      for _, block in ipairs(blocks_of(place)) do
        follow(box, reader, block)
      end
    end
    if check then check(box, reader) end
  end)
end

-- What the reader has

local function checkout(box)
  box:execute { "cp", "-r", t.source .. "/examples", t.source .. "/recipes", "." }
  box:sh "mkdir build"
end

local function nothing() end

local function commit(box)
  box:sh "printf 'ws\ncache\n.*\n__pycache__\n' > .gitignore; git init -qb main; git add .; git commit -qm one"
end

--- Writes the files that a section shows, so that they can be committed before its commands run.
local function write_shown_files(box, section)
  for _, block in ipairs(blocks_of(section)) do
    if block.language ~= "sh" and block.language ~= "text" then write_file({ folder = box.dir }, block) end
  end
end

--- A Python project with the benchmarks of a section, whose working tree is far slower than `main`.
local function slowed_python(box, section)
  write_shown_files(box, section)
  box:write("lists.py", "def unique(items): return list(dict.fromkeys(items))\n")
  commit(box)
  box:write("lists.py", "def unique(items): return [x for i, x in enumerate(items) if x not in list(items[:i])]\n")
end

local function go_outputs(box)
  for name, nanoseconds in pairs { ["old.txt"] = 100, ["new.txt"] = 1000 } do
    local lines = { "goos: linux", "pkg: example.org/sums" }
    for round = 1, 5 do
      table.insert(lines, ("BenchmarkSum-2 \t1000\t%d ns/op"):format(nanoseconds + round))
    end
    box:write(name, table.concat(lines, "\n") .. "\nPASS\n")
  end
end

-- The README

guide({ "README.md#tare", "docs/guides/find-the-cause.md" }, function(box)
  box:needs "perf"
  checkout(box)
end, function(box) t.holds(box:read "build/demo/why.html", "find_slot") end)

guide(
  { "README.md#a-recipe" },
  function(box) box:write("train.py", 'for step in range(5): print(f"step {step}: 12 ms loss=2")\n') end,
  function(box) t.holds(box:read "report.html", "Train.small[batch=128]") end
)

--- For each row of the README's table: what the reader has, and what the row's command must then do.
local ROWS = {
  ["Commands to time"] = { prepare = nothing, prints = "against gzip -1 -c /bin/bash: zstd -c /bin/bash" },
  ["pytest, asv, Go, cargo or Google Benchmark"] = {
    prepare = function(box)
      -- A tracked value needs no timing loop, so this row is quick.
      box:write("asv.conf.json", '{"version": 1, "repo": "."}')
      box:write("benchmarks/__init__.py", "import sizes\ndef track_size(): return sizes.SIZE\n")
      box:write("sizes.py", "SIZE = 1\n")
      commit(box)
      box:write("sizes.py", "SIZE = 20\n")
    end,
    code = 4,
    prints = "worse: value of Asv.track_size",
  },
  ["A slowdown since a release"] = {
    prepare = function(box)
      box:write(
        "tare.yaml",
        [[benchmarks: {A: {methods: {m: {run: cat cost, metrics: {cost: {match: '(\d+)', better: lower}}}}}}]]
      )
      box:write("cost", "1\n")
      commit(box)
      box:sh "git tag v1.2; echo 2 > cost; git commit -qam Slow; git commit -q --allow-empty -m Later"
    end,
    prints = " Slow\n",
  },
  ["Results from before and after"] = { prepare = go_outputs, prints = "worse: time of BenchmarkSum" },
  ["A file from Megatron, vLLM, JMH or the like, or a CSV"] = {
    prepare = function(box) box:write("results.csv", "name,time_ms\nparse,12\nparse,13\n") end,
    prints = "1 case, 2 trials",
  },
  ["A recipe, and want a part of it"] = { prepare = checkout, prints = "Gzip.decompress[level=1]" },
  ["No benchmarks yet"] = { prepare = nothing, prints = "ok: tare, 3 cases" },
}

local rows_found = {}
for _, line in ipairs(read_page("README.md").prose) do
  local has, command = line:match "^| ([^|]+) | `([^`]+)`"
  if has then
    rows_found[has] = true
    t.test("README.md: I have " .. has, function(box)
      local row = assert(ROWS[has], "this row needs an entry in ROWS")
      row.prepare(box)
      t.holds(box:sh("exec 2>&1; " .. command, row.code), row.prints)
    end)
  end
end

-- The guides

guide({ "docs/guides/gate-a-pull-request.md" }, checkout, function(box)
  t.holds(box:read "build/gate/report.md", "Words.count", "accepted")
  -- The workflow cannot run here. It is the example whose action tests/services/github.lua runs.
  t.holds(box:read "examples/github/gate.yml", box:read "build/gate/.github/workflows/gate.yml")
end)

guide({ "docs/guides/from-hyperfine.md" }, function(box) box:needs "hyperfine" end)

guide({ "docs/guides/from-python.md#pytest" }, function(box)
  t.needs("pytest-benchmark", "/usr/bin/python3 -c 'import pytest_benchmark'")
  slowed_python(box, "docs/guides/from-python.md#pytest")
end)

guide({ "docs/guides/from-python.md#asv" }, function(box)
  box:write("asv.conf.json", '{"version": 1, "repo": "."}')
  box:write("benchmarks/__init__.py", "")
  slowed_python(box, "docs/guides/from-python.md#asv")
end)

guide({ "docs/guides/from-go-or-rust.md#go" }, function(box)
  box:needs "go"
  box.env.GOCACHE, box.env.GOFLAGS = t.built "go-cache", "-buildvcs=false"
  local source = "package sums\nvar Sink int\nfunc Sum() { for i := 0; i < %d; i++ { Sink = Sink*31 + i } }\n"
  write_shown_files(box, "docs/guides/from-go-or-rust.md#go")
  box:write("go.mod", "module example.org/sums\n\ngo 1.19\n")
  box:write("sums.go", source:format(100))
  commit(box)
  box:write("sums.go", source:format(1000))
  go_outputs(box)
end)

guide({ "docs/guides/from-go-or-rust.md#rust" }, function(box)
  box:needs "cargo"
  box.env.RUSTUP_HOME = os.getenv "RUSTUP_HOME" or os.getenv "HOME" .. "/.rustup"
  box:write("Cargo.toml", '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n')
  box:write("src/lib.rs", "pub fn sum(last: u64) -> u64 { (0..last).sum() }\n")
end)

guide({ "docs/guides/gate-a-training-run.md" }, checkout, function(_, reader)
  -- The seed is fixed, so these figures are the same in every run.
  t.holds(reader.printed, "0.1910", "at step 61 is 3.779, where golden.json has 1.270")
end)

guide(
  { "docs/guides/size-a-server.md" },
  checkout,
  function(box) t.holds(box:read "build/server/latency.svg", "<svg", "workers") end
)

--- Follows the start of the guide to hardware and one of its sections. Each of `devices` must then have passed both cases.
local function hardware(anchor, devices, prepare)
  local page = "docs/guides/other-hardware.md#"
  guide({ page .. "run-on-gpus-hosts-phones-or-a-cluster", page .. anchor }, function(box, reader)
    box:write("bench", '#!/bin/sh\necho "$1"\n')
    box:sh "chmod +x bench"
    prepare(box, reader)
  end, function(box)
    local result = box:result { "report" }
    t.same({ result.run.status, #result.cases }, { "ok", 2 * devices })
  end)
end

hardware("gpus", 3, function(box)
  box.env.FAKE_GPU, box.env.CUDA_VISIBLE_DEVICES = box.dir, "0,1,2"
  box.env.LD_LIBRARY_PATH = fs.parent(system.program()) .. "/tests"
end)

hardware("other-hosts", 2, function(box, reader)
  box:needs "sshd"
  -- This ssh knows the guide's two hosts as names of the test's server.
  box:write("client/ssh", '#!/bin/sh\nexec /usr/bin/ssh -F "$HOME/ssh_config" "$@"\n')
  box:sh "chmod +x client/ssh"
  reader.server = "sshd"
  reader.connect = [[sed -i 's/^Host one two/Host big1 big2/' ssh_config; export PATH="$PWD/client:$PATH"]]
end)

hardware("android-phones", 2, function(_, reader)
  t.needs(
    "root, adb, mksh, toybox and scripts/adbd",
    ("unshare -mpf true && command -v adb mksh toybox && test -d '%s/build/tools/adbd'"):format(t.source)
  )
  reader.server, reader.connect = "phones", "export ANDROID_ADB_SERVER_PORT=$PORT"
end)

hardware("a-slurm-cluster", 1, function(_, reader)
  t.needs("Slurm and munge", "PATH=$PATH:/usr/sbin command -v slurmctld slurmd munged sbatch")
  reader.server, reader.connect = "slurm", "export SLURM_CONF=$(cat slurm-conf)"
end)

-- The pages as a whole

t.test("every block is followed, or has a reason not to be", function()
  local excused = {}
  for _, name in ipairs(readme_and "docs/guides") do
    for _, block in ipairs(read_page(name).blocks) do
      if not followed[block.page] and not followed[block.section] then
        for _, line in ipairs(block.lines) do
          local command = line:gsub("%s+# .*", "")
          assert(NOT_RUN[command], ("no test runs this line of %s: %s"):format(block.section, line))
          excused[command] = NOT_RUN[command]
        end
      end
    end
  end
  t.same(excused, NOT_RUN)
  for has in pairs(ROWS) do
    assert(rows_found[has], "the README's table has no row for: " .. has)
  end
end)

--- Whether a link on a page leads to a file, and to a heading of it if the link names one.
local function leads_somewhere(name, link)
  local path, anchor = link:match "^([^#]*)#?(.*)"
  local target = name
  if path ~= "" then target = name:gsub("[^/]*$", "", 1) .. path end
  if not fs.kind(t.source .. "/" .. target) then return false end
  return anchor == "" or read_page(target).anchors[anchor] ~= nil
end

t.test("every relative link leads to a file and a heading", function()
  local broken, count = {}, 0
  for _, name in ipairs { "CONTRIBUTING.md", table.unpack(readme_and "docs") } do
    local prose = table.concat(read_page(name).prose, "\n"):gsub("`[^`\n]*`", "")
    for link in prose:gmatch "%]%(([^)%s]+)" do
      count = count + 1
      if not link:find "^%a+:" and not leads_somewhere(name, link) then table.insert(broken, name .. ": " .. link) end
    end
  end
  assert(count > 0, "no link was found")
  t.same(broken, {})
end)

t.finish()
