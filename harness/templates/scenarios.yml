# Runs the scenarios on every version of matrix.toml.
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
          persist-credentials: false
      - uses: __OWNER__/kubecompat/.github/actions/kubecompat@v0.0.0
        id: plan
        with:
          command: matrix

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
          # A Helm step may name a chart at an earlier commit.
          fetch-depth: 0
          persist-credentials: false
      - uses: __OWNER__/kubecompat/.github/actions/kubecompat@v0.0.0
        with:
          command: run
          args: ${{ matrix.args }} --report "json=${{ runner.temp }}/${{ matrix.name }}.json"
          cache-key: ${{ matrix.name }}
          # The verdict annotates each failure once, for all versions.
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
