--- Google Benchmark.
return { parser = require "tare.suites.gbench.parser" }
