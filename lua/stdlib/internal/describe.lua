--- `tare describe`: the tables of commands and flags, as shells and `man` read them.
local json = require "tare.json"
local options = require "tare.options"
local system = require "tare.system"
local process = require "tare.process"

---@alias tare.DescribedFlag { name: string, letter: string?, value: string?, help: string }

---@class tare.DescribedCommand
---@field name string
---@field usage string
---@field summary string
---@field details string
---@field examples string
---@field flags tare.DescribedFlag[]

---@alias tare.Program { version: string, exit_codes: string, schema: string, commands: tare.DescribedCommand[] }

local M = {}

---@type table<string, fun(program: tare.Program, add: fun(format: string, ...: string))>
local FORMS = {}

---@param text string
---@return string
local function quoted(text) return process.quote { text } end

function FORMS.schema(program, add) add("%s", program.schema) end

function FORMS.commands(program, add) add("%s", json.encode(program.commands, 2)) end

function FORMS.bash(program, add)
  local names = {}
  add "_tare() {\n  local word=${COMP_WORDS[COMP_CWORD]} choices=\n  case ${COMP_WORDS[1]} in"
  for i, command in ipairs(program.commands) do
    local flags = {}
    for j, flag in ipairs(command.flags) do
      flags[j] = "--" .. flag.name
    end
    names[i] = command.name
    add("  %s) [[ $word == -* ]] && choices='%s' ;;", command.name, table.concat(flags, " "))
  end
  add("  esac\n  ((COMP_CWORD == 1)) && choices='%s --help --version'", table.concat(names, " "))
  add '  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")\n}\ncomplete -o default -F _tare tare'
end

function FORMS.zsh(program, add)
  add "#compdef tare\nif ((CURRENT == 2)); then\n  local -a names=("
  for _, command in ipairs(program.commands) do
    add("    %s", quoted(command.name .. ":" .. command.summary))
  end
  add "  )\n  _describe command names\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in"
  for _, command in ipairs(program.commands) do
    add("%s) _arguments \\", command.name)
    for _, flag in ipairs(command.flags) do
      local rest = ("[%s]"):format((flag.help:gsub("[][\\]", "\\%0")))
        .. (flag.value and ":" .. flag.value:gsub(":", "\\:") .. ":_files" or "")
      add("  %s \\", quoted("*--" .. flag.name .. (flag.value and "=" or "") .. rest))
      if flag.letter then add("  %s \\", quoted("*-" .. flag.letter .. rest)) end
    end
    add "  '*:file:_files' ;;"
  end
  add "esac"
end

function FORMS.fish(program, add)
  for _, command in ipairs(program.commands) do
    add("complete -c tare -n __fish_use_subcommand -f -a %s -d %s", command.name, quoted(command.summary))
    for _, flag in ipairs(command.flags) do
      local more = (flag.letter and " -s " .. flag.letter or "") .. (flag.value and " -r" or "")
      local help = quoted((flag.help:gsub("\\", "\\\\")))
      add("complete -c tare -n '__fish_seen_subcommand_from %s' -l %s%s -d %s", command.name, flag.name, more, help)
    end
  end
end

---@param text string
---@return string
local function roff(text)
  local escapes = { ["\\"] = "\\e", ["-"] = "\\-", ["'"] = "\\(aq", ["`"] = "\\(ga", ["~"] = "\\(ti", ["^"] = "\\(ha" }
  return "\\&" .. text:gsub("\n$", ""):gsub(".", escapes):gsub("\n", "\n\\&")
end

function FORMS.man(program, add)
  add(
    '.TH TARE 1 "" "tare %s"\n.SH NAME\ntare \\- run benchmarks, store their results and report them',
    program.version
  )
  add ".SH SYNOPSIS\n.B tare\nCOMMAND [ARGUMENT...]\n.SH COMMANDS"
  for _, command in ipairs(program.commands) do
    add(".SS tare %s %s\n%s.\n.PP\n%s", command.name, roff(command.usage), roff(command.summary), roff(command.details))
    for _, flag in ipairs(command.flags) do
      local names = (flag.letter and "-" .. flag.letter .. ", --" or "--") .. flag.name
      add(".TP\n\\fB%s\\fR %s\n%s", roff(names), roff(flag.value or ""), roff(flag.help))
    end
    add(".PP\n.EX\n%s\n.EE", roff(command.examples))
  end
  add(".SH EXIT STATUS\n%s\n.SH SEE ALSO\nThe whole manual is installed in share/doc/tare.", roff(program.exit_codes))
end

---@param form string
---@param program tare.Program
---@return string
function M.text(form, program)
  if form == "python" then return assert(system.embedded "tare.suites.python.tare_benchmark.py") end
  local write = FORMS[form]
    or options.refuse(('tare describes bash, zsh, fish, man, schema, python and commands, but not "%s"'):format(form))
  local lines = {}
  write(program, function(format, ...) lines[#lines + 1] = format:format(...) .. "\n" end)
  return table.concat(lines)
end

return M
