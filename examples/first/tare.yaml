# A first recipe. `tare run` runs it, `tare list` names its cases, and `tare run --dry-run` shows their commands.

trials: 10        # measured runs of each case
warmup: 1         # unmeasured runs before them
timeout: 1min     # a trial that takes longer is ended, with all that it started

compare:                      # for `tare run --against main...`, which holds your change against where it began
  fail_on: [worse, missing]   # exit 4 if a case got slower, or could not be compared

vars:
  lines: 400000   # {{lines}} below; `tare run --set lines=100000` changes it

# Each timed command is one busy process, so `--duet` can compare it. A pipeline needs several CPUs, and a duet has one.
benchmarks:
  Sort:                                  # a class: `tare run Sort`
    matrix:
      order: [-n, -r]                    # each method runs once for each value
    methods:
      numbers:
        before: seq {{lines}} > {{output_dir}}/numbers    # `before` and `after` are not timed
        run: sort --parallel=1 {{order}} {{output_dir}}/numbers
        after: rm {{output_dir}}/numbers
        output: discard

  Count:
    methods:
      sevens:                            # a method: `tare run Count.sevens`, or `tare run filter:sev`
        run: awk -v last={{lines}} 'BEGIN { for (i = 1; i <= last; i++) n += split(i, parts, "7") - 1; print n }'
        metrics:                         # time and memory come by themselves; this one is read from the output
          found: {match: '^(\d+)$'}
        checks:
          found: {min: 1}                # outside its bounds the case fails, and tare exits 1

reporters:
  - table
  # - markdown: {output: report.md}
