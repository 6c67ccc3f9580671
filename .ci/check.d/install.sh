#!/usr/bin/env bash
# Each way of installing gives a binary that runs the tour through to MERGE, with its sources gone.
set -euo pipefail

# Debug builds in the tests' target folder, so that no dependency is built again.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target} CARGO_INCREMENTAL=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_as() {
    cargo install --quiet --locked --debug --root "$scratch/$1" "${@:2}"
}

tour() (
    binary=$1
    mkdir "$binary-project" && cd "$binary-project"
    aish() { env -i PATH="$PATH" HOME="$binary-home" "$binary" "$@" </dev/null; }
    git init -q
    aish -y -m replay:tour hello
    [ ! -e aish-tour ]
    aish MERGE
    [ "$(sh aish-tour/total.sh 2 3)" = 5 ]
)

git clone -q . "$scratch/repository"
install_as path --path "$scratch/repository"
install_as git --git "file://$scratch/repository"

(cd "$scratch/repository" && cargo package --quiet --locked --no-verify)
mkdir "$scratch/crate"
version=$("$scratch/path/bin/aish" --version | cut -d' ' -f2)
tar -xmzf "$CARGO_TARGET_DIR/package/aish-$version.crate" -C "$scratch/crate" --strip-components 1
[ ! -e "$scratch/crate/fuzz" ]
install_as package --path "$scratch/crate"

packaging/archive.sh "$scratch/path/bin/aish" "$scratch/dist"
packaging/formula.sh "$scratch/dist" https://example.invalid/aish "v$version" >"$scratch/aish.rb"
grep -q "$(sha256sum "$scratch"/dist/*.tar.gz | cut -d' ' -f1)" "$scratch/aish.rb"
mkdir "$scratch/archive"
tar -xzf "$scratch"/dist/*.tar.gz -C "$scratch/archive" --strip-components 1

rm -rf "$scratch/repository" "$scratch/crate"
for binary in path/bin git/bin package/bin archive; do
    tour "$scratch/$binary/aish" >/dev/null
    echo "The tour works with $binary/aish."
done
