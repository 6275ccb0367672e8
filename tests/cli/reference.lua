--- The reference: its generated pages are up to date, and its links lead somewhere.
local fs = require "tare.fs"
local t = require "sandbox"

local FOLDER = t.source .. "/docs/reference"

t.test("the generated pages are what scripts/docs would write now", function(box)
  box:tare { "lua", t.source .. "/scripts/reference/write.lua", t.source, "." }
  for _, name in ipairs { "flags.md", "recipe-keys.md", "lua-modules.md" } do
    assert(box:read(name) == fs.read(fs.join(FOLDER, name)), name .. " is stale: run scripts/docs")
  end
end)

--- A page without its blocks of code, in which `#` starts no heading and brackets make no link.
local function prose_of(path) return "\n" .. assert(fs.read(path)):gsub("\n```.-\n```", "") end

--- Whether a page has a heading that GitHub gives this anchor.
local function has_anchor(path, anchor)
  for heading in prose_of(path):gmatch("\n#+ ([^\n]*)") do
    if heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-") == anchor then return true end
  end
  return false
end

t.test("every link between the pages leads to a file and a heading", function()
  local pages, broken = { t.source .. "/README.md", t.source .. "/CONTRIBUTING.md" }, {}
  for _, path in ipairs(fs.files(t.source .. "/docs")) do
    if path:find("%.md$") then table.insert(pages, path) end
  end
  for _, page in ipairs(pages) do
    for file, anchor in prose_of(page):gmatch("%]%(([%w./_-]*)#?([%w_-]*)%)") do
      local target = file == "" and page or fs.join(fs.parent(page), file)
      local is_sound = fs.kind(target) and (anchor == "" or has_anchor(target, anchor))
      if not is_sound then table.insert(broken, ("%s: %s#%s"):format(page, file, anchor)) end
    end
  end
  t.same(broken, {})
end)

t.test("the index lists every page", function()
  local index = assert(fs.read(FOLDER .. "/README.md"))
  for _, name in ipairs(assert(fs.list(FOLDER))) do
    if name ~= "README.md" then t.holds(index, "(" .. name .. ")") end
  end
end)

t.finish()
