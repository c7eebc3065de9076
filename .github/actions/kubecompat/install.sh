#!/usr/bin/env bash
# Puts kubecompat on PATH, or sets the outputs `root` and `build-key` for the steps that build it.
set -euo pipefail
# shellcheck source=/dev/null
. "$GITHUB_ACTION_PATH/common.sh"

case $INPUT_INSTALL in
  auto | release) ;;
  source | path) [ -z "$INPUT_VERSION" ] || fail "version has no meaning with install: $INPUT_INSTALL" ;;
  *) fail "install is auto, release, source or path, not '$INPUT_INSTALL'" ;;
esac
if [ "$INPUT_INSTALL" = path ]; then
  command -v kubecompat || fail "install is path, and kubecompat is not on PATH"
  exit
fi

case $RUNNER_OS-$RUNNER_ARCH in
  Linux-X64) platform=linux-amd64 ;;
  Linux-ARM64) platform=linux-arm64 ;;
  macOS-X64) platform=darwin-amd64 ;;
  macOS-ARM64) platform=darwin-arm64 ;;
  *) fail "kubecompat runs on Linux and macOS, on X64 and ARM64, not on $RUNNER_OS $RUNNER_ARCH" ;;
esac

root=$RUNNER_TEMP/kubecompat-tool
work=$(mktemp -d "$RUNNER_TEMP/kubecompat-download.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$root/bin"
echo "$root/bin" >>"$GITHUB_PATH"

version=${INPUT_VERSION:+v${INPUT_VERSION#v}}
version=${version:-$ACTION_REF}
releases=${INPUT_RELEASE_URL:-$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download}
archive=kubecompat-$version-$platform.tar.gz
tag='^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$'

download() {
  curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --max-time 300 \
    --output "$work/$1" --url "${releases%/}/$version/$1"
}

if [ "$INPUT_INSTALL" != source ]; then
  if ! [[ $version =~ $tag ]]; then
    cause="'$version' does not name a release, as v0.1.0 does" code=2
  elif download "$archive"; then
    # From here on, a fault is never a reason to build instead.
    download SHA256SUMS || fail "$version has no SHA256SUMS to check $archive against" 3
    expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$work/SHA256SUMS")
    actual=$(digest <"$work/$archive")
    [ "$actual" = "$expected" ] || fail "the checksum of $archive is $actual, and SHA256SUMS gives ${expected:-none}" 3
    tar -xzf "$work/$archive" -C "$root/bin" kubecompat
    exit
  else
    cause="could not download $archive" code=3
  fi
  # The checkout stands in for the action's own ref, and for no other version.
  if [ "$INPUT_INSTALL" = release ] || [ -n "$INPUT_VERSION" ]; then fail "$cause" "$code"; fi
  echo "Building from source: $cause"
fi

command -v cargo >/dev/null || fail "building kubecompat needs Rust, and cargo is not on PATH" 3
cd "$GITHUB_ACTION_PATH/../../.."
# A build holds to the C library of its system, which the runner's ImageOS names.
sources=$(find Cargo.toml Cargo.lock harness -type f -exec cksum {} + | LC_ALL=C sort | digest)
output root "$root"
output build-key "kubecompat-tool-$platform-${ImageOS:-self-hosted}-$sources"
