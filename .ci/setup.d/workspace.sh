#!/usr/bin/env bash
# For the test of a repository that uses LFS.
set -euo pipefail

bash .ci/apt.sh git-lfs
