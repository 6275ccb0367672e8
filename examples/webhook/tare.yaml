# A reporter that speaks only when there is a regression. A webhook's URL is a secret, so it comes from a variable:
#   CHAT_WEBHOOK=https://… tare run
variants:
  old: {vars: {seconds: 0.01}}
  new: {vars: {seconds: 0.03}}
benchmarks:
  Nap:
    methods:
      short: sleep {{seconds}}
reporters:
  - table
  - ./regressions.lua: {url_env: CHAT_WEBHOOK}
