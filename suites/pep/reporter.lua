--- FAI-PEP's five reporters.
local entries = require "tare.suites.pep.entries"
local files = require "tare.suites.pep.files"
local fs = require "tare.fs"
local json = require "tare.json"
local options = require "tare.options"
local overview = require "tare.overview"
local specs = require "tare.suites.pep.spec"
local system = require "tare.system"
local text = require "tare.text"
local units = require "tare.units"
local upload = require "tare.upload"

local M = {
  options = upload.options {
    tests = "table",
    meta = "table",
    versions = "table",
    platform = "string",
    platforms = "table",
    products = "table",
    ["local"] = "string",
    simple_local = "string",
    screen = "boolean",
    simple_screen = "boolean",
    category = "string",
    access_token_env = "string",
  },
}

local TIMES = { time = true, commit_time = true, control_commit_time = true }

---@param case tare.Case
---@param run tare.Run
---@param given table<string, any>
---@return table<string, any>
local function meta_of(case, run, given)
  local facts, about = run.devices[case.device] or {}, (given.tests or {})[case.id] or {}
  local meta = {
    net_name = about.net_name or case.class,
    metric = about.metric or "delay",
    identifier = about.identifier or case.method,
    group = about.group,
  }
  local model = (given.products or {})[facts.model] or facts.model
  meta.time, meta.run_type, meta.platform_hash =
    units.time(run.started), "benchmark", facts.serial or run.environment.host
  meta.platform = (given.platforms or {})[meta.platform_hash]
    or model and table.concat({ model:gsub(" ", "-"), facts.os:match("%S*$"), facts.sdk }, "-")
    or given.platform
    or ("%s-%s"):format(run.environment.os, run.environment.cpu)
  meta.command_str = given.meta and given.meta.command and table.concat(given.meta.command, " ")
  return specs.merge(meta, given.meta)
end

---@param folder string
---@param meta table<string, any>
---@param data table<string, table>
local function write_local(folder, meta, data)
  local date = os.date("!*t", meta.commit_time or meta.time)
  local parts, number =
    {
      folder,
      meta.platform,
      meta.framework,
      meta.net_name,
      meta.metric,
      meta.identifier,
      date.year,
      date.month,
      date.day,
      meta.commit or "unknown",
    }, 0
  for i = 2, #parts do
    parts[i] = files.cleaned(parts[i])
  end
  while fs.kind(("%s/%d"):format(table.concat(parts, "/"), number)) do
    number = number + 1
  end
  local written = { meta = meta }
  for _, key in ipairs(options.keys(data)) do
    local name = files.cleaned(key)
    while written[name] and key ~= "meta" do
      name = name .. "_"
    end
    written[name] = key == "meta" and specs.merge(specs.merge({}, meta), data.meta) or data[key]
  end
  for name, content in pairs(written) do
    assert(
      fs.write(
        ("%s/%d/%s.txt"):format(table.concat(parts, "/"), number, name),
        system.blank_secrets(json.encode(content, 2))
      )
    )
  end
end

---@param key string
---@param summary? table<string, number>
---@param what string
---@return string
local function screen_line(key, summary, what)
  summary = summary or {}
  if summary.p50 and summary.MAD then
    return ("%s: %s median %.5f  MAD: %.5f\n"):format(key, what, summary.p50, summary.MAD)
  end
  return summary.mean
      and summary.stdev
      and ("%s: %s mean %.5f  stdev: %.5f\n"):format(key, what, summary.mean, summary.stdev)
    or ""
end

---@param ctx tare.ReportContext
---@param meta table<string, any>
---@param data table<string, table>
local function write_screen(ctx, meta, data)
  ctx:write(
    ("NET: %s\tMETRIC: %s\tID: %s\nPLATFORM: %s\tHASH: %s\n"):format(
      meta.net_name,
      meta.metric,
      meta.identifier,
      meta.platform,
      meta.platform_hash
    )
  )
  ctx:write(
    ("FRAMEWORK: %s\tCOMMIT: %s\tTIME: %s\n"):format(
      meta.framework,
      meta.commit,
      os.date("%Y-%m-%d %H:%M:%S", meta.commit_time or meta.time)
    )
  )
  for _, is_net in ipairs { true, false } do
    for _, key in ipairs(options.keys(data)) do
      if (key:find("^NET") ~= nil) == is_net then
        ctx:write(
          screen_line(text.printable(key), data[key].summary, "value"),
          screen_line(text.printable(key), data[key].diff_summary, "diff")
        )
      end
    end
  end
end

---@param value any
---@return string
local function as_python(value)
  if type(value) ~= "table" then
    return ({ ["true"] = "True", ["false"] = "False", null = "None" })[json.encode(value)] or json.encode(value)
  end
  local parts = {}
  for i, item in ipairs(value[1] ~= nil and value or options.keys(value)) do
    parts[i] = as_python(item) .. (value[1] == nil and ": " .. as_python(value[item]) or "")
  end
  return (value[1] ~= nil and "[%s]" or "{%s}"):format(table.concat(parts, ", "))
end

--- The server's columns are integers, so a statistic that is no whole number also stands, exactly, among the texts.
---@param meta table<string, any>
---@param data table<string, table>
---@param category string
---@return string
local function remote_logs(meta, data, category)
  local logs = {}
  for i, key in ipairs(options.keys(data)) do
    local entry = data[key]
    local int, normal =
      { num_runs = entry.num_runs, regressed = entry.regressed },
      { type = entry.type, metric = entry.metric, unit = entry.unit, info_string = entry.info_string }
    for name, value in pairs(meta) do
      local place = TIMES[name] and int or normal
      place[name] = place[name]
        or name == "command" and meta.command_str
        or TIMES[name] and value // 1
        or tostring(value)
    end
    for _, prefix in ipairs { "", "control_", "diff_" } do
      for name, value in pairs(entry[prefix .. "summary"] or {}) do
        int[prefix .. name] = type(value) == "number" and math.modf(value) or nil
        normal[prefix .. name .. "_exact"] = type(value) == "number" and value % 1 ~= 0 and units.exact(value) or nil
      end
    end
    local vectors = json.object { values = entry.values, control_values = entry.control_values }
    logs[i] = {
      category = category,
      message = json.encode { int = int, normal = normal, normvector = vectors },
      line_escape = false,
    }
  end
  return json.encode(logs)
end

---@param case tare.Case the treatment
---@param result tare.Result
---@param controls table<string, tare.Case>
---@param given table<string, any>
---@return table<string, table>
local function data_of(case, result, controls, given)
  local test, control = (given.tests or {})[case.id], controls[case.id .. "\0" .. (case.device or "")]
  local data = entries.of(case, test)
  if control then entries.add_control(data, entries.of(control, test)) end
  for _, found in ipairs(result.comparisons) do
    local entry = found.case == case.id
      and found.device == case.device
      and found.verdict == "worse"
      and data[found.metric]
    if entry then entry.regressed = 1 end
  end
  return data
end

---@param result tare.Result
---@param ctx tare.ReportContext
function M.report(result, ctx)
  local given, controls, folders = ctx.options, {}, {}
  for _, case in ipairs(result.cases) do
    controls[case.id .. "\0" .. (case.device or "")] = controls[case.id .. "\0" .. (case.device or "")]
      or case.variant == "control" and case
      or nil
  end
  for _, case in ipairs(result.cases) do
    local data = case.variant ~= "control" and data_of(case, result, controls, given) or {}
    if next(data) then
      local meta = meta_of(case, result.run, given)
      data.meta = specs.merge(
        specs.merge({}, given.versions),
        { treatment_diff = "", treatment_version = "", treatment_commit = "" }
      )
      if given["local"] then write_local(fs.join(ctx.directory, given["local"]), meta, data) end
      local name = files.cleaned(meta.identifier)
      while folders[name] do -- another device or model has it
        name = name .. "-" .. files.cleaned(folders[name] == meta.net_name and meta.platform_hash or meta.net_name)
      end
      folders[name] = meta.net_name
      if given.simple_local then
        assert(
          fs.write(
            fs.join(ctx.directory, ("%s/%s/data.txt"):format(given.simple_local, name)),
            json.encode(data) .. "\n"
          )
        )
      end
      if given.screen then write_screen(ctx, meta, data) end
      if given.simple_screen then ctx:write(as_python(data), "\n") end
      if given.url then ctx:upload { remote_logs(meta, data, given.category or "") } end
    end
  end
  for _, warning in ipairs(overview.warnings(result)) do
    system.message("tare: warning: " .. warning)
  end
end

---@param logs string
---@param ctx tare.ReportContext
function M.send(logs, ctx)
  local body =
    { access_token = ctx.options.access_token_env and ctx:secret(ctx.options.access_token_env) or "", logs = logs }
  local answer = json.decode(
    upload.request(ctx, { headers = { ["Content-Type"] = "application/json" }, body = json.encode(body) }).body
  )
  local count, wanted = type(answer) == "table" and answer.count, #json.decode(logs)
  if count ~= wanted then options.refuse(("the server counted %s of %d logs"):format(count or "none", wanted)) end
end

return M
