--- The Device Farm import and its drop-in.
local json = require "tare.json"
local t = require "sandbox"

local JOB = "benchmark-on-device (net/v2, xnnpack_q8, app... / mobile-job (ios)"
local COMMAND = "tare compat devicefarm --artifacts run.json --output-dir . --benchmark-configs configs --app "
local LINE = "x.mm:1: Test Case '-[%s]' measured [%s] average: %s, relative standard deviation: 1%%, values: [%s], x\n"

--- Each device is a name, a result and the addresses of its artifacts.
local function write_run(box, app, devices)
  local run = { git_job_name = JOB, artifacts = {}, job_reports = {} }
  for i, device in ipairs(devices) do
    local report = { name = device[1], arn = "job" .. i, result = device[2], app_type = app, os = "14" }
    run.job_reports[i], report.is_private_instance = report, device.private
    for _, url in ipairs { table.unpack(device, 3) } do
      local kind = url:find("zip$") and "CUSTOMER_ARTIFACT" or "TESTSPEC_OUTPUT"
      table.insert(
        run.artifacts,
        { type = kind, s3_url = url, app_type = app, job_name = device[1], job_arn = report.arn }
      )
    end
  end
  box:write("run.json", json.encode(run))
  box:write("configs/net_v2_xnnpack_q8.json", '{"model": "net/v2", "config": "xnnpack_q8", "device_name": "apple_é"}')
  return run
end

local function zip(box, name, content)
  box:write("$LOGS/benchmark_results.json", content)
  box:sh(("python3 -m zipfile -c %s '$LOGS'"):format(name))
end

local function summaries(box)
  local lines = {}
  for i, record in ipairs(json.decode(box:read "v3/run.json")) do
    local runner, model, metric = record.runners[1], record.model, record.metric
    lines[i] = table.concat(
      { runner.name, runner.type, model.name, model.backend, metric.name, metric.benchmark_values[1] },
      "|"
    )
  end
  return lines
end

t.test("a broken artifact costs only its own device, which gets a failure record", function(box)
  local row = '{"metric": "%s", "actualValue": %s, "targetValue": 3, "benchmarkModel": {"name": "m", "backend": "b"},'
    .. '"deviceInfo": {"os": "Android 15", "availMem": 0}}'
  zip(box, "good.zip", ("[%s, %s]"):format(row:format("model_load_time(ms)", 2.5), row:format("load_status", 0)))
  zip(box, "old.zip", '[{"metric": "token_per_sec", "actual": 7, "arch": "X / 12", "benchmarkModel": {"name": "m"}}]')
  zip(box, "empty.zip", "\n")
  box:write("broken.zip", "PK\3\4 no more")
  box:write("log.txt", "echo The benchmark config is x\n\255\nThe benchmark config is net_v2_xnnpack_q8\n")
  write_run(box, "ANDROID_APP", {
    { "A", "WARNED", "URL/log.txt", "URL/good.zip", private = true },
    { "B", "PASSED", "old.zip" },
    { "C", "PASSED", "empty.zip" },
    { "C", "PASSED", "broken.zip" },
    { "D", "PASSED", "URL/absent.zip" },
    { "E", "FAILED", private = true },
  })
  local server = [[python3 -c 'import http.server as h
server = h.ThreadingHTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler)
open("port", "w").write(str(server.server_port)); server.serve_forever()']]
  box:with_server(server, "sed -i s,URL,http://127.0.0.1:$PORT,g run.json; " .. COMMAND .. "android")
  t.holds(box.last.stderr, "404")
  local failure = "|Android 14|net/v2|xnnpack_q8|FAILURE_REPORT|0"
  t.same(summaries(box), {
    "A (private)|Android 15|net/v2|xnnpack_q8|model_load_time(ms)|2.5",
    "A (private)|Android 15|net/v2|xnnpack_q8|load_status|0",
    "B|Android 12|m||token_per_sec|7",
    "C" .. failure,
    "C" .. failure,
    "D" .. failure,
    "E (private)" .. failure,
  })
  local first = json.decode(box:read "v3/run.json")[1]
  t.same(
    first.benchmark.extra_info.benchmark_config,
    '{"model": "net/v2", "config": "xnnpack_q8", "device_name": "apple_\\u00e9"}'
  )
  t.same(first.metric.target_value, 3)
  local stored = box:result({ "report" }).cases[1]
  t.same({ stored.device, stored.metrics.model_load_time.unit }, { "A (private) (Android 14)", "ms" })
end)

t.test("XCTest's averages stand unless they round to 0, whatever the test is called", function(box)
  local load, clock = "T test_load_big_net_2_coreml_fp16_pte_iOS_17_2_1_iPad13_1", "Clock Monotonic Time, s"
  box:write(
    "log.txt",
    table.concat {
      LINE:format(load, clock, "0.500", "0.5"),
      LINE:format(load, clock, "0.000", "0.000250, 0.000250"),
      LINE:format(load, "Memory Physical, kB", "-1.000", "-1"),
      LINE:format(
        "App.T test_generate_models_net_iPhone_iPhone14,2_iOS_17.6",
        "Memory Peak Physical, kB",
        "2048.000",
        "2047.9"
      ),
      LINE:format(load, clock, "0.002", "0.0024"),
    }
  )
  local run = write_run(box, "IOS_APP", { { "P", "PASSED", "log.txt" } })
  local expected = {
    "P|iOS 17.2.1|big_net_2|coreml_fp16|model_load_time(ms)|0.25",
    "P|iOS 17.2.1|big_net_2|coreml_fp16|model_load_time(ms)|2",
    "P|iOS 17.6|net||peak_generate_mem_usage(mb)|2",
  }
  box:sh(COMMAND .. "ios")
  t.same(summaries(box), expected)
  box:write("run.json", json.encode(run.artifacts))
  box:sh(COMMAND .. "ios")
  t.same(summaries(box), expected)
end)

t.test("a CI job that died is a failure record, and a bad flag is refused", function(box)
  write_run(box, "IOS_APP", {})
  box:sh(COMMAND .. "ios")
  t.same(summaries(box), { "apple_é|iOS|net/v2|xnnpack_q8|FAILURE_REPORT|0" })
  t.holds(box:read "v3/run.json", "GIT_JOB")
  box:sh(COMMAND .. "windows", 2)
  box:sh(COMMAND .. "ios --output-dir absent", 2)
  box:write("run.json", "{}")
  box:sh(COMMAND .. "ios", 2)
end)

t.test("the exit is 1 if the benchmark ran and none of its results can be read", function(box)
  write_run(box, "ANDROID_APP", { { "A", "PASSED", "absent.zip" }, { "B", "FAILED" } })
  box:sh(COMMAND .. "android", 1)
  t.holds(box.last.stderr, "no result could be read")
  t.same(#summaries(box), 2)
  write_run(box, "ANDROID_APP", { { "B", "FAILED" } })
  box:sh(COMMAND .. "android")
end)

t.finish()
