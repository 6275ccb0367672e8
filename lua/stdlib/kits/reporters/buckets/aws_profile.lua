--- The settings of an AWS profile, from the two files in which AWS's own tools keep them.
local common = require "tare.buckets.common"
local fs = require "tare.fs"

local M = {}

---@class tare.AwsProfile
---@field name string
---@field is_found boolean either file has it
---@field settings table<string, string>

---@alias tare.IniSections table<string, table<string, string>>

--- A setting without a value, such as `s3 =`, heads indented ones. Those are not the profile's own.
---@param content string
---@return tare.IniSections
local function parse_ini(content)
  local sections, section, heading_indent = {}, nil, nil
  for line in content:gmatch("[^\r\n]+") do
    local name = line:match("^%s*%[%s*(.-)%s*%]")
    local indent, key, value = line:match("^(%s*)([%w_]+)%s*[=:]%s*(%S*)")
    local is_nested = key and heading_indent and #indent > heading_indent
    if name then
      name = name:gsub("^profile%s+[\"']?(.-)[\"']?$", "profile %1")
      sections[name] = sections[name] or {}
      section, heading_indent = sections[name], nil
    elseif section and key and not is_nested then
      heading_indent = nil
      if value == "" then
        heading_indent = #indent
      else
        section[key:lower()] = value
      end
    end
  end
  return sections
end

---@param variable string which may name another file
---@param name string under ~/.aws
---@return tare.IniSections
local function read_file(variable, name)
  local path = common.variable(variable) or ("~/.aws/" .. name)
  return parse_ini(fs.read_text(common.expand_path(path)) or "")
end

--- The profile that the environment names, or else `default`.
---@return tare.AwsProfile
function M.read()
  local name = common.variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE") or "default"
  local config = read_file("AWS_CONFIG_FILE", "config")
  local configured = config["profile " .. name]
  if name == "default" then configured = configured or config.default end
  local credentials = read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")[name]
  local settings = configured or {}
  -- The keys of one file do not go with a session's token from the other.
  if credentials and credentials.aws_access_key_id then settings.aws_session_token = nil end
  for key, value in pairs(credentials or {}) do
    settings[key] = value
  end
  return { name = name, is_found = (configured or credentials) ~= nil, settings = settings }
end

return M
