--- The readers of profiles.
local fs = require "tare.fs"
local profiles = require "tare.profiles"
local t = require "testing"

local _ <close>, folder = fs.temporary()

local function read(format, content)
  t.keep_as_seed(content)
  assert(fs.write(folder .. "/profile", content))
  return profiles.read(folder .. "/profile", format)
end

--- For each function, its self and its total cost, multiplied by `factor`.
local function costs(profile, factor)
  local all = {}
  for _, cost in ipairs(profile.functions) do
    all[cost.name] = ("%g %g"):format(cost.self * (factor or 1), cost.total * (factor or 1))
  end
  return all
end

local function refusal(format, content) return tostring(select(2, pcall(read, format, content))) end

t.test("folded stacks keep spaces in names, count a recursion once, and join a compiler's copies", function()
  local text = "main;walk;walk.isra.0 5\r\n\r\nmain;operator new(unsigned long) 3\rmain;walk.cold 2"
  local profile = read("folded", text)
  t.same(costs(profile), { main = "0 10", walk = "7 7", ["operator new(unsigned long)"] = "3 3" })
  t.same({ profile.unit, profile.values[1], profile.flame[1], #profile.flame }, { "samples", 10, { 0, "main", 10 }, 4 })
  t.holds(refusal("folded", "a;b 1\r\n\r\na;b many\n"), "line 3: it must be a stack")
end)

t.test("perf's samples are weighed by their periods, and code without symbols is named by its library", function()
  local lines = {
    "  1000",
    "\t 4a1 pack(int) const (/tmp/my (old)/job)",
    "\t 4b2 main (/tmp/job)",
    "\tffffffff [unknown] ([unknown])",
    "",
    "  3000",
    "\t 1f [unknown] (/lib/libz.so.1)",
    "\t 2f [unknown] (/lib/libz.so.1)",
    "\t 3f __libc_start_main@@GLIBC_2.34 (/lib/libc.so.6)",
    "",
  }
  t.same(costs(read("perf-script", table.concat(lines, "\n")), 1e6), {
    ["pack(int) const"] = "1 1",
    main = "0 1",
    ["[unknown] in libz.so.1"] = "3 3",
    __libc_start_main = "0 3",
  })
end)

local CALLGRIND = [[
creator: callgrind-3.19.0
positions: instr line
events: Ir Dr
ob=(1) /tmp/job
fn=(1) main
0x10 4 10 99
cfn=(2) walk
calls=1 0x40 9
+2 * 90
fn=(2)
0x40 9 60
cfn=(3) walk'2
calls=3 0x40 9
* * 30
fn=(3)
-1 +1 30
totals: 100
]]

t.test("callgrind's calls are left out of self costs, and its totals are checked", function()
  local profile = read("callgrind", CALLGRIND)
  t.same({ costs(profile), profile.unit, profile.exact }, { { main = "10 100", walk = "90 90" }, "instructions", true })
  t.holds(refusal("callgrind", (CALLGRIND:gsub("totals: 100", ""))), "cut short")
  t.holds(refusal("callgrind", (CALLGRIND:gsub("totals: 100", "totals: 101"))), "add up to 100")
  t.same(costs(read("callgrind", "events: Ir\nfl=a.c\nfn=f\n1 5\nfl=b.h\nfn=f\n2 6\nsummary: 11\n")), { f = "11 11" })
end)

local TRACE = [=[
{"other": [{"ph": "X", "name": "decoy", "ts": 0, "dur": 9}], "note": "traceEvents \" ]", "traceEvents": [
  {"ph": "X", "name": "inner \"}\"", "pid": 1, "tid": 1, "ts": 10, "dur": 20, "args": {"dims": [[1], []]}},
  {"ph": "X", "name": "ProfilerStep#3", "pid": 1, "tid": 1, "ts": 0, "dur": 100},
  {"ph": "X", "name": "ProfilerStep#4", "pid": "1", "tid": "1", "ts": "100", "dur": 100},
  {"ph": "B", "name": "net.py(12): step", "pid": 1, "tid": 1, "ts": 110}, {"ph": "E", "pid": 1, "tid": 1, "ts": 150},
  {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 15, "dur": 10},
  {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": "Spans", "tid": "all", "ts": 0, "dur": 200},
  {"ph": "M", "name": "process_name", "pid": 1}, {"ph": "i", "name": "mark", "ts": 5}
]}]=]

t.test("a trace's spans nest within their threads, and give the cost of one step", function()
  t.same(
    costs(read("chrome", TRACE), 1e6),
    { ProfilerStep = "70 100", ['inner "}"'] = "10 10", ["net.py: step"] = "20 20", gemm = "5 5" }
  )
  t.same(costs(read("chrome", '[{"ph": "X", "name": "a", "ts": 0, "dur": 2},'), 1e6), { a = "2 2" })
  t.holds(refusal("chrome", TRACE:sub(1, -30)), "cut short")
  t.holds(refusal("chrome", (TRACE:gsub('"ts": 15,', '"ts": "soon",'))), "line 6", '"ts" must be a number')
  t.holds(refusal("chrome", '{"results": []}'), 'no list "traceEvents"')
end)

t.test("a trace gives the same wherever its pieces are cut", function()
  local want = costs(read("chrome", TRACE), 1e6)
  for cut = 1, #TRACE, 7 do
    t.same(costs(read("chrome", (" "):rep(128 * 1024 - cut) .. TRACE), 1e6), want)
  end
end)

local function number(field, value) return string.char(field << 3, value) end
local function bytes(field, ...)
  local content = table.concat { ... }
  return string.char(field << 3 | 2, #content) .. content
end

local PPROF = table.concat {
  bytes(1, number(1, 1), number(2, 2)),
  bytes(1, number(1, 3), number(2, 4)),
  bytes(2, bytes(1, "\9\4"), bytes(2, "\1\30")),
  bytes(2, number(1, 4), number(2, 1), number(2, 10)),
  bytes(4, number(1, 9), bytes(4, number(1, 3)), bytes(4, number(1, 2))),
  bytes(4, number(1, 4), bytes(4, number(1, 1))),
  bytes(5, number(1, 1), number(2, 5)),
  bytes(5, number(1, 2), number(2, 6)),
  bytes(5, number(1, 3), number(2, 7)),
}
for word in (" samples count cpu nanoseconds main caller inlined "):gmatch "(%S*) " do
  PPROF = PPROF .. bytes(6, word)
end

t.test("pprof's last kind of sample is read, packed or not, with inlined functions", function()
  t.same(costs(read("pprof", PPROF), 1e9), { main = "10 40", caller = "0 30", inlined = "30 30" })
  t.same(read("pprof", PPROF .. number(14, 1)).values[1], 2)
  for length = 0, #PPROF - 1 do
    t.holds(refusal("pprof", PPROF:sub(1, length)), "damaged")
  end
end)

t.test("nsys's tables are found among its chatter", function()
  local text = [[
Processing [r.sqlite] with [cuda_gpu_kern_sum.py]...

Time (%),Total Time (ns),Instances,Name
75.0,3000,2,"void add<float, 4>(int, float *)"

Processing [r.sqlite] with [cuda_gpu_mem_time_sum.py]...
Time (%);Total Time (us);Count;Operation
25.0;1;1;[CUDA memcpy Host-to-Device]
]]
  t.same(
    costs(read("nsys", text), 1e6),
    { ["void add<float, 4>(int, float *)"] = "3 3", ["[CUDA memcpy Host-to-Device]"] = "1 1" }
  )
  t.holds(refusal("nsys", (text:gsub("3000", "lots"))), "line 4", '"lots" is no plain number')
  t.holds(refusal("nsys", "SKIPPED: no kernels\n"), "no table")
end)

t.test("too many distinct stacks are refused", function()
  local lines = {}
  for i = 1, 3100 do
    lines[i] = i .. (";x"):rep(99) .. " 1"
  end
  t.holds(refusal("folded", table.concat(lines, "\n")), "limit of 300,000")
end)

t.finish()
