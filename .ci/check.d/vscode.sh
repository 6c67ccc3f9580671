#!/usr/bin/env bash
# Lints, type-checks and packages the VS Code extension, then uses the package in code-server.
set -euo pipefail

cargo build --locked
export AISH_BINARY=${CARGO_TARGET_DIR:-$PWD/target}/debug/aish
cd editors/vscode
npm ci --silent --ignore-scripts --no-audit --no-fund
npm run --silent lint
npm run --silent package
npm test
