--- One page that works offline: the report on a run, or the dashboard of the history.
local pivot = require "tare.pivot"

---@type tare.Reporter
return {
  loads_on_demand = true,
  options = pivot.options { title = "any", metrics = "string|table", log_lines = "integer" },
  report = require "tare.reporters.html.run",
  history = require "tare.reporters.html.dashboard",
}
