name: kubecompat
description: Install kubecompat, cache the Kubernetes programs, and gate Helm charts on real API servers

inputs:
  command:
    description: The command to run, such as gate, run, matrix or merge. `none` only installs
    default: gate
  args:
    description: Its arguments. Quotes group words as in a shell, and nothing is expanded
    default: ""
  working-directory:
    description: Where it runs
    default: .
  annotate:
    description: Whether to write annotations and the job summary
    default: "true"
  comment:
    description: >-
      Whether to post the result on the pull request, in one comment that later runs update. The job needs
      `pull-requests: write`. Without that right, as on a fork, nothing is posted and the job goes on
    default: "false"
  comment-key:
    description: What sets this job's comment apart from those of other jobs. By default, the names of the workflow and the job
    default: ""
  token:
    description: The token that posts the comment
    default: ${{ github.token }}
  install:
    description: >-
      `release` downloads a binary, `source` builds the action's own checkout, and `path` takes the one on PATH.
      `auto` is `release` if the action's ref has one, else `source`
    default: auto
  version:
    description: The release to download, such as v0.1.0. By default, the action's own ref
    default: ""
  release-url:
    description: Where the releases are, as URL/VERSION/FILE. By default, those of the action's own repository
    default: ""
  cache:
    description: Whether to keep the programs, and a binary built from source, between runs
    default: "true"
  cache-key:
    description: What sets this job's programs apart from those of other jobs. By default, its arguments
    default: ""

outputs:
  exit-code:
    description: The command's exit code
    value: ${{ steps.run.outputs.exit-code }}
  matrix:
    description: What `matrix` printed, on one line, for `strategy.matrix`
    value: ${{ steps.run.outputs.matrix }}
  count:
    description: How many jobs `matrix` printed, for `merge --expect`
    value: ${{ steps.run.outputs.count }}

# Inputs reach the scripts through the environment only, so that no text of theirs is ever run.
runs:
  using: composite
  steps:
    - name: Install kubecompat
      id: install
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install.sh"'
      env:
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_RELEASE_URL: ${{ inputs.release-url }}
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
    - name: Restore an earlier build
      id: built
      if: steps.install.outputs.build-key != '' && inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.root }}
        key: ${{ steps.install.outputs.build-key }}
    - name: Build kubecompat
      if: steps.install.outputs.build-key != '' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      # From the action's checkout, so that the caller's rust-toolchain file and Cargo settings do not apply.
      run: cd "$GITHUB_ACTION_PATH/../../.." && cargo install --locked --force --path . --root "$ROOT"
      env:
        ROOT: ${{ steps.install.outputs.root }}
    - name: Keep the build
      if: steps.install.outputs.build-key != '' && inputs.cache == 'true' && steps.built.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.root }}
        key: ${{ steps.install.outputs.build-key }}
    - name: Name the cache
      id: cache
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/cache.sh"'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CACHE_KEY: ${{ inputs.cache-key || inputs.args }}
    - name: Cache the programs
      if: inputs.cache == 'true' && inputs.command != 'matrix' && inputs.command != 'merge'
      uses: actions/cache@v5
      with:
        path: ${{ steps.cache.outputs.path }}
        key: ${{ steps.cache.outputs.key }}
    - name: Run kubecompat
      id: run
      if: inputs.command != 'none'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/run.sh"'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_ANNOTATE: ${{ inputs.annotate }}
        INPUT_COMMENT: ${{ inputs.comment }}
    - name: Comment on the pull request
      if: ${{ !cancelled() && steps.run.outputs.comment != '' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/comment.sh"'
      env:
        COMMENT_FILE: ${{ steps.run.outputs.comment }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_TOKEN: ${{ inputs.token }}
