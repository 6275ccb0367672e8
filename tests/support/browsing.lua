--- Steps for tests/support/browser.py.
local json = require "tare.json"
local t = require "sandbox"

local M = {}

--- Opens page.html, takes the steps, and gives the values of its scripts. The browser is Chromium unless it is named.
function M.browse(box, steps, browser)
  t.needs(browser == "firefox" and "firefox-esr" or "chromium")
  local words =
    { "python3", t.source .. "/tests/support/browser.py", browser or "chromium", "page.html", json.encode(steps) }
  return assert(json.decode(box:execute(words).stdout))
end

function M.texts(selector)
  return ("[...document.querySelectorAll(%q)].map((node) => node.textContent)"):format(selector)
end

function M.focus(selector) return ("document.querySelector(%q).focus() ?? true"):format(selector) end

return M
