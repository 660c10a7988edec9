#!/bin/sh
# Downloads SmolLM3-3B from its publisher and writes it as a 4-bit GGUF file for llama.cpp.
# Needs python3, llama-quantize on the PATH, and 15 GB of temporary space.
set -eu

output=${1:?usage: prepare.sh OUTPUT.gguf}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work/python"
"$work/python/bin/pip" install --quiet gguf huggingface_hub numpy
# One file at a time, which also works through mirrors that can't list a repository.
for file in config.json tokenizer.json model-00001-of-00002.safetensors model-00002-of-00002.safetensors; do
  "$work/python/bin/hf" download HuggingFaceTB/SmolLM3-3B "$file" --local-dir "$work/model"
done
"$work/python/bin/python" "$(dirname "$0")/convert.py" "$work/model" "$work/bf16.gguf"
llama-quantize "$work/bf16.gguf" "$output" Q4_0
