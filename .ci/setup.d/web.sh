#!/usr/bin/env bash
# Chromium, its driver, and the checkers for the page's script.
set -euo pipefail

bash .ci/apt.sh chromium
npm ci --silent --ignore-scripts --prefix tests/browser
