---@meta tare.http
--- Requests and downloads, with the same retries and redirects as a recipe's `data`.
local M = {}

---@class tare.Request
---@field url string
---@field method? string
---@field headers? table<string, string?> they, and the credentials, go only to the URL's own origin
---@field body? string
---@field file? string a path, streamed in place of `body`
---@field user? string
---@field password? string
---@field aws? string the region, to sign for S3 with `user` and `password` as the keys
---@field retries? integer after 429, 5xx or a broken connection; by default 4 for GET and HEAD, and otherwise 0
---@field timeout? number seconds without a byte

---@alias tare.Response { status: integer, headers: table<string, string>, body: string }

--- Gives the answer whatever its status, or nil and a message if none came.
---@param request tare.Request
---@return tare.Response?, string?
function M.request(request) end

--- Downloads side by side, each to its `path`. One that fails does not stop the others.
---@param requests { url: string, path: string, [string]: any }[] with any other fields of a request
---@return table<integer, string> problems at the places of those that failed
function M.download(requests) end

--- A URL fit for a message: without its user, password and query.
---@param url string
---@return string
function M.redacted(url) end

return M
