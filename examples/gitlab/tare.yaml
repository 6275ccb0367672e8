# A stand-in for your own recipe, which gitlab-ci.yml runs.
benchmarks:
  Sort:
    methods:
      numbers: seq 100000 | sort -rn
