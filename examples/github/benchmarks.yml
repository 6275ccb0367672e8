# Gates pull requests on their benchmarks, and keeps the results of main on the branch benchmark-results.
# Put a git URL of tare in TARE_REPOSITORY. It is no repository variable, since a fork's pull request gets none.
name: benchmarks

on:
  pull_request:
  push:
    branches: [main]

env:
  TARE_REPOSITORY: https://github.com/OWNER/tare
  TARE_HOST: github-ubuntu # every runner has a name of its own, and history goes by host

jobs:
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write
    concurrency: # two jobs at once could each make a comment
      group: benchmarks-${{ github.ref }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the base is the first parent of the merge commit, and any commit since may say Tare-Accept
          persist-credentials: false
      - name: Build tare
        run: |
          git clone --depth 1 "$TARE_REPOSITORY" "$RUNNER_TEMP/tare"
          "$RUNNER_TEMP/tare/scripts/build"
          echo "$RUNNER_TEMP/tare/build" >> "$GITHUB_PATH"
      - name: Compare with the base
        run: tare run --against HEAD^1 --fail-on worse,missing
      - name: Comment # in a step of its own, so that the benchmarks never see the token
        if: ${{ !cancelled() }}
        continue-on-error: ${{ github.event.pull_request.head.repo.fork }} # its token cannot comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: tare report -r github

  history:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - name: Build tare
        run: |
          git clone --depth 1 "$TARE_REPOSITORY" "$RUNNER_TEMP/tare"
          "$RUNNER_TEMP/tare/scripts/build"
          echo "$RUNNER_TEMP/tare/build" >> "$GITHUB_PATH"
      - name: Run
        run: tare run --label branch=main -r table -r github -r "json=$RUNNER_TEMP/result.json"
      - name: Keep the result
        if: ${{ !cancelled() }}
        run: |
          results=$RUNNER_TEMP/results
          if git fetch origin benchmark-results; then
            git worktree add --detach "$results" FETCH_HEAD
          else
            git worktree add --detach "$results"
            git -C "$results" switch --orphan benchmark-results
          fi
          cd "$results"
          cp "$RUNNER_TEMP/result.json" "$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT.json"
          git config user.name 'github-actions[bot]'
          git config user.email 'github-actions[bot]@users.noreply.github.com'
          git add .
          git commit -m "Add the result of $GITHUB_SHA"
          for _ in 1 2 3 4 5; do # another job may have pushed meanwhile
            git push origin HEAD:refs/heads/benchmark-results && exit
            git pull --rebase origin benchmark-results
          done
          exit 1
      - name: Show the history
        if: ${{ !cancelled() }}
        run: |
          tare import --each "$RUNNER_TEMP"/results/*.json
          { echo '```text'; tare history --label branch=main --metric wall_time; echo '```'; } >> "$GITHUB_STEP_SUMMARY"
