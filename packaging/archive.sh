#!/usr/bin/env bash
# Usage: archive.sh BINARY FOLDER
# Packs the binary with its manual page, completions and licences, as FOLDER/aish-TARGET.tar.gz.
set -euo pipefail

binary=$1 out=$2
name=aish-$(rustc -vV | sed -n 's/^host: //p')
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$out" "$stage/$name"
cp "$binary" "$(dirname "$0")"/../{README.md,LICENSE-APACHE,LICENSE-MIT} "$stage/$name"
"$binary" manpage > "$stage/$name/aish.1"
for shell in bash zsh fish; do
    "$binary" completions "$shell" > "$stage/$name/aish.$shell"
done
tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
