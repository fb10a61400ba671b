#!/usr/bin/env bash
# Builds for Arm Linux, and runs the commands under qemu.
# Needs micromamba, a build for this machine, and Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/cross-rust.sh

target=aarch64-unknown-linux-gnu
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc cargo_with_std build --release --locked --target $target
packaging/same-results.sh qemu-aarch64 -L /usr/aarch64-linux-gnu "$cross/$target/release/neartie"
