#!/usr/bin/env bash
# Posts the result on the pull request, or updates the comment of an earlier run. It never fails the job.
set -euo pipefail
# shellcheck source=/dev/null
. "$GITHUB_ACTION_PATH/common.sh"

number=$(jq -r '.pull_request.number | numbers' "$GITHUB_EVENT_PATH")
[ -n "$number" ] || exit 0

marker="<!-- kubecompat $(digest <<<"${INPUT_COMMENT_KEY:-$GITHUB_WORKFLOW $GITHUB_JOB}" | cut -c 1-16) -->"
answer=$COMMENT_FILE.answer
issues=repos/$GITHUB_REPOSITORY/issues

# Prints the HTTP status. The token goes through standard input, where no other process can read it.
request() {
  curl --silent --max-time 60 --output "$answer" --write-out '%{http_code}' --request "$1" --header @- \
    --header 'Accept: application/vnd.github+json' --header 'Content-Type: application/json' \
    "${@:3}" "$GITHUB_API_URL/$2" <<<"Authorization: Bearer $INPUT_TOKEN" || true
}

require() {
  case $1 in
    200 | 201) return ;;
    403 | 404) echo "No comment was posted: the token may not write to this pull request." ;;
    *) echo "::warning title=kubecompat::No comment was posted: GitHub's API answered with $1." ;;
  esac
  exit 0
}

# Anyone can write the marker, so a comment counts only if its author is this token's. An app's token has no user.
login=""
if [ "$(request GET user)" = 200 ]; then login=$(jq -r .login "$answer"); fi
own=""
for ((page = 1; page <= 100; page++)); do
  require "$(request GET "$issues/$number/comments?per_page=100&page=$page")"
  own=$(jq -r --arg marker "$marker" --arg login "$login" '
    map(select((.body // "" | startswith($marker)) and (if $login == "" then .user.type == "Bot" else .user.login == $login end)))
    | .[0].id | numbers' "$answer")
  if [ -n "$own" ] || [ "$(jq length "$answer")" -lt 100 ]; then break; fi
done

# An earlier verdict must not stand for a run that gave none.
[ -s "$COMMENT_FILE" ] || printf '## ⚠️ kubecompat could not finish\n\nThe log of the job says why.\n' >"$COMMENT_FILE"
jq -Rs --arg marker "$marker" '{ body: ($marker + "\n" + .) }' "$COMMENT_FILE" >"$COMMENT_FILE.json"
if [ -n "$own" ]; then
  require "$(request PATCH "$issues/comments/$own" --data-binary "@$COMMENT_FILE.json")"
else
  require "$(request POST "$issues/$number/comments" --data-binary "@$COMMENT_FILE.json")"
fi
