# Gates merge requests on their benchmarks. Put a git URL of tare in TARE_REPOSITORY, and a tag of it in TARE_REF.
benchmarks:
  image: debian:12 # add what your own build needs
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    TARE_REPOSITORY: https://github.com/OWNER/tare
    TARE_REF: main
    GIT_DEPTH: 0
  cache: {key: tare-$TARE_REF, paths: [.tare-source], when: always}
  before_script:
    - apt-get update -qq && apt-get install -qq -y ca-certificates git
    - test -d .tare-source || git clone --depth 1 --branch "$TARE_REF" "$TARE_REPOSITORY" .tare-source
    - .tare-source/scripts/build
    - export PATH=$PWD/.tare-source/build:$PATH
  script:
    - tare run --against "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --fail-on worse,missing -r table -r html=tare.html -r junit=tare.xml
  artifacts:
    when: always
    expose_as: benchmarks
    paths: [tare.html]
    reports: {junit: tare.xml}
