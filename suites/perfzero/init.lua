--- TensorFlow's PerfZero.
return { parser = require "tare.suites.perfzero.parser" }
