# Gates pull requests on their benchmarks. Put the owner and the name of tare's repository in place of OWNER/tare.
on: pull_request
permissions: {contents: read, pull-requests: write}
jobs:
  benchmarks:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/tare@main
