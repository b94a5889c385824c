name: Pull request

on: pull_request

permissions:
  contents: read

jobs:
  host:
    name: Suites and tests on the host, Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - python: "3.8"
            pins: constraints-sdk.txt
          - python: "3.13"
            pins: ""
    env:
      PINS: ${{ matrix.pins }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make test
      - run: make run ARGS=--cycle-device=host
      - name: Summarise
        if: ${{ !cancelled() }}
        run: .venv/bin/cyclecheck report
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.python }}
          path: reports
