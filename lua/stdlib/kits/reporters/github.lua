--- Keeps one comment on a GitHub issue or pull request up to date, and writes the summary of an Actions job.
local escape = require "tare.escape"
local fs = require "tare.fs"
local http = require "tare.http"
local json = require "tare.json"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

local COMMENT_BYTES = 65536 -- GitHub counts characters, of which there are never more than bytes
local SUMMARY_BYTES = 1024 * 1024
local MOST_TRIES = 5
local MOST_PAGES = 100
local DEFAULT_WAIT_SECONDS = 180

--- A part of a report. Its Markdown must be valid with any of its items left out.
---@class tare.Section
---@field items string[] such as the rows of a table, each with its line ending
---@field head? string stands before the items, if any is kept
---@field tail? string and after them
---@field what string the items' name in the note of what is left out, such as "warnings"
---@field rank integer the sections of the lowest rank are cut first

--- A table as a section, less the padding that only helps a reader of its source.
---@param drawn tare.Table
---@param rank integer
---@param caption? string Markdown
---@return tare.Section
function M.table_section(drawn, rank, caption)
  local lines = {}
  for line in drawn:markdown():gmatch("[^\n]*\n") do
    lines[#lines + 1] = line:gsub("  +", " ")
  end
  return {
    head = (caption and "\n" .. caption .. "\n" or "") .. "\n" .. lines[1] .. lines[2]:gsub("%-%-%-+", "---"),
    items = table.move(lines, 3, #lines, 1, {}),
    what = "table rows",
    rank = rank,
  }
end

---@param sections tare.Section[]
---@param room integer bytes
---@return string kept, string note empty if nothing is left out
local function keep(sections, room)
  local order, texts, names, dropped = {}, {}, {}, {}
  for i in ipairs(sections) do
    order[i] = i
  end
  table.sort(
    order,
    function(a, b) return sections[a].rank > sections[b].rank or sections[a].rank == sections[b].rank and a < b end
  )
  for _, i in ipairs(order) do
    local section, kept = sections[i], {}
    for _, item in ipairs(section.items) do
      local piece = system.blank_secrets((kept[1] and "" or section.head or "") .. item)
      local size = #piece + (kept[1] and 0 or #(section.tail or ""))
      if size <= room then
        kept[#kept + 1], room = piece, room - size
      else
        if not dropped[section.what] then table.insert(names, section.what) end
        dropped[section.what] = (dropped[section.what] or 0) + 1
      end
    end
    texts[i] = table.concat(kept) .. (kept[1] and section.tail or "")
  end
  for i, name in ipairs(names) do
    names[i] = ("%s (%d)"):format(name, dropped[name])
  end
  local note = "\n> Shortened to fit GitHub's limit. Left out: %s. `tare report` shows everything.\n"
  return table.concat(texts), names[1] and note:format(table.concat(names, ", ")) or ""
end

--- As much of the sections as fits, in their order and with secrets blanked, and a note of what does not.
---@param sections tare.Section[]
---@param bytes integer
---@return string
function M.fit(sections, bytes)
  local whole, note = keep(sections, bytes)
  if note == "" then return whole end
  local _, longest_note = keep(sections, 0)
  return #longest_note <= bytes and table.concat { keep(sections, bytes - #longest_note) } or ""
end

---@param name string
---@return string?
local function variable(name) return os.getenv(name) ~= "" and os.getenv(name) or nil end

--- What the running Actions job is about.
---@return string? repo, integer? issue
function M.target()
  local path = variable "GITHUB_EVENT_PATH"
  local event = path and json.decode(fs.read(path) or "")
  event = type(event) == "table" and event or {}
  local subject = event.pull_request or event.issue or ((event.workflow_run or {}).pull_requests or {})[1] or {}
  local number = subject.number or (variable "GITHUB_REF" or ""):match("^refs/pull/(%d+)/")
  return variable "GITHUB_REPOSITORY", math.tointeger(tonumber(number or ""))
end

--- Appends to the job's summary. GitHub drops a step's whole summary if it is too long, so what is there counts too.
---@param sections tare.Section[]
---@return boolean? written false outside a job
---@return string? problem
function M.summary(sections)
  local path = variable "GITHUB_STEP_SUMMARY"
  if not path then return false end
  local before = fs.kind(path) == "file" and fs.read(path) or ""
  local gap = before == "" and "" or "\n\n"
  local body = M.fit(sections, SUMMARY_BYTES - #before - #gap)
  if body == "" then return nil, "the job's summary is full" end
  return fs.append(path, gap .. body)
end

---@class tare.GitHubComment
---@field repo string OWNER/NAME
---@field issue integer
---@field token string
---@field key string tells this comment from tare's others on the issue
---@field sections tare.Section[]
---@field max_wait? number seconds, over all retries

---@class tare.GitHubFault
---@field message string
---@field status? integer
---@field wait? number seconds after which another try may work

--- How long a rate limit asks for. Nil for a 403 that is none.
---@param headers table<string, string>
---@param message string
---@param status integer
---@param try integer
---@return number?
local function limit_wait(headers, message, status, try)
  local reset = headers["x-ratelimit-remaining"] == "0" and tonumber(headers["x-ratelimit-reset"] or "")
  return tonumber(headers["retry-after"] or "")
    or reset and math.max(reset - os.time(), 0) + 1
    or (status == 429 or message:lower():find("rate limit")) and 60 * 2 ^ (try - 1)
    or nil
end

---@class tare.GitHubClient
---@field api string
---@field token string
---@field try integer
---@field login? string|false the token's owner, once asked for
local Client = {}
Client.__index = Client

--- Raises a tare.GitHubFault.
---@param method string
---@param url string
---@param body? string a comment's
---@return table answer, table<string, string> headers
function Client:call(method, url, body)
  local response, problem = http.request {
    url = url,
    method = method,
    body = body and json.encode { body = body },
    retries = 0,
    headers = {
      Authorization = "Bearer " .. self.token,
      Accept = "application/vnd.github+json",
      ["Content-Type"] = "application/json",
      ["X-GitHub-Api-Version"] = "2022-11-28",
    },
  }
  local backoff = 2 ^ (self.try - 1)
  if not response then error { message = problem, wait = backoff } end
  local status, answer = response.status, json.decode(response.body)
  if status == 204 or status < 300 and type(answer) == "table" then return answer or {}, response.headers end
  local said = type(answer) == "table" and tostring(answer.message) or "no JSON came with it"
  local wait = (status == 403 or status == 429) and limit_wait(response.headers, said, status, self.try)
    or status >= 500 and backoff
    or status == 404 and method == "PATCH" and 0 -- someone has just deleted the comment
    or nil
  local hint = status == 403
      and not wait
      and "; the token needs the permission `pull-requests: write` or `issues: write`, which no fork's job gets"
    or status == 404 and "; check the repository, the number, and that the token can see them"
    or ""
  local message = ("%s %s: GitHub answered %d: %s%s"):format(method, http.redacted(url), status, said, hint)
  error { message = message, status = status, wait = wait }
end

--- A person can paste the marker, so a person's comment counts only if the token is theirs.
---@param author? { login: string, type: string? }
---@return boolean
function Client:is_author(author)
  if not author or author.type == "Bot" or author.login:find("%[bot%]$") then return true end
  if self.login == nil then
    local ok, answer = pcall(self.call, self, "GET", self.api .. "/user") -- an Actions token is refused here
    if not ok and (answer.wait or not answer.status) then error(answer) end
    self.login = ok and answer.login or false
  end
  return self.login == author.login
end

--- The comments of ours that start with the marker, oldest first.
---@param comments_url string
---@param marker string
---@return table[]
function Client:find(comments_url, marker)
  local found, url = {}, comments_url .. "?per_page=100"
  local origin = self.api:match("^.-//[^/]*") .. "/"
  for _ = 1, MOST_PAGES do
    local page, headers = self:call("GET", url)
    for _, comment in ipairs(page) do
      found[#found + 1] = (comment.body or ""):sub(1, #marker) == marker and self:is_author(comment.user) and comment
        or nil
    end
    url = (headers.link or ""):match('<([^>]*)>%s*;%s*rel="next"')
    if not url then return found end
    if url:sub(1, #origin) ~= origin then
      error { message = ("the next page of comments is outside the API, at %s"):format(http.redacted(url)) }
    end
  end
  error { message = ("the comments go on for more than %d pages"):format(MOST_PAGES) }
end

--- Posts the comment, or updates the one with its key.
---@param comment tare.GitHubComment
---@return string? url, string? problem
function M.comment(comment)
  local api = (variable "GITHUB_API_URL" or "https://api.github.com"):gsub("/+$", "")
  if not api:find("^https?://") then return nil, "GITHUB_API_URL must start with https:// or http://" end
  if not comment.repo:find("^[%w_-]+/[%w._-]+$") then return nil, ('"%s" is not OWNER/NAME'):format(comment.repo) end
  local client = setmetatable({ api = api, token = comment.token }, Client)
  local issues = ("%s/repos/%s/issues"):format(api, comment.repo)
  local comments = ("%s/%d/comments"):format(issues, comment.issue)
  local marker = ("<!-- tare: %s -->"):format(escape.url(comment.key))
  local body = marker .. "\n" .. M.fit(comment.sections, COMMENT_BYTES - #marker - 1)
  local posts = 0

  -- Every try looks first, since a POST whose answer was lost may have made the comment.
  local function deliver()
    local found = client:find(comments, marker)
    if not found[1] then
      posts = posts + 1
      local made = client:call("POST", comments, body)
      if posts == 1 then return made end
      found = client:find(comments, marker) -- the earlier POST may have landed after the look
      found[1] = found[1] or made
    end
    for i = 2, posts > 1 and #found or 0 do
      client:call("DELETE", ("%s/comments/%s"):format(issues, found[i].id))
    end
    return (client:call("PATCH", ("%s/comments/%s"):format(issues, found[1].id), body))
  end

  local seconds_left = comment.max_wait or DEFAULT_WAIT_SECONDS
  for try = 1, MOST_TRIES do
    client.try = try
    local ok, outcome = pcall(deliver)
    if ok then return outcome.html_url or comments end
    if type(outcome) ~= "table" then error(outcome, 0) end
    local wait = outcome.wait
    if not wait or try == MOST_TRIES then return nil, outcome.message end
    if wait > seconds_left then
      return nil, ("%s; a wait of %.0f s would pass max_wait"):format(outcome.message, wait)
    end
    seconds_left = seconds_left - wait
    system.message(("tare: %s; trying again in %.0f s"):format(outcome.message, wait))
    if not process.sleep(wait) then return nil, outcome.message end
  end
end

return M
