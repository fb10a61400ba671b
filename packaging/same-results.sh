#!/usr/bin/env bash
# Holds another system's build to this machine's: same-results.sh COMMAND..., where that starts the other build.
# Both run in a new folder, on a copy of GPT-2, as a path must mean the same to both.
set -euo pipefail
own=${NEARTIE:-$PWD/target/release/neartie}
"$own" next a > /dev/null
cache=${HF_HUB_CACHE:-${HF_HOME:-$HOME/.cache/huggingface}/hub}/models--openai-community--gpt2
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
mkdir model
cp -L "$cache/snapshots/$(cat "$cache/refs/main")"/* model
printf 'I sat on the\r\nThe tour went on for\r\n' > prompts.txt

# Prints what must be the same everywhere. The sampler's figures aren't, as they use the system's exp.
results() {
    local shared=(--model model --seed 7 --server-seed 1 --threads 2)
    for precision in f32 bf16; do
        "$@" next "I sat on the" --top 50257 --precision $precision --csv "${shared[@]}" | grep -aoE '^[0-9]+,[0-9]+,|,-[0-9.]+,' | cksum
    done
    "$@" next "I sat on the" --top 1 --json "${shared[@]}" | grep -oE '"logit":[^,]+'
    # The second save replaces the first.
    "$@" generate "I sat on the" -n 4 --save work.json --force "${shared[@]}" | tail -n 1
    "$@" audit prompts.txt -n 1 --save work.json --force "${shared[@]}" | grep -E 'flips|holds|at risk'
    "$@" export work.json --force -o audit.csv
    wc -l < audit.csv
    "$@" export work.json --force -o page.html
    grep -c 'The tour went on for' page.html
}

results "$own" > own.txt
results "$@" > other.txt
diff own.txt other.txt
cat other.txt
echo "The results are the same."
