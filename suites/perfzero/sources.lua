--- PerfZero's downloads, repositories and cloud key, as a recipe's `data`, `repos` and `build`.
local buckets = require "tare.buckets"
local devices = require "tare.devices"
local fs = require "tare.fs"
local http = require "tare.http"
local json = require "tare.json"
local options = require "tare.options"
local process = require "tare.process"

local M = {}

-- The target appears last and whole, since its presence is what says that nothing is left to do.
local PLACE =
  [[[ -e "$2" ] || { mkdir -p "${2%/*}" && rm -rf "$2.part" && cp -RL "$1" "$2.part" && %s mv "$2.part" "$2"; }]]
local UNPACK = [[{ ! tar -tf "$1" > /dev/null 2>&1 || tar -xf "$1" -C "${2%/*}"; } &&]]
local LINK = [[mkdir -p "${2%/*}" && if [ -L "$2" ] || [ ! -e "$2" ]; then ln -sfn "$1" "$2"; fi]]

--- A comma starts another item only before something that looks like an address.
---@param list? string
---@return string[][] the fields of each
local function items(list)
  local all = {}
  for piece in (list or ""):gmatch("[^,]+") do
    local is_new = not all[1] or piece:find("^%s*%a+://") or piece:find("^%s*[/%w.-]+@") or piece:find("^%s*%.?%.?/")
    all[#all + (is_new and 1 or 0)] = is_new and piece:match("^%s*(.*)") or all[#all] .. "," .. piece
  end
  for i, item in ipairs(all) do
    all[i] = { item:match("^([^;]*);?([^;]*);?(.*)$") }
  end
  return all
end

---@param recipe table
---@param step string[]
local function add_step(recipe, step)
  recipe.build = recipe.build or { steps = {} }
  table.insert(recipe.build.steps, step)
end

---@param recipe table
---@param list? string
---@param root string
function M.add_downloads(recipe, list, root)
  for _, fields in ipairs(items(list)) do
    local url = fields[1]:gsub("%*$", ""):gsub("/$", ""):gsub("^gcs://", "gs://")
    if not url:find("^%a+://") then options.refuse(url .. " is no URL", "a download is URL[;RELATIVE_PATH]") end
    local plain = url:match("^[^?]*")
    local target = fs.join(root, fields[2] ~= "" and fields[2]:gsub("/+$", "") or plain:match("[^/]*$"))
    if not fs.kind(target) then
      recipe.data = recipe.data or {}
      local name = "download" .. #options.keys(recipe.data) + 1
      recipe.data[name] = url
      local script = PLACE:gsub("%%s", function() return plain:find("%.gz$") and UNPACK or "" end)
      add_step(recipe, { "sh", "-c", script, "place", ("{{data.%s}}"):format(name), target })
    end
  end
end

---@param folder string
---@return table<string, string>
local function describe_clone(folder)
  local about = json.object()
  for key, words in pairs {
    url = "config --get remote.origin.url",
    branch = "rev-parse --abbrev-ref HEAD",
    hash = "rev-parse HEAD",
  } do
    local done = process.run { "sh", "-c", 'git -C "$0" ' .. words, folder }
    if not done.ok then return json.object() end
    about[key] = done.stdout:match("[^\n]*"):gsub("^%a+://.*", http.redacted)
  end
  return about
end

--- A checkout lies in tare's cache, and site-packages links to it. A clone of the user's own is never changed.
---@param recipe table
---@param given table<string, any> the flags
---@param site string
---@param reporting table<string, any> learns of the branches, and of the clones that are used as they are
---@return string[] the folders of --python_path
function M.add_repositories(recipe, given, site, reporting)
  local path = {}
  for _, fields in ipairs(items(given.git_repos)) do
    local url, branch, hash = table.unpack(fields)
    local name = fs.stem((url:gsub("/$", ""):match("[^/:]*$")))
    if given.use_cached_site_packages and hash == "" and fs.kind(fs.join(site, name)) then
      reporting.packages = reporting.packages or {}
      reporting.packages[name] = describe_clone(fs.join(site, name))
    else
      recipe.repos, reporting.branches = recipe.repos or {}, reporting.branches or {}
      recipe.repos[name] = { url = url, ref = hash ~= "" and hash or branch ~= "" and branch or nil }
      reporting.branches[name] = branch ~= "" and branch or nil
      for _, link in ipairs { name, ".checkouts/" .. name } do -- the first may be taken by an old clone
        add_step(recipe, { "sh", "-c", LINK, "link", ("{{repos.%s}}"):format(name), fs.join(site, link) })
      end
    end
  end
  for i, item in ipairs(options.names(given.python_path or "")) do
    local name, rest = item:match("^([^/]*)(.*)$")
    path[i] = (recipe.repos or {})[name] and ("{{repos.%s}}%s"):format(name, rest) or fs.join(site, item)
    reporting.path[i] = fs.join(site, ((recipe.repos or {})[name] and ".checkouts/" or "") .. item)
  end
  return path
end

--- Fetches the key if it is absent, and has gcloud use it. That comes before the run, whose downloads need it.
---@param url string
---@param path string
function M.activate_key(url, path)
  if not fs.kind(path) then
    local content, problem = fs.read((url:gsub("^file://", "")))
    if url:find("^https?://") or url:find("^gs://") then
      local bucket, key = nil, nil
      if url:find("^gs://") then
        bucket, key = buckets.open(url, {})
      end
      local answer, fault = http.request(bucket and bucket.object(key or "") or { url = url })
      content, problem =
        answer and answer.status == 200 and answer.body or nil, fault or answer and "HTTP " .. answer.status
    end
    if not content then options.refuse(("cannot fetch the key %s: %s"):format(http.redacted(url), problem)) end
    assert(fs.mkdir(fs.parent(path)))
    local saved = process.run(
      { "sh", "-c", 'umask 077; cat > "$0.part" && mv "$0.part" "$0"', path },
      { input = content }
    )
    if not saved.ok then options.refuse(devices.complaint(saved)) end
  end
  local done = process.run({ "gcloud", "auth", "activate-service-account", "--key-file", path }, { timeout = 300 })
  if not done.ok then options.refuse("gcloud does not take the key: " .. devices.complaint(done)) end
end

return M
