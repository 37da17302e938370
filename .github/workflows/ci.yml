name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # make api reads the released commits
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # scripts/setup installs Rust, the LLVMs, CUDA, Zig and LDC from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ptxlink-dev/*
            !~/.cache/ptxlink-dev/builds
          key: tools-${{ runner.os }}-${{ hashFiles('scripts/setup', 'scripts/build-sysroot') }}
      # The remote executor of the Bazel tests runs each action in a namespace of its own.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
