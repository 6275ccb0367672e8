--- What `tare runs` prints.
local json = require "tare.json"
local overview = require "tare.overview"
local system = require "tare.system"
local tables = require "tare.table"

local M = {}

--- A comparison of two commits, as each step of a bisection is, has not measured the working tree.
---@param run tare.Run
---@return string
local function measured_commit(run)
  local git, revisions = run.environment.git or {}, run.environment.revisions or {}
  local treatment = #run.variants == 2 and revisions[run.variants[2]]
  if treatment then return treatment:sub(1, 8) end
  return (git.commit or ""):sub(1, 8) .. (git.dirty and "+" or "")
end

---@param run tare.Run
---@return tare.Cell
local function status_cell(run)
  if run.status == "ok" and run.environment.gate == "failed" then return { "gate failed", style = "red" } end
  return { run.status, style = overview.STATUS_STYLES[run.status] }
end

---@param runs tare.Run[]
---@return string
local function as_table(runs)
  local listed = tables.new {
    "run",
    "started",
    "name",
    "status",
    { "cases", align = "right" },
    { "commit", optional = 1 },
    "labels",
  }
  for _, run in ipairs(runs) do
    local labels = {}
    for key, value in pairs(run.labels) do
      labels[#labels + 1] = key .. "=" .. value
    end
    listed:add {
      run.id:sub(1, 8),
      run.started or "",
      run.name,
      status_cell(run),
      run.cases,
      measured_commit(run),
      table.concat(labels, " "),
      run.note,
    }
    if run.note and listed.columns[#listed.columns][1] ~= "note" then table.insert(listed.columns, { "note" }) end
  end
  local width, colour = system.terminal()
  return listed:text { width = width, colour = colour }
end

---@param runs tare.Run[]
---@param as_json boolean
function M.runs(runs, as_json)
  if #runs > 0 or as_json then
    assert(system.write(as_json and json.encode(runs, 2) .. "\n" or as_table(runs)))
  else
    system.message("tare: no run is stored in " .. system.workspace)
  end
end

return M
