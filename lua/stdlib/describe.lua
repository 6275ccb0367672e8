--- This name is kept for scripts that require it. The module only serves the command `tare describe`.
return require "tare.internal.describe"
