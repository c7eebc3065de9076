name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # The snapshots were recorded on conda-forge's builds.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      # One test needs a user namespace, which this runner denies by default, and .ci/run fails on a skip.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: .ci/install

  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      count: ${{ steps.plan.outputs.count }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release
      - uses: actions/upload-artifact@v7
        with:
          name: binary
          path: target/release/kubecompat
          overwrite: true
      - name: List the jobs
        id: plan
        run: |
          PATH=$PWD/target/release:$PATH
          # The runners have cgroup v2, on which a node of 1.18 or older does not start.
          on_kind=$(kubecompat matrix | jq -r '[.include[].k8s | select(split(".")[1] | tonumber > 18)] | join(",")')
          {
            kubecompat matrix --backend process
            kubecompat matrix --backend kind --k8s "$on_kind"
          } | jq -rs 'map(.include[]) | "matrix=\({include: .})", "count=\(length)"' >> "$GITHUB_OUTPUT"

  test:
    name: ${{ matrix.name }}
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - uses: actions/download-artifact@v8
        with:
          name: binary
          path: ${{ runner.temp }}/bin
      - run: chmod +x "$RUNNER_TEMP/bin/kubecompat" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - uses: ./.github/actions/kubecompat
        with:
          install: path
          command: run
          args: ${{ matrix.args }} --report "json=${{ runner.temp }}/${{ matrix.name }}.json"
          cache-key: ${{ matrix.name }}
          annotate: false
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: kubecompat-job-${{ matrix.name }}
          path: ${{ runner.temp }}/${{ matrix.name }}.json
          overwrite: true
      - uses: actions/upload-artifact@v7
        if: failure() && matrix.backend == 'kind'
        with:
          name: logs-${{ matrix.name }}
          path: ${{ runner.temp }}/kubecompat-cache/logs
          if-no-files-found: ignore
          overwrite: true

  verdict:
    needs: [checks, plan, test]
    # A required check that is skipped counts as passed.
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - name: Fail without a plan
        if: needs.plan.result != 'success'
        run: exit 1
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: binary
          path: ${{ runner.temp }}/bin
      - run: chmod +x "$RUNNER_TEMP/bin/kubecompat" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v8
        with:
          pattern: kubecompat-job-*
          path: ${{ runner.temp }}/reports
          merge-multiple: true
      - uses: ./.github/actions/kubecompat
        with:
          install: path
          command: merge
          args: >-
            "${{ runner.temp }}/reports" --expect ${{ needs.plan.outputs.count }}
            --report "html=${{ runner.temp }}/verdict/report.html"
            --report "json=${{ runner.temp }}/verdict/report.json"
            --report "junit=${{ runner.temp }}/verdict/junit.xml"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: kubecompat-verdict
          path: ${{ runner.temp }}/verdict
          overwrite: true
      - name: Fail if another job did
        if: needs.checks.result != 'success' || needs.test.result != 'success'
        run: exit 1
