name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # .ci/run expects Debian and root, since it uses apt-get.
    container: golang:1.26
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # make apidiff compares the API with the latest release.
          persist-credentials: false
      # The checkout belongs to the runner's user, so git would refuse to read it as root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
