name: tare
description: Fails a pull request whose benchmarks got slower than its base, and comments with the verdicts

inputs:
  arguments:
    description: Further words for `tare run`, such as a recipe, patterns, --duet or --profile
    default: ""
  against:
    description: The control. On a pull request, the first parent of the checkout is the base
    default: HEAD^1
  fail-on:
    description: The verdicts that fail the job
    default: worse,missing
  token:
    description: For the comment. It needs the permission to write to pull requests
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Name this build of tare
      id: build
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        source=$(find CMakeLists.txt cmake lua reporters runtime suites -type f -print0 | sort -z | xargs -0 sha256sum)
        echo "key=tare-$RUNNER_ARCH-$({ echo "$source"; cat /etc/os-release; } | sha256sum | cut -c1-32)" >> "$GITHUB_OUTPUT"
    - name: Restore tare
      id: restored
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/tare-bin
        key: ${{ steps.build.outputs.key }}
    - name: Install tare
      shell: bash
      run: |
        if [ ! -x "$RUNNER_TEMP/tare-bin/tare" ]; then
          "$GITHUB_ACTION_PATH/scripts/build"
          install -D "$GITHUB_ACTION_PATH/build/tare" "$RUNNER_TEMP/tare-bin/tare"
        fi
        "$RUNNER_TEMP/tare-bin/tare" --version || "$GITHUB_ACTION_PATH/scripts/packages" build
        echo "$RUNNER_TEMP/tare-bin" >> "$GITHUB_PATH"
    - name: Keep tare # now, since a job whose gate fails would save nothing at its end
      if: steps.restored.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/tare-bin
        key: ${{ steps.build.outputs.key }}
    - name: Compare with the base
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        AGAINST: ${{ inputs.against }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: |
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then git fetch --quiet --no-tags --unshallow origin "$GITHUB_SHA"; fi
        eval "set -- $ARGUMENTS"
        tare run "$@" --against "$AGAINST" --fail-on "$FAIL_ON"
    - name: Comment # in a step of its own, so that the benchmarks never see the token
      if: ${{ !cancelled() }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        IS_FORK: ${{ github.event.pull_request.head.repo.fork }}
      run: | # A fork's token cannot comment, so its report is only in the job's summary.
        if [ "$IS_FORK" = true ]; then tare report -r github -O github.optional=true; else tare report -r github; fi
