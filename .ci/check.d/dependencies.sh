#!/usr/bin/env bash
set -euo pipefail

cargo metadata --locked --format-version 1 | python3 .ci/dependencies.py
