#!/usr/bin/env bash
# Builds this system's wheel and release archive into dist/. Needs Rust and Python.
set -euo pipefail
cd "$(dirname "$0")/.."

python=$(command -v python3 || command -v python)
tools=$PWD/target/packaging
"$python" -m venv "$tools"
export PATH=$tools/bin:$tools/Scripts:$PATH

target=$(rustc --print host-tuple)
flags=()
if [[ $target == *linux* ]]; then
    # zig links against glibc 2.17, whichever this machine has.
    flags=(--zig --compatibility manylinux2014)
    python -m pip install --quiet 'ziglang==0.15.*'
fi
python -m pip install --quiet 'maturin>=1.9,<2'
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
maturin build --profile dist --out "$work" ${flags[@]+"${flags[@]}"}

# The archive gets the very binary of the wheel.
python -m pip install --quiet --no-index --force-reinstall "$work"/*.whl
program=$(command -v neartie)
[[ $target == *windows* ]] && program=${program%.exe}.exe
name=$(neartie --version | tr ' ' -)-$target
mkdir -p dist "$work/$name/completions"
cp "$program" README.md CHANGELOG.md LICENSE-* "$work/$name"
neartie man > "$work/$name/neartie.1"
for pair in bash=neartie.bash zsh=_neartie fish=neartie.fish powershell=neartie.ps1; do
    neartie completions "${pair%=*}" > "$work/$name/completions/${pair#*=}"
done
cp "$work"/*.whl dist
if [[ $target == *windows* ]]; then
    python -m zipfile -c "dist/$name.zip" "$work/$name"
else
    tar -czf "dist/$name.tar.gz" -C "$work" "$name"
fi
ls -l dist
