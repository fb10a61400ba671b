name: Test

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# A new push to a pull request makes its running tests pointless.
concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      # The quick tests must need no download.
      HF_HUB_OFFLINE: "1"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: quick-${{ matrix.system }}-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
      - run: cargo quick
