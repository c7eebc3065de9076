# shellcheck shell=bash
# Shared by the action's scripts, which must also run under the Bash 3.2 of macOS.

fail() {
  local message=${1//%/%25}
  message=${message//$'\r'/%0D}
  echo "::error title=kubecompat::${message//$'\n'/%0A}"
  exit "${2:-2}"
}

output() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }

# The SHA-256 of standard input.
digest() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}
