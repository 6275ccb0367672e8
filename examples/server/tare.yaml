trials: 1
benchmarks:
  Server:
    matrix: {workers: [1, 2]}
    service: {run: "python3 server.py {{port}} {{workers}}"}
    methods:
      capacity:
        run: python3 load.py {{port}} {{clients}}
        search: {clients: {from: 1, to: 64}}
        metrics:
          latency: {match: 'answered in (\S+) ms', unit: ms, reduce: p99, better: lower}
        checks:
          latency: {max: 180ms}
