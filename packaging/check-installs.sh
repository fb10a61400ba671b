#!/usr/bin/env bash
# Installs neartie as users do, and tries each install outside the checkout with try-program.py.
# Usage: check-installs.sh [wheel] [crate] [git]. Without an argument it checks all three. Needs Python, and Unix.
#
#   wheel  installs the wheel that build.sh has put into dist/, with pip
#   crate  installs the files that `cargo package` would publish
#   git    installs the last commit, from this repository's file:// address
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The two installs from source share this folder, so that the dependencies are compiled only once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target/installs}

# Each of these leaves the program in the folder $1/bin.
install_wheel() {
    python3 -m venv "$1"
    "$1/bin/python" -m pip install --quiet --no-index --find-links "$checkout/dist" neartie
}

install_crate() {
    local name
    name=neartie-$(cargo pkgid | sed 's/.*[#@]//')
    cargo package --locked --no-verify --allow-dirty
    tar -xzf "$CARGO_TARGET_DIR/package/$name.crate" -C "$work"
    (cd "$work" && cargo install --locked --path "$name" --root "$1")
}

install_git() {
    local commit
    commit=$(git rev-parse HEAD)
    (cd "$work" && cargo install --locked --git "file://$checkout" --rev "$commit" --root "$1" neartie)
}

[ $# -gt 0 ] || set -- wheel crate git
for kind in "$@"; do
    echo "== $kind"
    case $kind in
        wheel) install_wheel "$work/$kind" ;;
        crate) install_crate "$work/$kind" ;;
        git) install_git "$work/$kind" ;;
        *) echo "$kind is not one of wheel, crate and git" >&2 && exit 2 ;;
    esac
    python3 packaging/try-program.py "$work/$kind/bin/neartie"
done
