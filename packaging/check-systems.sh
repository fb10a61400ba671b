#!/usr/bin/env bash
# Type-checks the program for Windows, macOS and Arm Linux. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/cross-rust.sh

# Only ring has C code, which a type check doesn't need. An override of its build script leaves that out.
ring=ring_core_$(cargo pkgid ring | sed 's/.*@//' | tr . _)_
flags_for() {
    flags=(check --locked --target "$1" --config "target.$1.$ring.rustc-link-lib=[]")
}

for target in x86_64-pc-windows-msvc aarch64-apple-darwin; do
    flags_for $target
    cargo "${flags[@]}"
done
flags_for aarch64-unknown-linux-gnu
cargo_with_std "${flags[@]}"
