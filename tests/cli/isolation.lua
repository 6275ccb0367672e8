--- Whatever a benchmark does, its figures are true and the run goes on.
local t = require "sandbox"

local MIB = 1 << 20

local function build_hog(box)
  box:write(
    "hog.c",
    [[
    #include <stdlib.h>
    #include <unistd.h>
    int main(int count, char **words) { /* hog MIB SECONDS FORKS [COPIES] */
        size_t size = (size_t)atoi(words[1]) << 20;
        volatile char *memory = malloc(size + 1);
        for (size_t at = 0; at < size; at += 4096) memory[at] = 1;
        for (int i = 0; i < atoi(words[3]); i++) if (!fork()) break;
        if (count > 4 && !sleep(1))
            for (size_t at = 0; at < size; at += 4096) memory[at] = 2;
        return sleep(atoi(words[2]));
    }
  ]]
  )
  box:sh "cc -o hog hog.c"
end

t.test("crashes and signals are results", function(box)
  box:write("crlf", "#!/bin/sh\r\n")
  box:sh "chmod +x crlf"
  local result = box:run(
    [[
    trials: 1
    timeout: 20
    benchmarks:
      A:
        methods:
          segv: kill -SEGV $$
          code: exit 7
          absent: no-such-program
          crlf: ./crlf
          folder: {run: "true", cwd: nowhere}
          group: kill -TERM 0
          parent: kill -TERM $PPID; kill -STOP $PPID
          reads: cat; ! cat /dev/tty
          defaults: "grep -c '^Sig[BI].*:.0*$' /proc/self/status"
  ]],
    { code = 1 }
  )
  t.same(result:all "status", { "failed", "failed", "failed", "failed", "failed", "failed", "ok", "ok", "ok" })
  t.same(
    { result.cases[1].trials[1].signal, result.cases[1].trials[1].exit_code, result.cases[2].trials[1].exit_code },
    { "SIGSEGV", nil, 7 }
  )
  t.holds(result.cases[3].message, "no-such-program")
  t.holds(result.cases[4].message, "CRLF")
  t.holds(result.cases[5].message, "nowhere")
  t.same({ result.cases[2].metrics, box:read(result.cases[9].trials[1].log) }, { {}, "2\n" })
end)

t.test("a command that kills its probe is an error, leaves nothing, and the run goes on", function(box)
  local result = box:run(
    [[
    trials: 1
    benchmarks: {A: {methods: {m: 'setsid sleep 60 & echo $! > left; kill -KILL $PPID; sleep 60', next: "true"}}}
  ]],
    { code = 3 }
  )
  t.same({ result:all "status", box:is_alive "left" }, { { "error", "ok" }, false })
end)

t.test("a time-out asks first, and then ends the whole tree", function(box)
  box:write("stubborn", "trap '' TERM; setsid sh -c 'echo $$ > daemon; exec sleep 60' & sleep 60")
  box:write("polite", "trap 'sleep 0.1; touch saved; exit 0' TERM; sleep 60 & wait")
  local result =
    box:run("trials: 1\ntimeout: 0.5\nbenchmarks: {A: {methods: {a: sh stubborn, b: sh polite; true}}}", { code = 1 })
  t.same({ result:all "status", box:is_alive "daemon", box:has "saved" }, { { "timeout", "timeout" }, false, true })
end)

t.test("a daemon is ended with its trial, and its time is counted", function(box)
  local result = box:run([[
    trials: 1
    benchmarks: {A: {methods: {m: "(setsid sh -c 'echo $$ > daemon; while :; do :; done' &); sleep 0.5"}}}
  ]])
  local metrics = result.cases[1].metrics
  assert(
    not box:is_alive "daemon" and metrics.wall_time.max < 30 and metrics.user_time.max + metrics.system_time.max > 0.05
  )
end)

t.test("memory is the trial's own, adds up over the tree, and counts shared pages once", function(box)
  build_hog(box)
  local result = box:run [[
    trials: 1
    benchmarks: {A: {methods: {big: ./hog 80 0 0, small: ./hog 0 0 0, two: ./hog 40 2 0 & ./hog 40 2 0, forks: ./hog 40 1 3, copies: ./hog 200 2 1 yes}}}
  ]]
  for i, want in ipairs { { 80, 84, "process" }, { 0, 3, "process" }, { 79, 86, "tree" }, { 40, 46 }, { 398, 410 } } do
    local sample = result.cases[i].trials[1].samples.peak_memory
    assert(sample.value > want[1] * MIB and sample.value < want[2] * MIB, i .. ": " .. sample.value / MIB)
    t.same(sample.basis, want[3] or sample.basis)
  end
end)

t.test("a flood fails the trial and is cut to the limit", function(box)
  local result = box:run(
    "trials: 1\nmax_output: 1MiB\nbenchmarks: {A: {methods: {endless: 'yes', quick: head -c 2M /dev/zero}}}",
    { code = 1 }
  )
  for _, case in ipairs(result.cases) do
    t.holds(case.message, "max_output")
    t.same(#box:read(case.log), MIB)
  end
end)

t.finish()
