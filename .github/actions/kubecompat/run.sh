#!/usr/bin/env bash
# Runs one command of kubecompat, and exits as it does.
set -euo pipefail
# shellcheck source=/dev/null
. "$GITHUB_ACTION_PATH/common.sh"

# xargs reads quotes as a shell does, and expands nothing. Given no words, GNU's runs printf and that of macOS does not,
# so a first word holds the command's place.
words=$(mktemp "$RUNNER_TEMP/kubecompat-args.XXXXXX")
trap 'rm -f "$words"' EXIT
xargs printf '%s\0' <<<"command $INPUT_ARGS" >"$words" || fail "args has a quote that is not closed on its line"
command=(kubecompat)
while IFS= read -r -d '' word; do command+=("$word"); done <"$words"
command[1]=$INPUT_COMMAND

case $INPUT_ANNOTATE in
  true) ;;
  false) export GITHUB_ACTIONS=false ;;
  *) fail "annotate is true or false, not '$INPUT_ANNOTATE'" ;;
esac

case $INPUT_COMMENT-$INPUT_COMMAND in
  false-*) ;;
  true-gate | true-run | true-exec | true-merge)
    comment=$(mktemp "$RUNNER_TEMP/kubecompat-comment.XXXXXX")
    command=(kubecompat "$INPUT_COMMAND" "--report=comment=$comment" "${command[@]:2}")
    output comment "$comment"
    ;;
  true-*) fail "only gate, run, exec and merge have a result to comment with" ;;
  *) fail "comment is true or false, not '$INPUT_COMMENT'" ;;
esac

code=0
if [ "$INPUT_COMMAND" != matrix ]; then
  "${command[@]}" || code=$?
elif jobs=$("${command[@]}"); then
  echo "$jobs"
  output matrix "$(jq -c . <<<"$jobs")"
  output count "$(jq '.include? // . | length' <<<"$jobs")"
else
  code=$?
fi
output exit-code "$code"
exit "$code"
