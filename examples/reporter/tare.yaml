# A reporter of your own. It works on stored runs too: `tare report -r budget.lua -O budget.limit=5ms`

trials: 3

benchmarks:
  Wait:
    matrix: {seconds: [0.01, 0.02, 0.04]}
    methods:
      sleep: sleep {{seconds}}

reporters:
  - ./budget.lua: {limit: 30ms}
