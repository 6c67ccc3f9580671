#!/usr/bin/env bash
# The fuzz targets still fit the code. fuzz/run.sh runs them.
set -euo pipefail

cargo fmt --check --package aish-fuzz
cargo clippy --locked --workspace --all-targets -- -D warnings
