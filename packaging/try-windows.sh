#!/usr/bin/env bash
# Builds for Windows, and runs the commands under Wine, whose console can't show the screen.
# Needs micromamba, a build for this machine, and Debian's gcc-mingw-w64-x86-64 and wine.
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/cross-rust.sh

target=x86_64-pc-windows-gnu
cargo_with_std build --release --locked --target $target
folder=$cross/$target/release

# Wine 8 lacks this library, from which Rust takes its random numbers.
printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > "$folder/prng.def"
x86_64-w64-mingw32-gcc -shared -o "$folder/bcryptprimitives.dll" "$folder/prng.def"

WINEPREFIX=$cross/wine WINEDEBUG=-all packaging/same-results.sh wine "$folder/neartie.exe"
