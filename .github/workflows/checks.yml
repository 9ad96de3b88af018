name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container:
      image: debian:12
      # ThreadSanitizer turns off address randomisation, which the default profile forbids.
      options: --security-opt seccomp=unconfined
    timeout-minutes: 60
    steps:
      # Without git, the next step would fetch an archive, and the checks list files through git.
      - run: apt-get update && apt-get install -y ca-certificates git
      - uses: actions/checkout@v7
      - run: git config --global --add safe.directory "$PWD" && .ci/run
