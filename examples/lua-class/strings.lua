--- Two ways to build a string. Every function is a method, but setup, teardown and names that start with `_`.
local Strings = {}

--- Runs before the method, in the same process, and is no part of `method_time`.
---@param b tare.Bench
function Strings:setup(b)
  self.pieces = {}
  for i = 1, b.params.pieces do
    self.pieces[i] = "piece " .. i
  end
end

---@param b tare.Bench
function Strings:append(b)
  b:time("join", function()
    local joined = ""
    for _, piece in ipairs(self.pieces) do
      joined = joined .. piece
    end
    return joined
  end)
  b:metric("bytes", #table.concat(self.pieces), { unit = "B" })
end

---@param b tare.Bench
function Strings:concat(b)
  b:time("join", function() return table.concat(self.pieces) end)
  b:metric("bytes", #table.concat(self.pieces), { unit = "B" })
end

return Strings
