--- One page that works offline: the report on a run, or the dashboard of the history.
local pivot = require "tare.pivot"
local report = require "tare.reporters.html.run"

---@type tare.Reporter
return {
  loads_on_demand = report,
  options = pivot.options { title = "any", metrics = "string|table", log_lines = "integer" },
  report = report,
  history = require "tare.reporters.html.dashboard",
}
