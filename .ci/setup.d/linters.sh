#!/usr/bin/env bash
set -euo pipefail

bash .ci/apt.sh shellcheck
linters=$AISH_TEST_TOOLS/linters
[ -x "$linters/bin/mypy" ] || { python3 -m venv "$linters" && "$linters/bin/pip" install -q ruff mypy; }
workflows=$AISH_TEST_TOOLS/actionlint
[ -x "$workflows/bin/actionlint" ] || micromamba create -qy -p "$workflows" -c conda-forge actionlint
