--- How often `--profile` names the function that a slowdown was planted in, and how often it names one in identical
--- programs.
--- Usage: build/tare lua tests/bench/causes.lua [ROUNDS]
---
--- Three real programs spend some of their time in a function of a shared library. A preloaded library takes that
--- function's place on both sides and passes each call on, after a loop of its own. The treatment's loop is longer.
local fs = require "tare.fs"
local process = require "tare.process"
local system = require "tare.system"
local tables = require "tare.table"
local tare = require "tare"

local rounds = tonumber((...)) or 10
local _ <close>, folder = fs.temporary()

local PLANT = [[
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static long calls, turns;
static int errors; /* Some programs close their standard error before they end. */
static void *(*real)(void *, void *, void *, void *);
__attribute__((constructor)) static void begin(void) { turns = atol(getenv("TURNS")); errors = dup(2); }
__attribute__((destructor)) static void end(void) { dprintf(errors, "calls=%ld\n", calls); }
void *planted(void *a, void *b, void *c, void *d) __asm__(NAME);
void *planted(void *a, void *b, void *c, void *d) {
    if (!real) real = dlsym(RTLD_NEXT, NAME);
    calls++;
    for (long i = 0, x = 1; i < turns; i++) { x = x * 31 + 7; __asm__ volatile("" : "+r"(x)); }
    return real(a, b, c, d);
}
]]

local lines = {}
for i = 1, 200000 do
  lines[i] = math.random(1e9)
end
assert(fs.write(folder .. "/numbers", table.concat(lines, "\n")))
local SQL = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150000) SELECT i, i * i FROM n"
local PROGRAMS = {
  { "sqlite3", "sqlite3_step", { "sqlite3", ":memory:", SQL } },
  { "xz", "lzma_code", { "xz", "-1", "-T1", "-c", folder .. "/numbers" } },
  { "sort", "fwrite_unlocked", { "sort", "--parallel=1", "-n", folder .. "/numbers" } },
}

local function build(name)
  local library = ("%s/%s.so"):format(folder, name)
  local words = { "cc", "-O2", "-g", "-w", "-shared", "-fPIC", ('-DNAME="%s"'):format(name) }
  assert(process.run(table.move({ "-xc", "-", "-o", library }, 1, 4, #words + 1, words), { input = PLANT }).ok)
  return library
end

local function run(command, library, control, treatment, settings)
  local function side(turns) return { run = command, env = { LD_PRELOAD = library, TURNS = turns } } end
  local class = { methods = { control = side(control), treatment = side(treatment) } }
  settings.compare.by, settings.compare.control = "method", "control"
  settings.output, settings.reporters, settings.benchmarks = "discard", {}, { Job = class }
  return assert(tare.run(settings, { workspace = folder .. "/ws" })).comparisons[1]
end

--- The turns of the loop that add 1% to the program's time, from a duet in which the loop is long.
local function turns_per_percent(command, library)
  local calls = process.run(command, { env = { LD_PRELOAD = library, TURNS = 0 } }).stderr:match "calls=(%d+)"
  local turns = 1e8 // calls
  return turns / (100 * (run(command, library, 0, turns, { trials = 10, compare = { duet = true } }).ratio - 1))
end

local function first_sure(found)
  return found.causes and found.causes[1] and found.causes[1].sure and found.causes[1].name
end

local made = tables.new { "program", "function", "named first", "identical programs: any named" }
for _, program in ipairs(PROGRAMS) do
  local name, planted, command = table.unpack(program)
  local library, named, alarms = build(planted), 0, 0
  local percent = turns_per_percent(command, library)
  local usual, slower = math.ceil(2 * percent), math.ceil(7 * percent)
  for _ = 1, rounds do
    -- At a threshold of 0% nothing is `same`, so every comparison is profiled.
    local function settings() return { trials = 10, profile = true, compare = { threshold = "0%" } } end
    if first_sure(run(command, library, usual, slower, settings())) == planted then named = named + 1 end
    if first_sure(run(command, library, usual, usual, settings())) then alarms = alarms + 1 end
  end
  made:add { name, planted, named, alarms }
end
system.write(("Of %d rounds:\n%s"):format(rounds, made:markdown()))
