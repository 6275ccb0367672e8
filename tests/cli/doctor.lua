--- `tare doctor`: its reading of made-up /proc and /sys trees, and its measurement of this machine.
local doctor = require "tare.internal.doctor"
local t = require "sandbox"

local CPU, SUPPLY = "sys/devices/system/cpu/", "sys/class/power_supply/"

--- The report on a tree with these files added, with single spaces between the columns.
local function sources(box, files)
  for name, content in pairs(files) do
    box:write("root/" .. name, content .. "\n")
  end
  return (doctor.sources(box:path "root"):gsub(" +", " "):gsub(" \n", "\n"))
end

t.test("what the kernel does not tell is unknown", function(box)
  local function count_unknown(files) return select(2, sources(box, files):gsub(" unknown\n", "")) end
  t.same(count_unknown {}, 7)
  local unclear = {
    [CPU .. "cpu0/cpufreq/scaling_governor"] = "",
    [CPU .. "cpufreq/boost"] = "perhaps",
    ["proc/loadavg"] = "",
    ["proc/meminfo"] = "MemTotal: 1024 kB",
    [SUPPLY .. "BAT0/type"] = "Battery",
    [SUPPLY .. "BAT0/status"] = "Unknown",
    ["sys/class/thermal/thermal_zone0/temp"] = "-273000",
    ["proc/cpuinfo"] = "processor\t: 0\nFeatures\t: fp asimd",
  }
  t.same(count_unknown(unclear), 7)
end)

t.test("a quiet machine needs no remedy", function(box)
  local report = sources(box, {
    [CPU .. "cpu0/cpufreq/scaling_governor"] = "performance",
    [CPU .. "cpu1/cpufreq/scaling_governor"] = "performance",
    [CPU .. "cpu0/thermal_throttle/core_throttle_count"] = "0",
    [CPU .. "intel_pstate/no_turbo"] = "1",
    ["proc/loadavg"] = "0.08 3.00 3.00 1/140 7561",
    ["proc/meminfo"] = "SwapTotal: 4096 kB\nSwapFree: 4096 kB",
    [SUPPLY .. "mouse/type"] = "Battery",
    [SUPPLY .. "mouse/scope"] = "Device",
    [SUPPLY .. "mouse/status"] = "Discharging",
    ["sys/class/thermal/thermal_zone0/temp"] = "41000",
    ["proc/cpuinfo"] = "processor\t: 0\nflags\t\t: fpu sse2",
  })
  t.holds(report, "governor ok performance\n", "turbo ok off", "load ok 0.08", "swap ok none in use")
  t.holds(report, "battery ok none", "heat ok 41 °C", "virtualisation ok no hypervisor")
  t.lacks(report, ":")
end)

t.test("each source of noise comes with its remedy", function(box)
  local report = sources(box, {
    [CPU .. "cpu0/cpufreq/scaling_governor"] = "performance",
    [CPU .. "cpu1/cpufreq/scaling_governor"] = "powersave",
    [CPU .. "cpufreq/boost"] = "1",
    ["proc/loadavg"] = "2.50 0.00 0.00 3/140 7561",
    ["proc/meminfo"] = "SwapTotal: 4096 kB\nSwapFree: 1024 kB",
    [SUPPLY .. "BAT0/type"] = "Battery",
    [SUPPLY .. "BAT0/status"] = "Discharging",
    ["sys/class/thermal/thermal_zone0/temp"] = "41000",
    ["sys/class/hwmon/hwmon2/temp1_input"] = "92000",
    ["proc/cpuinfo"] = "processor\t: 0\nflags\t\t: fpu hypervisor",
  })
  t.holds(report, "governor noisy performance, powersave", "turbo noisy on", "load noisy 2.50", "swap noisy 3.000 MiB")
  t.holds(report, "battery noisy discharging", "heat noisy 92 °C", "virtualisation noisy")
  t.holds(report, "\ngovernor: ", "\nturbo: ", "\nload: ", "\nswap: ", "\nbattery: ", "\nheat: ", "\nvirtualisation: ")
end)

t.test("throttling without a sensor, and a hypervisor without x86 flags", function(box)
  local report = sources(box, {
    [CPU .. "cpu3/thermal_throttle/package_throttle_count"] = "12",
    ["sys/hypervisor/type"] = "xen",
  })
  t.holds(report, "heat noisy throttled since boot", "virtualisation noisy")
end)

t.test("a quarter of a minute halves the interval", function()
  local found = { low = 0.99, high = 1.03, pairs = 500, control_median = 0.015, unit = "s" }
  t.holds(doctor.resolution(found, 15), "is about 1.00%", "500 pairs in 15.00 s", "±2.00%", "/ 60 s) = 0.50")
end)

t.test("it measures, and leaves nothing behind", function(box)
  local output = box:sh "mkdir tmp; TMPDIR=$PWD/tmp tare doctor --duration 1ms"
  t.holds(output, "virtualisation", "can resolve in a minute", " 10 pairs in ", "Scaled to a minute")
  t.holds(output, "back to back  about ", "duet          about ", "instructions  ")
  t.lacks(output, "noise.first")
  t.same(box:sh "find . -mindepth 1", "./tmp\n")
end)

t.test("an interrupt leaves nothing behind either", function(box)
  box:sh(
    [[mkdir tmp; TMPDIR=$PWD/tmp tare doctor --duration 1min 2> log & doctor=$!
    for i in $(seq 600); do [ -s log ] && break; sleep 0.05; done; kill $doctor; wait $doctor]],
    143
  )
  t.holds(box:read "log", "did not finish")
  t.lacks(box:read "log", "resume")
  t.same(box:sh "ls -A tmp", "")
end)

t.test("a bad duration or temporary folder is refused", function(box)
  for _, duration in ipairs { "soon", "0", "-1s", "3MB", "11min" } do
    t.holds(box:tare({ code = 2, "doctor", "--duration", duration }).stderr, "--duration must be")
  end
  t.holds(box:sh("TMPDIR=absent tare doctor 2>&1", 3), "cannot make a temporary workspace in absent")
end)

t.finish()
