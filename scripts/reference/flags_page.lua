--- The page of commands and flags, from what `tare describe commands` prints.
local markdown = require "markdown"

--- Every command has these, so the page lists them once.
local IS_COMMON = { workspace = true, help = true }

---@param flag tare.DescribedFlag
---@return string[]
local function row_of(flag)
  local spelling = "--" .. flag.name
  if flag.letter then spelling = ("-%s, %s"):format(flag.letter, spelling) end
  if flag.value then spelling = spelling .. " " .. flag.value end
  return { "`" .. spelling .. "`", markdown.prose(flag.help) }
end

---@param command tare.DescribedCommand
---@return string[][] own, string[][] common
local function flag_rows(command)
  local own, common = {}, {}
  for _, flag in ipairs(command.flags) do
    table.insert(IS_COMMON[flag.name] and common or own, row_of(flag))
  end
  return own, common
end

---@param blocks string[]
---@param command tare.DescribedCommand
local function add_command(blocks, command)
  local usage = ("tare %s %s"):format(command.name, command.usage):gsub(" $", "")
  local details = command.details:gsub("\n$", "")
  local examples = command.examples:gsub("  (.-\n)", "%1")
  table.insert(blocks, ("## tare %s\n\n`%s`"):format(command.name, usage))
  table.insert(blocks, markdown.prose(command.summary .. ".\n" .. details))
  local rows = flag_rows(command)
  if #rows > 0 then table.insert(blocks, markdown.table({ "Flag", "Meaning" }, rows)) end
  table.insert(blocks, "```sh\n" .. examples .. "```")
end

---@param commands tare.DescribedCommand[]
---@return string[] blocks
return function(commands)
  local index = {}
  for i, command in ipairs(commands) do
    index[i] = { ("[`%s`](#tare-%s)"):format(command.name, command.name), markdown.prose(command.summary) }
  end
  local _, common = flag_rows(commands[1])
  local blocks = {
    "[commands.md](commands.md) explains what the commands share: patterns, stored runs, exit codes and limits.",
    markdown.table({ "Command", "Job" }, index),
    markdown.table({ "Flag of every command", "Meaning" }, common),
  }
  for _, command in ipairs(commands) do
    add_command(blocks, command)
  end
  return blocks
end
