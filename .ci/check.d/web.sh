#!/usr/bin/env bash
# Type-checks and lints the page's script and its browser test.
set -euo pipefail

tools=tests/browser/node_modules/.bin
$tools/tsc -p tests/browser
$tools/eslint -c tests/browser/eslint.config.js src/ui/web/assets/page.js tests/browser/story.js
