--- Posts to a chat's incoming webhook, in Slack's format, only when something got worse.
local json = require "tare.json"
local upload = require "tare.upload"
local verdicts = require "tare.verdicts"

---@type tare.Reporter
local M = { ignores_series = true, options = upload.options(), check = upload.needs_url }

local MOST_LINES = 20
local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" } -- or a name could make a link or a mention

function M.report(result, ctx)
  local lines = {}
  for _, found in ipairs(result.comparisons) do
    lines[#lines + 1] = found.verdict == "worse" and "• " .. verdicts.line(found, result.run) or nil
  end
  if #lines == 0 then return end
  local message = ("%s: %d got worse\n"):format(result.run.name, #lines)
    .. table.concat(lines, "\n", 1, math.min(#lines, MOST_LINES))
  ctx:upload { json.encode { text = message:gsub("[&<>]", ENTITIES), mrkdwn = false } }
end

function M.send(payload, ctx)
  upload.request(ctx, { headers = { ["Content-Type"] = "application/json" }, body = payload })
end

return M
