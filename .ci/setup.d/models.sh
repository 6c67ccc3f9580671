#!/usr/bin/env bash
# llama-server, Ollama and a small model, for the tests that talk to real servers.
set -euo pipefail

tools=${AISH_TEST_TOOLS:-$HOME/.cache/aish-test-tools}
[ -x "$tools/llama/bin/llama-server" ] || micromamba create -qy -p "$tools/llama" -c conda-forge 'llama.cpp=*=cpu*'
[ -x "$tools/ollama/bin/ollama" ] || micromamba create -qy -p "$tools/ollama" -c conda-forge 'ollama=*=cpu*'

smol=$tools/smol
[ -f "$smol/smol-q8_0.gguf" ] && exit 0
mkdir -p "$smol"
rm -f "$smol/refused"
python3 -m venv "$smol/venv"
"$smol/venv/bin/pip" install -q huggingface_hub gguf==0.19.0

status=0
"$smol/venv/bin/python" "$(dirname "$0")/../smol_to_gguf.py" "$smol/f16.gguf" || status=$?
if [ "$status" = 77 ]; then
    echo "The model's download was refused, so the tests that need it will be skipped." | tee "$smol/refused"
    exit 0
fi
[ "$status" = 0 ] || exit "$status"
"$tools/llama/bin/llama-quantize" "$smol/f16.gguf" "$smol/q8.part" Q8_0 >"$smol/quantize.log" 2>&1
mv "$smol/q8.part" "$smol/smol-q8_0.gguf"
rm -r "$smol/f16.gguf" "$smol/venv"
