--- The document around a report's sections, and the data that its scripts read.
local escape = require "tare.escape"
local json = require "tare.json"
local listing = require "tare.reporters.html.listing"
local options = require "tare.options"
local system = require "tare.system"
local text = require "tare.text"

local M = {}

--- What rows can be filtered by.
---@class tare.HtmlFacet
---@field values string[]
---@field positions table<string, integer> of those
---@field of table<integer, integer> by detail

---@class tare.HtmlPage
---@field title string
---@field parts string[]
---@field links string[]
---@field tables string[] as JSON
---@field details string[] as JSON
---@field graphs string[] as JSON
---@field runs table[] a HistoryRun, as details.js describes it, for each run of a history
---@field facets table<string, tare.HtmlFacet>
local Page = {}
Page.__index = Page

local MOST_FACET_VALUES = 200
local SCRIPTS = { "elements.js", "address.js", "plot.js", "chart.js", "details.js", "listing.js", "sections.js" }

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; script-src 'nonce-%s'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>
%s</style>
]]

---@param name string
---@return string
local function asset(name) return assert(system.embedded("tare.reporters.html." .. name)) end

--- JSON in which nothing can end its script element or look like a tag.
---@param value any
---@return string
local function encode(value) return (json.encode(value):gsub("<", "\\u003c")) end

---@param title string
---@return tare.HtmlPage
function M.new(title)
  return setmetatable(
    { title = title, parts = {}, links = {}, tables = {}, details = {}, graphs = {}, runs = {}, facets = {} },
    Page
  )
end

--- Adds `markup`, in which each %s stands for one of the texts, escaped.
---@param markup string
---@param ... string|number
function Page:add(markup, ...)
  local texts = { ... }
  for i, raw in ipairs(texts) do
    texts[i] = escape.xml(tostring(raw))
  end
  self.parts[#self.parts + 1] = markup:format(table.unpack(texts))
end

---@param status string?
---@param style tare.Style?
---@param lines string[]
function Page:header(status, style, lines)
  self:add("<header><h1>%s", self.title)
  if status then self:add('<span class="badge %s">%s</span>', style or "dim", status) end
  self:add('</h1><p>%s</p><p class="dim">%s</p></header>', lines[1], lines[2])
end

--- Adds a section, unless `count` is 0.
---@param heading string
---@param count integer? shown beside the heading
---@param fill fun()
function Page:section(heading, count, fill)
  if count == 0 then return end
  local id = heading:lower():gsub(" ", "-")
  local label = heading .. (count and (' <span class="count">%d</span>'):format(count) or "")
  self.links[#self.links + 1] = ('<a href="#%s">%s</a>'):format(id, label)
  self:add(('<section id="%s"><div class="heading"><h2>%s</h2></div>'):format(id, label))
  fill()
  self:add("</section>")
end

--- Adds a table. A row whose `detail` is set opens that one of the page's details.
---@param source tare.Table
---@param is_gallery? boolean the rows are shown as their details' charts
function Page:table(source, is_gallery)
  local data = listing.data(source)
  data.isGallery = is_gallery
  self.tables[#self.tables + 1] = encode(data)
  self.parts[#self.parts + 1] = listing.markup(data)
end

--- Adds a chart that `tare.chart` has drawn, and whose texts it has escaped.
---@param svg string
function Page:picture(svg) table.insert(self.parts, svg) end

--- Keeps what a row shows when it is opened. Its texts must be printable already.
---@param detail table a Detail, as details.js describes it
---@param facets? table<string, string> its values for the filters
---@return integer number
function Page:detail(detail, facets)
  table.insert(self.details, encode(detail))
  for name, value in pairs(facets or {}) do
    local facet = self.facets[name] or { values = {}, positions = {}, of = {} }
    if not facet.positions[value] then
      table.insert(facet.values, text.printable(value))
      facet.positions[value] = #facet.values
    end
    self.facets[name], facet.of[#self.details] = facet, facet.positions[value]
  end
  return #self.details
end

--- Those that tell any details apart, each a Facet as sections.js describes it.
---@return table[]
function Page:describe_facets()
  local described = {}
  for _, name in ipairs(options.keys(self.facets)) do
    local facet, of = self.facets[name], {}
    if facet.values[2] and #facet.values <= MOST_FACET_VALUES then
      for i = 1, #self.details do
        of[i] = facet.of[i] or 0
      end
      table.insert(described, { name = text.printable(name), values = facet.values, of = of })
    end
  end
  return described
end

--- Keeps the stacks of a profile, for its flame graphs. Its texts must be printable already.
---@param graph table a Graph, as flame.js describes it
function Page:graph(graph) table.insert(self.graphs, encode(graph)) end

--- Adds a flame graph.
---@param view table a View, as flame.js describes it
function Page:flame(view) self:add('<figure class="flame" data-view="%s"></figure>', json.encode(view)) end

---@param ctx tare.ReportContext
function Page:write(ctx)
  local nonce = ("%016x%016x"):format(math.random(0), math.random(0))
  ctx:write(HEAD:format(nonce, escape.xml(self.title), asset "style.css"))
  ctx:write('<nav aria-label="Sections"><b>tare</b>', table.concat(self.links), "</nav>\n")
  ctx:write("<main>\n", table.concat(self.parts, "\n"), "\n</main>\n")
  local data = '<script type="application/json" id="%s-data">'
  ctx:write(data:format "tables", "[", table.concat(self.tables, ",\n"), "]</script>\n")
  ctx:write(data:format "details", "[", table.concat(self.details, ",\n"), "]</script>\n")
  ctx:write(data:format "graphs", "[", table.concat(self.graphs, ",\n"), "]</script>\n")
  ctx:write(data:format "runs", encode(self.runs), "</script>\n")
  ctx:write(data:format "facets", encode(self:describe_facets()), "</script>\n")
  ctx:write('<script type="module" nonce="', nonce, '">\n')
  for _, name in ipairs(SCRIPTS) do
    ctx:write(asset(name))
  end
  ctx:write(self.graphs[1] and asset "flame.js" or "", "</script>\n</html>\n")
end

return M
