# This machine's gzip, xz and zstd, at several levels, over one real file.
#
#   tare run recipes/compression.yaml
#   tare run recipes/compression.yaml 'filter:compress' --set file=/var/log/syslog

vars:
  file: /bin/bash # on every Linux machine, and about a megabyte

trials: 5
timeout: 10min

x-methods: &methods
  compress:
    before: wc -c < {{file}} > {{output_dir}}/original
    run: exec {{tool}} -{{level}} -c < {{file}} > {{output_dir}}/packed
    after: cd {{output_dir}} && wc -c < packed > size && rm packed
    metrics:
      ratio: {expr: original / size, better: higher}
      size: {file: "{{output_dir}}/size", match: '(\d+)', unit: B, better: lower}
      original: {file: "{{output_dir}}/original", match: '(\d+)', unit: B}
  decompress:
    before: exec {{tool}} -{{level}} -c < {{file}} > {{output_dir}}/packed
    run: "{{tool}} -d -c"
    after: rm {{output_dir}}/packed
    stdin: "{{output_dir}}/packed"
    output: discard

benchmarks:
  Gzip: {vars: {tool: gzip}, matrix: {level: [1, 6, 9]}, methods: *methods}
  Xz: {vars: {tool: xz}, matrix: {level: [1, 6]}, methods: *methods}
  Zstd: {vars: {tool: zstd}, matrix: {level: [1, 3, 19]}, methods: *methods}
