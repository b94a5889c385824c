name: Pull request

on: pull_request

permissions:
  contents: read

jobs:
  host:
    name: Suites and tests on the host, Python ${{ matrix.python }}
    runs-on: ubuntu-24.04 # later images have neither Python 3.8 nor conda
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
      - run: make test MARKS=
      - run: make run ARGS=--cycle-device=host
      - name: Summarise
        if: ${{ !cancelled() }}
        run: .venv/bin/cyclecheck report
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.python }}
          path: reports

  instructions:
    name: Instructions, against the base
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      PYTEST_ADDOPTS: --cycle-device=host --cycle-clock=instructions
      # Python could take the base's bytecode for the head's.
      PYTHONDONTWRITEBYTECODE: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit, whose first parent is the base
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install Valgrind, as Ubuntu's is many times slower
        run: |
          "$CONDA/bin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/valgrind" \
            --override-channels --channel conda-forge 'valgrind>=3.27'
          echo "$RUNNER_TEMP/valgrind/bin" >> "$GITHUB_PATH"
      - name: Measure the base
        # A base that is broken, or older than this clock, must not block the change that mends it.
        run: |
          git checkout --quiet "$GITHUB_SHA^1"
          if ! make run ARGS="--cycle-dir=$RUNNER_TEMP/runs"; then
            warning="The base failed. Whatever it did not measure is not gated."
            echo "::warning::$warning"
            echo "> $warning" >> "$GITHUB_STEP_SUMMARY"
          fi
      - name: Measure the head, and fail on a regression
        run: |
          git checkout --quiet --force "$GITHUB_SHA"
          make run ARGS="--cycle-dir=$RUNNER_TEMP/runs --cycle-baseline=last"
          if .venv/bin/cyclecheck compare last last --cycle-dir="$RUNNER_TEMP/runs" |
            grep -E '^in the baseline, but|cannot be compared' >/dev/null; then
            warning="Some series of the base are gone or changed their settings, and were not gated."
            echo "::warning::$warning"
            echo "> $warning" >> "$GITHUB_STEP_SUMMARY"
          fi
      - name: Summarise
        if: ${{ !cancelled() }}
        run: .venv/bin/cyclecheck report "$RUNNER_TEMP/runs"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: instructions
          path: ${{ runner.temp }}/runs
