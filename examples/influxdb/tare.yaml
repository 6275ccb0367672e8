# A reporter of your own that uploads, with the outbox and `tare resend` for free. Make the database first:
#   curl -d 'q=CREATE DATABASE benchmarks' http://localhost:8086/query
benchmarks:
  Gzip:
    matrix: {level: [1, 9]}
    methods:
      compress: gzip -{{level}} -c /bin/sh
reporters:
  - table
  - ./influxdb.lua: {url: "http://localhost:8086/write?db=benchmarks"}
