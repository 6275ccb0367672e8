# The recipe that benchmarks.yml runs. Copy it to the top of a repository, and the workflow to .github/workflows/.
name: benchmarks
benchmarks:
  Compress:
    methods:
      gzip: gzip -c tare.yaml
compare: {threshold: 5%}
