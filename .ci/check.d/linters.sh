#!/usr/bin/env bash
# Lints every shell and Python file, with or without an extension.
set -euo pipefail

# Usage: files_in EXTENSION INTERPRETER
files_in() {
    { git ls-files "*.$1"; git grep -nE "^#!.*[/ ]($2)$" | awk -F: '$2 == 1 { print $1 }'; } | sort -u
}

files_in sh 'bash|sh' | xargs -r shellcheck
linters=$AISH_TEST_TOOLS/linters/bin
files_in py python3 | xargs -r "$linters/ruff" check --no-cache
files_in py python3 | xargs -r "$linters/mypy" --strict --ignore-missing-imports --scripts-are-modules --cache-dir target/mypy
"$AISH_TEST_TOOLS/actionlint/bin/actionlint"
