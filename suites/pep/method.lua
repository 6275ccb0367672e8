--- One test of a spec, as a method of a recipe.
local commands = require "tare.suites.pep.commands"
local files = require "tare.suites.pep.files"
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local specs = require "tare.suites.pep.spec"
local stats = require "tare.stats"
local system = require "tare.system"
local templates = require "tare.suites.pep.template"

local M = {}

local placeholder, for_recipe = templates.placeholder, templates.for_recipe
local MARKERS = { caffe2 = "Caffe2Observer ", pytorch = "PyTorchObserver ", generic = "PyTorchObserver " }
local ONLY_IN_TRIAL = '[ "$TARE_TRIAL" != "$0" ] || exec "$@"'
-- Runs a command again until its output, which is a file, has enough lines of the whole net, or gains none.
local UNTIL_ENOUGH = [[count() { { cat /proc/$$/fd/1; %s } | grep -c '%s.*"NET"'; }; ]]
  .. [[ first=$(count); now=$first; while :; do ]]
  .. [[(%s) 2>&1 || exit; last=$now; now=$(count); ]]
  .. [[[ "$now" -gt "$last" ] && [ $((now - first)) -lt %d ] || break; done]]

--- What all tests of a run are made with.
---@class tare.PepJob
---@field given table<string, any> the flags
---@field recipe table
---@field platform "host"|"android"|"ios"
---@field is_app boolean
---@field programs table<string, { location: tare.PepText, host: tare.PepText, device: fun(): tare.PepText }>
---@field tokens table<string, tare.PepText>

---@class tare.PepTest
---@field job tare.PepJob
---@field spec tare.PepSpec
---@field test table<string, any>
---@field scopes table[]
---@field paths table<table, { host: tare.PepTemplate, device: tare.PepTemplate }>
---@field method table
local Test = {}
Test.__index = Test

---@param text any
---@param side "host"|"device"
---@return tare.PepTemplate
function Test:expand(text, side)
  local expanded = commands.expand(text, self.scopes, function(entry)
    if not entry.device then return (self.paths[entry] or {})[side] or entry.location end
    if side == "device" and self.job.platform ~= "host" then return entry.device() end
    return entry.host
  end)
  if not expanded then
    specs.refuse(self.spec.path, self.test.where, "has a placeholder that holds itself: " .. tostring(text))
  end
  return expanded --[[@as tare.PepTemplate]]
end

---@param text tare.PepText
---@param side "host"|"device"
---@return string[]
function Test:words(text, side)
  local words = {}
  for _, word in ipairs(commands.split(self:expand(text, side)) or {}) do
    table.insert(words, for_recipe(word))
  end
  if not words[1] then
    specs.refuse(self.spec.path, self.test.where, "has an empty command or an open quote: " .. tostring(text))
  end
  return words
end

---@param file? tare.PepTemplate
---@param converter? table
---@return table
function Test:parser(file, converter)
  converter = converter or self.spec.model.converter or {}
  local framework = self.job.given.framework
  local marker = converter.name == "json_converter" and "" or (converter.args or {}).identifier or MARKERS[framework]
  return {
    format = "pep",
    optional = true,
    file = file and for_recipe(file),
    with = { framework = framework, marker = marker },
  }
end

function Test:place_files()
  local test, job, is_remote = self.test, self.job, self.job.platform ~= "host"
  local sent, fetched, parsers = {}, {}, {}
  ---@param entry table
  ---@return tare.PepTemplate
  local function source(entry)
    if entry.md5 then return files.of_model(job.recipe, self.spec, entry, job.given) end
    return self:expand(entry.location, "host")
  end
  for _, entry in pairs(self.spec.model.files or {}) do
    local path = files.of_model(job.recipe, self.spec, entry, job.given)
    self.paths[entry] = { host = path, device = path }
  end
  for _, group in pairs { test.files, (test.preprocess or {}).files, (test.postprocess or {}).files } do
    for _, entry in pairs(group) do
      self.paths[entry] = { host = source(entry), device = source(entry) }
    end
  end
  for _, entry in pairs(test.input_files or {}) do
    local path = source(entry)
    self.paths[entry] = { host = path, device = path }
    if is_remote and not entry.md5 then
      table.insert(sent, for_recipe(path))
      self.paths[entry].device = templates.join { self:expand("{TGTDIR}", "device"), templates.file_name(path) }
    end
  end
  for _, entry in pairs(test.output_files or {}) do
    local is_placed = (entry.location or ""):find("{TGTDIR}") or entry.location and not is_remote
    local path = self:expand(
      is_placed and entry.location or "{TGTDIR}" .. (entry.filename or entry.location:match("[^/]*$")),
      "device"
    )
    table.insert(fetched, for_recipe(path))
    self.paths[entry] = { host = path, device = path }
    if is_remote then
      self.paths[entry].host = templates.join { placeholder "output_dir", "/", templates.file_name(path) }
    end
    parsers[#parsers + 1] = entry.converter
      and self:parser(
        self.paths[entry].host,
        type(entry.converter) == "table" and entry.converter or { name = entry.converter }
      )
    if entry.upload then
      system.message(
        ("tare: warning: %s: `upload` is not honoured; the bucket reporter uploads a run's files"):format(
          self.spec.path
        )
      )
    end
  end
  local written = ({ glow = "trace", oculus = "report.json" })[job.given.framework]
  parsers[#parsers + 1] = written and self:parser(self:expand("{TGTDIR}" .. written, "device"))
  if job.platform == "android" and not job.is_app and job.given.framework ~= "tflite" then
    table.insert(parsers, self:parser(templates.join { placeholder "output_dir", "/logcat.txt" }))
  end
  local stale = { "rm", "-f", "--", written and for_recipe(self:expand("{TGTDIR}" .. written, "device")) }
  table.move(fetched, 1, #fetched, #stale + 1, stale)
  if stale[4] and job.platform ~= "ios" then table.insert(self.method.before.steps, stale) end
  self.method.send, self.method.fetch = sent[1] and sent, is_remote and fetched[1] and fetched or nil
  self.method.parse = parsers[1] and test.metric ~= "power" and parsers or nil
end

--- A model's hooks run only in the first or the last trial, where what they print can be read.
---@param steps table[]
---@param hook? table
---@param only_in? integer
function Test:add_hook(steps, hook, only_in)
  for _, command in ipairs(commands.of_hook(hook)) do
    local words = self:words(command, "host")
    words = only_in and { "sh", "-c", ONLY_IN_TRIAL, tostring(only_in), table.unpack(words) } or words
    steps[#steps + 1] = { run = words, host = true, parse = self:parser() }
  end
end

--- On the host no shell sees the words, and on Android the phone's sees them bare.
---@param command tare.PepText
---@param is_last boolean
---@param settings table<string, any> the platform's
---@return table step
function Test:step(command, is_last, settings)
  local test, job, parser = self.test, self.job, self:parser()
  local words, cpus = self:words(command, "device"), is_last and test["cpu-list"]
  if job.platform == "host" and cpus and cpus ~= 0 then
    words = { "taskset", "--cpu-list", tostring(cpus), table.unpack(words) }
  end
  local step = {
    run = words,
    parse = test.metric ~= "power" and parser or nil,
    timeout = test.timeout or self.spec.model.timeout or job.given.timeout or 300,
  }
  if job.is_app then return step end
  local line = job.platform == "android"
      and (settings.taskset and "taskset " .. settings.taskset .. " " or "") .. table.concat(words, " ")
    or nil
  local iterations = math.tointeger(tonumber(tostring(self:expand(test.iter, "host"))) or 0) or 0
  if settings.ignore_status then line = (line or process.quote(words)) .. " || true" end
  if
    is_last
    and iterations > 0
    and step.parse
    and (job.given.framework == "caffe2" or job.given.framework == "pytorch")
  then
    parser.with.keep, test.keep = iterations, iterations
    line = iterations > 1
        and UNTIL_ENOUGH:format(
          job.platform == "android" and "logcat -d;" or "",
          parser.with.marker:gsub("%W", "."),
          line or process.quote(words),
          iterations
        )
      or line
  end
  step.run = line or words
  return step
end

---@param settings table<string, any>
---@return table<string, any>?
function Test:environment(settings)
  local env = specs.merge(specs.merge({}, self.test.env), settings.env)
  for _, pair in ipairs(self.job.given.env) do
    local name, value = pair:match("^([^=]+)=(.*)$")
    specs.merge(env, { [name or options.refuse(("--env: %s is not NAME=VALUE"):format(pair))] = value })
  end
  for _, name in ipairs(self.job.platform == "host" and { "MKL_NUM_THREADS", "OMP_NUM_THREADS" } or {}) do
    env[name] = env[name] or self.test[name] ~= 0 and (self.test[name] or 1) or nil
  end
  return next(env) and env or nil
end

--- The checkout whose scripts accuracy specs call.
---@param spec tare.PepSpec
---@return string
local function checkout_of(spec)
  local folder = fs.absolute(spec.path)
  while folder ~= "/" and not fs.kind(folder .. "/libraries/python") do
    folder = fs.parent(folder)
  end
  return os.getenv("FAIPEPROOT") or folder ~= "/" and folder or fs.absolute "."
end

---@param job tare.PepJob
---@param spec tare.PepSpec
---@param test table<string, any>
---@param id string tells its scratch folder from the others'
---@return table method
function M.of(job, spec, test, id)
  local model, settings = spec.model, test.platform_args or spec.model.platform_args or {}
  local host_dir = templates.join { placeholder "scratch", "/", placeholder "device", "/", placeholder "variant", id }
  local own = {
    HOSTDIR = host_dir,
    TEMPDIR = templates.join { host_dir, "/temporary" },
    FAIPEPROOT = templates.literal(checkout_of(spec)),
    INDEX = placeholder "trial_index",
  }
  if job.platform == "host" then
    own.TGTDIR = templates.join { host_dir, "/" }
    own.DEVICEHASH = system.machine().host
  else
    own.TGTDIR = templates.join { placeholder "tare.root", "/" }
    own.DEVICEHASH = placeholder "device"
  end
  own.BUILDDIR = job.programs.program and job.tokens.BUILDDIR
  local trials = math.tointeger(model["repeat"] or 1)
    or specs.refuse(spec.path, "model.repeat", "must be a whole number")
  local fresh = { "sh", "-c", '[ "$TARE_TRIAL" != 1 ] || rm -rf "$0"; mkdir -p "$0/temporary"', for_recipe(host_dir) }
  local method = { trials = trials, before = { steps = { { run = fresh, host = true } } }, steps = {} }
  local scopes = { job.tokens, own, test, test.preprocess or {}, test.postprocess or {}, model, job.programs }
  local self = setmetatable({ job = job, spec = spec, test = test, scopes = scopes, paths = {}, method = method }, Test)
  for _, name in ipairs(test.statistics or {}) do
    if
      not ({ mean = 1, stdev = 1, MAD = 1, cv = 1 })[name]
      and not (tostring(name):find("^p%d") and pcall(stats.reduce, { 0 }, name))
    then
      specs.refuse(spec.path, test.where .. ".statistics", "has the unknown " .. tostring(name))
    end
  end
  self:place_files()
  local after = {}
  self:add_hook(method.before.steps, model.preprocess, 1)
  self:add_hook(method.before.steps, test.preprocess)
  self:add_hook(after, test.postprocess)
  self:add_hook(after, model.postprocess, trials)
  if job.platform == "android" and settings.sleep_before_run then
    table.insert(method.before.steps, { run = { "sleep", tostring(settings.sleep_before_run) }, host = true })
  end
  local main = commands.main(spec, test, job.given.framework)
  for i, command in ipairs(main) do
    local model_arguments = command:find("{program}") and model.command_args or ""
    local extra_arguments = #main == 1 and job.tokens.pep_extra_args or ""
    local whole = templates.join { command, " ", model_arguments, " ", extra_arguments }
    method.steps[i] = self:step(whole, i == #main, settings)
  end
  method.after, method.env, method.cooldown = after[1] and { steps = after }, self:environment(settings), model.cooldown
  method.retries = settings.retry == true and 2 or math.tointeger(settings.retry or 0) ~= 0 and settings.retry or nil
  method.compare = test.metric == "delay" and { metrics = { "NET latency" } } or nil
  method.vars = { power = test.metric == "power", iterations = test.metric == "power" and test.iter or nil }
  return method
end

return M
