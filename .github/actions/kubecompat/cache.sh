#!/usr/bin/env bash
# Sets KUBECOMPAT_CACHE for the rest of the job, and the outputs `path` and `key` for the part that is worth keeping.
set -euo pipefail
# shellcheck source=/dev/null
. "$GITHUB_ACTION_PATH/common.sh"

cache=${KUBECOMPAT_CACHE:-$RUNNER_TEMP/kubecompat-cache}
[[ $cache == /* ]] || cache=$PWD/$cache
mkdir -p "$cache/programs"
echo "KUBECOMPAT_CACHE=$cache" >>"$GITHUB_ENV"

project=$PWD
while [ -n "$project" ] && [ ! -f "$project/matrix.toml" ]; do project=${project%/*}; done

# A saved cache never changes, so the key holds all that chooses the programs.
version=$(kubecompat --version)
choice=$({
  printf '%s\n' "$version" "$GITHUB_JOB" "$INPUT_COMMAND" "$INPUT_CACHE_KEY" \
    "${KUBECOMPAT_K8S:-}" "${KUBECOMPAT_HELM:-}" "${KUBECOMPAT_BACKEND:-}" "${KUBECOMPAT_SOURCE:-}"
  if [ -f "$project/matrix.toml" ]; then cat "$project/matrix.toml"; fi
} | digest)
output path "$cache/programs"
output key "kubecompat-programs-$RUNNER_OS-$RUNNER_ARCH-$choice"
