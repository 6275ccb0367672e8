--- Runs a command's whole tree under valgrind's callgrind, and finds the files that together hold its counts.
---
--- A fork copies the counts so far and an exec discards them, so callgrind is told to write them out before either.
--- Each such dump starts the counts afresh, and the dumps add up to the whole.
local fs = require "tare.fs"
local options = require "tare.options"
local process = require "tare.process"
local system = require "tare.system"

local M = {}

--- How many times as long a command may take under it.
M.SLOWDOWN = 100

local FOLDER = "callgrind"
local MARK = "ctermid" -- A method calls this where it begins and where it ends.
local FORKS = { "fork", "_Fork", "vfork", "clone", "clone3", "__clone3", "__clone_internal" }
local EXECS = { "execve", "execveat", "fexecve" }
local REMEDY = "install it, as with `sudo apt install valgrind`"
local NOT_INSTALLED = "valgrind is not on the PATH"

-- Its arguments are the folder, the launcher's text, and then valgrind's. A trial of several steps has a folder for
-- each.
local START = [[
folder=$1; mkdir -p "$folder" && printf %s "$2" >"$folder/launch" && chmod +x "$folder/launch" || exit; shift 2
command -v valgrind >"$folder/valgrind" && valgrind --version >"$folder/version" || exit 127
export TARE_MARKS_FILE="$folder/method" PYTHONHASHSEED="${PYTHONHASHSEED-0}"
exec "$folder/launch" "$@"]]

--- Refuses to go on if this machine lacks valgrind.
---@param why_needed string
function M.check(why_needed)
  if process.run({ "valgrind", "--version" }).ok then return end
  options.refuse(("%s, and %s"):format(why_needed, NOT_INSTALLED), REMEDY)
end

--- The words that run a step under callgrind, for an instrument's `wrap`.
---@param step tare.StepInfo
---@return string[] words
function M.wrap(step)
  local words = {
    "sh",
    "-c",
    START,
    "sh",
    ("%s/%s/%d"):format(step.output_dir, FOLDER, step.number),
    assert(system.embedded "tare.callgrind.sh"),
    "--tool=callgrind",
    "--quiet",
    "--vgdb=no",
    "--trace-children=yes",
    "--dump-line=no",
    "--callgrind-out-file=%q{TARE_PROGRAM}/dump-%p",
    "--log-file=%q{TARE_PROGRAM}/log-%p",
  }
  for _, functions in ipairs { FORKS, EXECS, { MARK } } do
    for _, name in ipairs(functions) do
      table.insert(words, "--dump-before=" .. name)
    end
  end
  table.insert(words, "--")
  return table.move(step.words, 1, #step.words, #words + 1, words)
end

---@class tare.CallgrindDump
---@field path string
---@field trigger? string the function before which it was written; nil at the end of the process
---@field first_block integer where it begins and ends, in basic blocks since the program's start
---@field last_block integer
---@field instructions integer

--- One program, from its exec on, with the processes that it has forked.
---@class tare.CallgrindProgram
---@field pid string of the process that began it
---@field turn integer how many programs that process has begun, this one included
---@field dumps table<string, tare.CallgrindDump[]> by process id, each in their order

---@param path string
---@return tare.CallgrindDump?
local function read_dump(path)
  local content = fs.read(path) or ""
  local first, last = content:match "\ndesc: Timerange: Basic block (%d+) %- (%d+)"
  local total = content:sub(-100):match "\ntotals: (%d+)"
  if not (first and total) then return nil end
  return {
    path = path,
    trigger = content:match "\ndesc: Trigger: %-%-dump%-before=([%w_]+)",
    first_block = tonumber(first),
    last_block = tonumber(last),
    instructions = tonumber(total),
  }
end

---@param folder string
---@param name string
---@return tare.CallgrindProgram
local function read_program(folder, name)
  local pid, turn = name:match "^(%d+)%-(%d+)$"
  local program = { pid = pid, turn = tonumber(turn), dumps = {} }
  for _, file in ipairs(assert(fs.list(fs.join(folder, name)))) do
    local owner = file:match "^%a+%-(%d+)"
    program.dumps[owner] = program.dumps[owner] or {}
    local dump = file:find "^dump" and read_dump(fs.join(folder, name .. "/" .. file))
    if dump then table.insert(program.dumps[owner], dump) end
  end
  for _, dumps in pairs(program.dumps) do
    table.sort(
      dumps,
      function(left, right) return left.first_block + left.last_block < right.first_block + right.last_block end
    )
  end
  return program
end

---@param trigger? string
---@param names string[]
---@return boolean
local function is_among(trigger, names)
  for _, name in ipairs(names) do
    if name == trigger then return true end
  end
  return false
end

--- Callgrind knows a fork or an exec by the name of its function, which a stripped static program does not have.
---@param program tare.CallgrindProgram
local function require_whole(program)
  local forks_at = {}
  for _, dumps in pairs(program.dumps) do
    for _, dump in ipairs(dumps) do
      if is_among(dump.trigger, FORKS) then forks_at[dump.last_block] = true end
    end
  end
  for pid, dumps in pairs(program.dumps) do
    local last = dumps[#dumps]
    if not last or (last.trigger and not is_among(last.trigger, EXECS)) then
      options.refuse "a process was killed, or made an exec that valgrind could not follow, and so left no count"
    end
    if pid ~= program.pid and not forks_at[dumps[1].first_block] then
      options.refuse "a process made a fork that valgrind could not follow, so its work would count twice"
    end
  end
end

--- Adds the dumps of one process from its fork on, and of all that it has become or started since.
---@param chosen tare.CallgrindDump[]
---@param programs tare.CallgrindProgram[]
---@param pid string
---@param dumps tare.CallgrindDump[]
local function add_descent(chosen, programs, pid, dumps)
  table.move(dumps, 1, #dumps, #chosen + 1, chosen)
  for _, program in ipairs(programs) do
    if program.pid == pid then
      for own_pid, own_dumps in pairs(program.dumps) do
        add_descent(chosen, own_pid == pid and {} or programs, own_pid, own_dumps)
      end
    end
  end
end

--- The program in which that process has marked a method, and the two dumps that the marks made.
---@param programs tare.CallgrindProgram[]
---@param pid string
---@return tare.CallgrindProgram, tare.CallgrindDump, tare.CallgrindDump
local function find_marks(programs, pid)
  for _, program in ipairs(programs) do
    local marks = {}
    for _, dump in ipairs(program.dumps[pid] or {}) do
      if dump.trigger == MARK then table.insert(marks, dump) end
    end
    if marks[2] then return program, marks[1], marks[#marks] end
  end
  error(options.refuse "valgrind did not see where the method begins and ends")
end

--- The work of a process that `setup` has started cannot be split at the marks.
---@param others tare.CallgrindDump[]
---@param start tare.CallgrindDump
local function require_ended_before(others, start)
  for _, dump in ipairs(others) do
    if fs.modified(dump.path) > fs.modified(start.path) then
      options.refuse "a process that started before the method lived on into it, and its count cannot be split"
    end
  end
end

--- A forked process goes on counting blocks from where its parent stood, which tells when it was forked.
---@param programs tare.CallgrindProgram[]
---@param pid string
---@return tare.CallgrindDump[]
local function dumps_of_method(programs, pid)
  local program, start, finish = find_marks(programs, pid)
  local chosen, earlier = {}, {}
  ---@param dump tare.CallgrindDump
  ---@return boolean
  local function is_inside(dump)
    local block = dump.first_block
    return start.last_block <= block and block < finish.last_block
  end
  for _, dump in ipairs(program.dumps[pid]) do
    if is_inside(dump) then table.insert(chosen, dump) end
  end
  for other, dumps in pairs(program.dumps) do
    local is_child = other ~= pid and other ~= program.pid
    if is_child and is_inside(dumps[1]) then add_descent(chosen, programs, other, dumps) end
    if is_child and dumps[1].first_block < start.last_block then add_descent(earlier, programs, other, dumps) end
  end
  require_ended_before(earlier, start)
  return chosen
end

---@param folder string of one step
---@return tare.CallgrindDump[]
local function dumps_of_step(folder)
  local programs, all = {}, {}
  for _, name in ipairs(assert(fs.list(folder))) do
    if name:find "^%d+%-%d+$" then table.insert(programs, read_program(folder, name)) end
  end
  if not programs[1] then options.refuse "valgrind wrote no counts" end
  for _, program in ipairs(programs) do
    require_whole(program)
    for _, dumps in pairs(program.dumps) do
      table.move(dumps, 1, #dumps, #all + 1, all)
    end
  end
  local marking = fs.read(folder .. "/method")
  return marking and dumps_of_method(programs, marking) or all
end

---@class tare.CallgrindRun
---@field version string such as "valgrind 3.19.0"
---@field instructions integer
---@field files string[] in callgrind's format

--- What an attempt has counted: in its method if it has marked one, and otherwise in all its processes.
---@param trial tare.TrialInfo
---@return tare.CallgrindRun
function M.read(trial)
  local counted, top = { instructions = 0, files = {} }, fs.join(trial.output_dir, FOLDER)
  for _, step in ipairs(assert(fs.list(top))) do
    counted.version = assert(fs.read(fs.join(top, step .. "/version"))):match("%S+"):gsub("%-", " ", 1)
    for _, dump in ipairs(dumps_of_step(fs.join(top, step))) do
      counted.instructions = counted.instructions + dump.instructions
      table.insert(counted.files, dump.path)
    end
  end
  return counted
end

--- Why an attempt has failed, where valgrind is the cause.
---@param trial tare.TrialInfo
---@return tare.TrialNotes?
function M.explain_failure(trial)
  for _, path in ipairs(fs.files(fs.join(trial.output_dir, FOLDER))) do
    if path:find "/valgrind$" and fs.size(path) == 0 then return { warnings = { NOT_INSTALLED .. "; " .. REMEDY } } end
    if path:find "/log%-%d+$" and (fs.read(path) or ""):find "nhandled instruction" then
      return { warnings = { "the program uses an instruction that valgrind lacks, such as one of AVX-512" } }
    end
  end
end

--- Removes callgrind's files when it is closed, since there are many and they are large.
---@param trial tare.TrialInfo
---@return table
function M.tidier(trial)
  return setmetatable({}, { __close = function() fs.remove(fs.join(trial.output_dir, FOLDER)) end })
end

return M
