#!/usr/bin/env bash
# Packs built binaries with the manual into a .tar.gz, and adds it to the SHA256SUMS beside it.
# Usage: pack.sh BINARIES_FOLDER ARCHIVE
set -euo pipefail

root=$(dirname "$0")/.. binaries=$1 archive=$2
name=$(basename "$archive" .tar.gz)
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

mkdir -p "$staging/$name" "$(dirname "$archive")"
cp "$binaries"/{a4,api,worker,indexer} "$staging/$name/"
for document in README.md LICENSE NOTICE docs; do
	if [ -e "$root/$document" ]; then cp -R "$root/$document" "$staging/$name/"; fi
done
# COPYFILE_DISABLE keeps macOS's ._ files out.
COPYFILE_DISABLE=1 tar -czf "$archive" -C "$staging" "$name"

cd "$(dirname "$archive")"
if command -v sha256sum >/dev/null; then
	sha256sum "$name.tar.gz"
else
	shasum -a 256 "$name.tar.gz"
fi >>SHA256SUMS
