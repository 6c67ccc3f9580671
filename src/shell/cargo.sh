#!/bin/sh
# Stands in for cargo in aish's sandbox, where the user's CARGO_HOME is read-only.
# While that has every crate needed, cargo uses it, and so reuses what was built from it.
# Otherwise cargo gets a home in aish's cache that starts with the user's downloads.

wrappers=${0%/*}
PATH=$(printf %s "$PATH" | tr : '\n' | grep -vxF "$wrappers" | paste -sd : -)
theirs=${CARGO_HOME:-$HOME/.cargo}
ours=${wrappers%/*}/build/cargo

[ "$theirs" = "$ours" ] && exec cargo "$@"
case ${1-} in
'' | -V | --version | --help | help | new | init | fmt | clean) exec cargo "$@" ;;
build | b | check | c | test | t | run | r | bench | clippy | doc | nextest)
    cargo fetch --frozen --target "$(rustc -vV | sed -n 's/^host: //p')" >/dev/null 2>&1 && exec cargo "$@"
    ;;
esac

mkdir -p "$ours/registry" "$ours/git"
for name in config config.toml; do
    [ -e "$theirs/$name" ] && ln -sf "$theirs/$name" "$ours/$name"
done
if [ ! -e "$ours/seeded" ] ||
    [ -n "$(find "$theirs/registry/cache" "$theirs/git/db" -maxdepth 1 -newer "$ours/seeded")" ]; then
    for crates in "$theirs"/registry/cache/*/; do
        [ -d "$crates" ] || continue
        links=$ours/registry/cache/$(basename "$crates")
        mkdir -p "$links"
        find "$crates" -name '*.crate' -exec sh -c 'ln -s "$@" "$0"' "$links" {} +
    done
    cp -Rf "$theirs/registry/index" "$ours/registry"
    cp -Rf "$theirs/git/db" "$ours/git"
    touch "$ours/seeded"
fi 2>/dev/null
CARGO_HOME=$ours exec cargo "$@"
