#!/usr/bin/env bash
# whisper-server with a tiny model, and the programs that make a spoken WAV.
set -euo pipefail

bash .ci/apt.sh espeak-ng sox
whisper=$AISH_TEST_TOOLS/whisper
[ -x "$whisper/bin/whisper-server" ] || micromamba create -y -q -p "$whisper" -c conda-forge whisper.cpp
[ ! -e "$whisper/tiny.bin" ] || exit 0

python3 -m venv "$whisper/venv"
"$whisper/venv/bin/pip" install -q numpy huggingface_hub
"$whisper/venv/bin/python" tests/fixtures/whisper_to_ggml.py "$whisper/tiny.part"
mv "$whisper/tiny.part" "$whisper/tiny.bin"
