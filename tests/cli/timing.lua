--- `tare time` with hyperfine's flags.
local json = require "tare.json"
local t = require "sandbox"

local function keys(object)
  local all = {}
  for key in pairs(object) do
    table.insert(all, key)
  end
  return all
end

t.test("the same command lines run the same commands as hyperfine, and export the same shapes", function(box)
  box:needs "hyperfine"
  box:write("input", "text")
  -- hyperfine subtracts a shell's start, and exports no Markdown if that leaves a time of zero. So commands sleep.
  local lines = {
    [[-r 2 -w 1 -N -L a 1,x\\,y -L b p,q 'sh -c "echo {a}{b} >> seen"' 'sh -c "echo other{b}{a} >> seen"']],
    [[--runs 2 -P n 0.1 0.3 -D 0.1 -n 'size {n}' -p 'echo p{n} >> seen' 'sleep 0.01; echo {n} >> seen']],
    [[-r 2 -N -i --input input "sh -c 'echo \$0 \$(cat) >> seen; exit 3' a>b"]],
    [[-m 2 -M 2 -S bash -p 'echo 1 >> seen' -p 'echo 2 >> seen' 'sleep 0.02; echo $((2 ** 3)) >> seen' 'sleep 0.02']],
    [[-r 2 -L v a,b -s 'echo {v} > state' -c 'echo end{v} >> seen' 'sleep 0.01; cat state >> seen']],
  }
  for _, line in ipairs(lines) do
    local found = {}
    for i, tool in ipairs { "hyperfine", "tare time" } do
      -- This hyperfine is older than its flag --input.
      local typed = i == 1 and line:gsub("%-%-input input", ""):gsub("\\%$%(cat%)", "text") or line
      box:sh(("rm -f seen; %s %s --export-json j --export-csv c --export-markdown m"):format(tool, typed))
      local rows = {}
      for j, row in ipairs(json.decode(box:read "j").results) do
        -- Later versions of hyperfine add the parameters that a command does not show, as tare does.
        local command = row.command:gsub(" %(v = .%)$", ""):gsub("\\?%$%(cat%)", "text")
        rows[j] = { command, row.parameters, row.exit_codes, #row.times, keys(row) }
      end
      found[i] = { box:sh "sort seen", rows, box:read("c"):match "[^\r\n]*", box:read("m"):match ".-\n.-\n" }
    end
    t.same(found[2], found[1])
  end
end)

t.test("the reference is the control, and each command may have its own hook", function(box)
  local result =
    box:result { "time", "-r", 1, "--reference", "true", "-C", "echo 1 >> seen", "-C", "echo 2 >> seen", "echo" }
  t.same({ result.comparisons[1].control, box:sh "sort seen" }, { "true", "1\n2\n" })
  t.holds(box:tare({ "time", "--before", "a", "--before", "b", "true", code = 2 }).stderr, "given 2 times, for 1")
end)

t.test("much unread output is written once and removed, and a little is kept", function(box)
  local result = box:result { "time", "-r", 3, "echo x >> ran; head -c 100000 /dev/zero", "echo small" }
  t.same({ box:sh "wc -l < ran", #result.cases[1].trials, box:sh "find ws/runs -size +64k" }, { "4\n", 3, "" })
  t.holds(table.concat(result.cases[1].warnings), "over 64 KiB")
  t.same(box:read(result.cases[2].trials[3].log), "small\n")
  local kept = box:result { "time", "-r", 1, "--output", "keep", "head -c 100000 /dev/zero" }
  t.same(#box:read(kept.cases[1].trials[1].log), 100000)
end)

t.test("-i ignores an exit code, but not a command that cannot start or is killed", function(box)
  box:tare { "time", "-r", 1, "-i", "false" }
  box:tare { "time", "-r", 1, "-i", "./absent", code = 1 }
  box:tare { "time", "-r", 1, "-i", "kill -9 $$", code = 1 }
end)

t.test("a flag that tare lacks gets a hint by meaning, and a bad parameter is refused", function(box)
  local function refusal(...) return box:tare({ code = 2, "time", "true", ... }).stderr end
  t.holds(refusal "--show-output", "tare logs")
  t.holds(refusal("--export-orgmode", "f"), "--export-markdown")
  t.holds(refusal("-L", "a"), "--parameter-list needs VAR A,B")
  t.holds(refusal("-P", "n", "3", "1"), "MIN up to its MAX")
  t.holds(refusal("-P", "n", "1", "1000000000"), "limit of 10,000")
  t.holds(refusal("--output", "inherit"), "tare logs")
end)

t.test("patterns choose among the cases of two files", function(box)
  box:write("old", "BenchmarkA 1 10 ns/op\nBenchmarkB 1 10 ns/op\nBenchmarkC 1 10 ns/op\n")
  box:write("new", "BenchmarkA 1 90 ns/op\nBenchmarkB 1 10 ns/op\n")
  local result = box:result { "compare", "old", "new", "filter:.*B$", "--fail-on", "worse,missing" }
  t.same(t.pluck(result.comparisons, "case"), { "BenchmarkB" })
  t.holds(box:tare({ "compare", "old", "new", "Absent", code = 2 }).stderr, '"Absent" matches no case')
end)

t.finish()
