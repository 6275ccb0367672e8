# A class written in Lua. tare finds its methods, and runs each trial in a process of its own.

trials: 3

benchmarks:
  Strings:
    lua: strings.lua
    matrix: {pieces: [100, 1000]}
