# shellcheck shell=bash
# Sourced: puts on the path a Rust from conda-forge that has other systems' standard libraries, or their source.
cross=$PWD/target/cross
version=1.96.0
[ -d "$cross/rust/bin" ] || micromamba create -y -q -p "$cross/rust" -c conda-forge \
    {rust,rust-src,rust-std-x86_64-pc-windows-msvc,rust-std-aarch64-apple-darwin}=$version
export PATH=$cross/rust/bin:$PATH CARGO_TARGET_DIR=$cross
# It names a linker of its own, which isn't installed.
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc

# For a target whose standard library must be compiled.
cargo_with_std() {
    RUSTC_BOOTSTRAP=1 cargo -Zbuild-std "$@"
}
