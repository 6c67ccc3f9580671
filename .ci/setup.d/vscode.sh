#!/usr/bin/env bash
# A real editor for the VS Code extension's tests, and a browser to show it in.
set -euo pipefail

bash .ci/apt.sh chromium
editor=$AISH_TEST_TOOLS/code-server
[ -x "$editor/bin/code-server" ] || micromamba create -y -q -p "$editor" -c conda-forge code-server=4.114.0
