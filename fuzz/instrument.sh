#!/bin/sh
# Runs rustc with libFuzzer's coverage counters. Dependencies go without: only aish's own paths guide the search.
exec "$@" -Copt-level=1 -Cstrip=none -Cdebug-assertions -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares
