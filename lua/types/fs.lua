---@meta tare.fs
--- Files and paths. A function that can fail returns nil and a message that names the path.
local M = {}

---@param path string
---@return string?, string?
function M.read(path) end

--- Like `read`, less a byte order mark; UTF-16 with one becomes UTF-8.
---@param path string
---@return string?, string?
function M.read_text(path) end

--- The last `bytes` of a file; empty if it cannot be read.
---@param path string
---@param bytes integer
---@return string
function M.read_end(path, bytes) end

--- A plain file appears whole or not at all, with any missing folders. Links, FIFOs and devices are written through.
---@param path string
---@param content string|fun(add: fun(piece: string)) a function gives it in pieces
---@return true?, string?
function M.write(path, content) end

---@param path string
---@param content string
---@return true?, string?
function M.append(path, content) end

--- Makes a folder and its parents.
---@param path string
---@return true?, string?
function M.mkdir(path) end

--- Removes a file, or a folder with all in it. It follows no link.
---@param path string
---@return true?, string?
function M.remove(path) end

--- The names in a folder, sorted.
---@param path string
---@return string[]?, string?
function M.list(path) end

--- The paths of all files under a folder, sorted.
---@param path string
---@return string[]
function M.files(path) end

--- Unpacks an archive into an empty or new folder. A member or a link that leads out of it is refused.
---@param archive string
---@param directory string
---@return true?, string?
function M.extract(archive, directory) end

--- A new folder, which goes with all in it when its owner is closed: `local _ <close>, path = fs.temporary()`.
---@param parent? string by default $TMPDIR
---@return any owner, string path
function M.temporary(parent) end

---@param path string
---@return "file"|"directory"|nil
function M.kind(path) end

---@param path string
---@return integer? bytes
function M.size(path) end

--- In hexadecimal. That of a folder covers its files' names and contents.
---@param path string
---@param kind? "sha256"|"md5"
---@return string?, string?
function M.digest(path, kind) end

--- When a file was last written, in seconds since 1970.
---@param path string
---@return number?
function M.modified(path) end

---@param directory string
---@param path string an absolute one stands as it is
---@return string
function M.join(directory, path) end

---@param path string
---@return string
function M.absolute(path) end

---@param path string
---@return string
function M.parent(path) end

--- The file's name, less its last ending.
---@param path string
---@return string
function M.stem(path) end

return M
