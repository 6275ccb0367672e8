std = "lua54"
max_line_length = 120
self = false
exclude_files = { "build", ".cache" }

-- Declarations have no bodies, and tests hold recipes and logs as they are written.
files["lua/types"] = { unused_args = false, ignore = { "241" } }
files["tests"] = { max_line_length = false }
