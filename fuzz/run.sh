#!/usr/bin/env bash
# Usage: fuzz/run.sh TARGET [LIBFUZZER OPTION | SAVED INPUT]...
# Fuzzes one parser for ten minutes on stable Rust. Needs a C++ compiler. src/fuzz.rs lists the targets.
set -euo pipefail
cd "$(dirname "$0")/.."
export FUZZ_TARGET=${1:?name a target}
shift

# Optimising the whole program would take minutes after each fix.
export CARGO_PROFILE_RELEASE_LTO=false
RUSTC_WORKSPACE_WRAPPER=$PWD/fuzz/instrument.sh cargo build --release --package aish-fuzz --example fuzz

found=target/fuzz/$FUZZ_TARGET
mkdir -p "$found/corpus"
[ -f "${1:-}" ] || set -- "$found/corpus" fuzz/seeds/"$FUZZ_TARGET" "$@"
exec target/release/examples/fuzz -max_total_time=600 -max_len=2048 -timeout=10 -dict=fuzz/tokens.dict \
    -artifact_prefix="$found/" "$@"
