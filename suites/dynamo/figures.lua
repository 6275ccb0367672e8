--- A run's models by suite and compiler, and what they come to.
local sheets = require "tare.suites.dynamo.sheet"
local stats = require "tare.stats"

local M = {}

--- The models of one test of a suite, over all compilers.
---@class tare.DynamoModels
---@field [integer] tare.DynamoModel
---@field by_name table<string, tare.DynamoModel>
---@field has table<string, true> the compilers that have any

---@alias tare.DynamoModel { name: string, batch_size: number, of: table<string, table<string, number|string>> }

--- All that has the same device, dtype and mode.
---@class tare.DynamoGroup
---@field dev string
---@field dtype string
---@field mode string
---@field suites string[]
---@field compilers string[]
---@field performance table<string, tare.DynamoModels> by suite
---@field accuracy table<string, tare.DynamoModels>

---@param list string[]
---@param name string
local function note(list, name)
  for _, known in ipairs(list) do
    if known == name then return end
  end
  list[#list + 1] = name
end

--- A failed model has no statistics, but its figures are still shown. Over several trials, a figure is their median
--- and an accuracy the worst.
---@param case tare.Case
---@return table<string, number|string>
local function ungated(case)
  local values, figures = {}, {}
  for _, trial in ipairs(case.trials) do
    for name, sample in next, trial.samples do -- in any order, which is quicker
      values[name] = values[name] or {}
      table.insert(values[name], sample.value)
      if sample.text and (not figures[name] or sheets.passes(figures[name])) then figures[name] = sample.text end
    end
  end
  for name, list in pairs(values) do
    figures[name] = figures[name] or not list[2] and list[1] or stats.reduce(list, "median")
  end
  return figures
end

---@param result tare.Result
---@param expected table<string, string>[] the parameters of cases that should be there, and that set the order
---@return tare.DynamoGroup[]
function M.groups(result, expected)
  local groups, by_key = {}, {}
  ---@param params table<string, string>
  ---@param compiler string
  ---@return tare.DynamoGroup
  local function group_of(params, compiler)
    local key = table.concat({ params.dev, params.dtype, params.mode }, "\0")
    local group = by_key[key] or { dev = params.dev, dtype = params.dtype, mode = params.mode }
    if not by_key[key] then
      group.suites, group.compilers, group.performance, group.accuracy = {}, {}, {}, {}
      groups[#groups + 1], by_key[key] = group, group
    end
    note(group.suites, params.suite)
    note(group.compilers, compiler)
    for _, test in ipairs { "performance", "accuracy" } do
      group[test][params.suite] = group[test][params.suite] or { by_name = {}, has = {} }
    end
    return group
  end
  for _, params in ipairs(expected) do
    group_of(params, params.compiler)
  end
  local first_device = {}
  for _, case in ipairs(result.cases) do
    local params, test, name = case.params, case.method:match("^(%a+)/?(.*)$")
    if params.compiler and params.suite and params.dev and (test == "performance" or test == "accuracy") then
      -- A variant is a column of its own, as is a second device that ran the same case.
      local compiler = params.compiler .. (case.variant and " " .. case.variant or "")
      local key = (case.parent or case.id) .. compiler
      first_device[key] = first_device[key] or case.device
      compiler = compiler .. (first_device[key] ~= case.device and " " .. case.device or "")
      local models = group_of(params, compiler)[test][params.suite]
      if case.parent then
        local model, figures = models.by_name[name] or { name = name, batch_size = 0, of = {} }, ungated(case)
        models[#models + 1] = not models.by_name[name] and model or nil
        models.by_name[name], models.has[compiler], model.of[compiler] = model, true, figures
        model.batch_size = math.max(model.batch_size, tonumber(figures.batch_size) or 0)
      end
    end
  end
  return groups
end

---@class tare.DynamoSummary
---@field passrate string
---@field geomean string
---@field unclipped string
---@field comp_time string
---@field memory string

--- As the runner has always written them, since dashboards hold these texts.
---@param group tare.DynamoGroup
---@param suite string
---@param compiler string
---@return tare.DynamoSummary
function M.summary(group, suite, compiler)
  local lists, clipped = { speedup = {}, compilation_latency = {}, compression_ratio = {} }, {}
  for _, model in ipairs(group.performance[suite]) do
    local accuracy = ((group.accuracy[suite].by_name[model.name] or { of = {} }).of[compiler] or {}).accuracy
    for name, list in
      pairs(sheets.passes(accuracy --[[@as string?]]) and lists or {})
    do
      local value = (model.of[compiler] or {})[name]
      list[#list + 1] = value and value > 0 and value or nil
    end
  end
  for i, speedup in ipairs(lists.speedup) do
    clipped[i] = math.max(speedup, 1)
  end
  ---@param values number[]
  ---@param how string
  ---@return string
  local function shown(values, how) return values[1] and ("%.2f"):format(stats.reduce(values, how)) or "0.0" end
  local total = #group.performance[suite]
  return {
    passrate = ("%.0f%%, %d/%d"):format(100 * #clipped / math.max(total, 1), #clipped, total),
    geomean = shown(clipped, "geomean") .. "x",
    unclipped = shown(lists.speedup, "geomean") .. "x",
    comp_time = shown(lists.compilation_latency, "mean"),
    memory = shown(lists.compression_ratio, "mean") .. "x",
  }
end

--- The models from best to worst by `inductor`, or else by the last compiler; ties go to the compilers before.
---@param models tare.DynamoModels
---@param metric string
---@param compilers string[]
---@return tare.DynamoModel[]
function M.ranked(models, metric, compilers)
  local order, keys = { models.has.inductor and "inductor" or nil }, {}
  for i = #compilers, 1, -1 do
    order[#order + 1] = compilers[i]
  end
  local ranked = table.move(models, 1, #models, 1, {})
  for _, model in ipairs(ranked) do
    keys[model] = {}
    for i, compiler in ipairs(order) do
      keys[model][i] = (model.of[compiler] or {})[metric] or metric == "accuracy" and "" or -math.huge
    end
  end
  table.sort(ranked, function(a, b)
    for i, key in ipairs(keys[a]) do
      if key ~= keys[b][i] then return key > keys[b][i] end
    end
    return a.name < b.name
  end)
  return ranked
end

return M
