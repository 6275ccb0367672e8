trials: 1
benchmarks:
  Line:
    methods:
      train:
        run: python3 train.py
        metrics:
          loss: {match: 'step (?<step>\d+) loss (?<value>\S+)', reduce: last, better: lower}
        checks:
          loss: {against: golden.json, within: 5%}
