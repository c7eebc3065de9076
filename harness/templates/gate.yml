# Gates the charts on every version of matrix.toml, and once on real nodes, and runs any scenarios.
# A pull request fails only on what its target branch lacks, and is upgraded to from there.
# Make `verdict` the required check: it is the only job whose name does not change with the matrix.
name: kubecompat

on:
  pull_request:
  push:
    branches: [main, master]
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      count: ${{ steps.plan.outputs.count }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: __OWNER__/kubecompat/.github/actions/kubecompat@v0.0.0
        with:
          command: none
      - name: List the jobs
        id: plan
        shell: bash
        env:
          BEFORE: ${{ github.event.before }}
        run: |
          add() { kubecompat matrix "${@:2}" | jq -c --arg command "$1" '.include[] | .command = $command | .name = "\($command)-\(.name)"'; }
          # A target branch in ct.yaml narrows the gate to the changed charts, which suits only a pull request.
          scope=" --all"
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            # A commit, and not the branch, so that every job has the same baseline.
            target=$(git merge-base "origin/$GITHUB_BASE_REF" HEAD)
            scope=" --baseline $target --from $target"
          elif [ "$GITHUB_WORKFLOW" = kubecompat ] && git cat-file -e "$BEFORE^{commit}" 2> /dev/null; then
            # A workflow that calls this one before a release gets no baseline.
            scope+=" --baseline $BEFORE"
          fi
          {
            add gate --backend process
            add gate --backend kind --k8s latest
            if [ -n "$(git ls-files '*/scenario.yaml' '*/scenario.yml')" ]; then add run; fi
          } | jq -rs --arg scope "$scope" '
            map(select(.command == "gate").args += $scope) | "matrix=\({include: .})", "count=\(length)"' >> "$GITHUB_OUTPUT"

  test:
    name: ${{ matrix.name }}
    needs: plan
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v6
        with:
          # The baseline, `from` and `--since` name earlier commits.
          fetch-depth: 0
          persist-credentials: false
      - uses: __OWNER__/kubecompat/.github/actions/kubecompat@v0.0.0
        with:
          command: ${{ matrix.command }}
          args: ${{ matrix.args }} --report "json=${{ runner.temp }}/${{ matrix.name }}.json"
          cache-key: ${{ matrix.name }}
          # The verdict annotates each finding once, for all versions.
          annotate: false
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: kubecompat-job-${{ matrix.name }}
          path: ${{ runner.temp }}/${{ matrix.name }}.json
          overwrite: true

  verdict:
    needs: [plan, test]
    # A required check that is skipped counts as passed.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read
      contents: read
      pull-requests: write
      security-events: write
    steps:
      - name: Fail without a plan
        if: needs.plan.result != 'success'
        run: exit 1
      - uses: actions/download-artifact@v8
        with:
          pattern: kubecompat-job-*
          path: ${{ runner.temp }}/reports
          merge-multiple: true
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: __OWNER__/kubecompat/.github/actions/kubecompat@v0.0.0
        id: merge
        with:
          command: merge
          comment: true
          args: >-
            "${{ runner.temp }}/reports" --expect ${{ needs.plan.outputs.count }}
            --report "html=${{ runner.temp }}/verdict/report.html"
            --report "json=${{ runner.temp }}/verdict/report.json"
            --report "sarif=${{ runner.temp }}/verdict/report.sarif"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: kubecompat-verdict
          path: ${{ runner.temp }}/verdict
          overwrite: true
      - uses: github/codeql-action/upload-sarif@v4
        # Only a whole result: a part would close alerts that still hold.
        if: ${{ !cancelled() && (steps.merge.outputs.exit-code == '0' || steps.merge.outputs.exit-code == '1') }}
        # A fork or a private repository may have no code scanning.
        continue-on-error: true
        with:
          sarif_file: ${{ runner.temp }}/verdict/report.sarif
          category: kubecompat
