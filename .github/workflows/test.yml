name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"  # what pip resolves changes with no commit of ours

permissions:
  contents: read

jobs:
  suite:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      TORCH: torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.14
            3.11
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.12", "3.13", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip wheel --no-deps -w dist .
      - run: python -m pip install "$(echo dist/*.whl)[dev]"
      - run: live-monitor setup models
      - run: live-monitor doctor
      - run: python -P -X utf8 -m pytest -o pythonpath= --import-mode=append -n 2 -m 'not slow'
      - run: python -P -X utf8 -m pytest -o pythonpath= --import-mode=append tests/end_to_end/test_installation.py
