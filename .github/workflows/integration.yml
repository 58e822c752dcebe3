name: integration

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
  push:
    paths: ["locks/**", environment.yml, pyproject.toml, ci/setup]
  pull_request:
    paths: ["locks/**", environment.yml, pyproject.toml, ci/setup]

permissions:
  contents: read

jobs:
  integration:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # The tests run the notebooks of earlier releases.
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: mamba-org/setup-micromamba@v3
      - run: ci/integration
