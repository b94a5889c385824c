# Fails a pull request that makes a model cost more instructions on the CPU, or, where the Poplar SDK
# is installed, take more tile memory. It needs no IPU.
# Copy it to .github/workflows/, and adapt the lines that install your project and cyclecheck.
name: Instructions and tile memory

on: pull_request

permissions:
  contents: read

jobs:
  instructions:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      PYTEST_ADDOPTS: -m requires_ipu --cycle-device=host --cycle-clock=instructions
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
      - name: Install
        # Once, so that both sides run on the same libraries. Install your own code with --editable.
        run: python -m pip install --requirement requirements.txt
      - name: Measure the base
        # A base that is broken, or has no such tests yet, must not block the change that mends it.
        run: |
          git checkout --quiet "$GITHUB_SHA^1"
          if ! python -m pytest --cycle-dir="$RUNNER_TEMP/runs"; then
            warning="The base failed. Whatever it did not measure is not gated."
            echo "::warning::$warning"
            echo "> $warning" >> "$GITHUB_STEP_SUMMARY"
          fi
      - name: Measure the head, and fail on a regression
        # A rise of 0.2% fails. Raise that if a step has under a million instructions.
        run: |
          git checkout --quiet --force "$GITHUB_SHA"
          python -m pytest --cycle-dir="$RUNNER_TEMP/runs" --cycle-baseline=last --cycle-threshold=0.002
          if python -m cyclecheck compare last last --json --cycle-dir="$RUNNER_TEMP/runs" |
            python -c 'import json, sys; sys.exit(not json.load(sys.stdin)["not_compared"])'; then
            warning="Some series of the base are gone or changed their settings, and were not gated."
            echo "::warning::$warning"
            echo "> $warning" >> "$GITHUB_STEP_SUMMARY"
          fi
      - name: Summarise
        if: ${{ !cancelled() }}
        run: python -m cyclecheck report "$RUNNER_TEMP/runs"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: instructions
          path: ${{ runner.temp }}/runs

  # Needs a self-hosted runner labelled `poplar`, and the repository variable POPLAR_SDK.
  tile-memory:
    # A fork's code is kept off your own machine.
    if: ${{ vars.POPLAR_SDK != '' && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: [self-hosted, poplar]
    timeout-minutes: 120
    env:
      POPLAR_SDK: ${{ vars.POPLAR_SDK }}
      PYTEST_ADDOPTS: -m requires_ipu --cycle-compile-only --cycle-memory --cycle-ipu-version=ipu2
      PYTHONDONTWRITEBYTECODE: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - name: Install
        # For a TorchModel, install the SDK's wheel of PopTorch too.
        run: |
          python3.8 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/python" -m pip install --requirement requirements.txt
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      - name: Compile the base and the head, and fail if a fullest tile has grown
        run: |
          source "$POPLAR_SDK"/poplar-*/enable.sh
          source "$POPLAR_SDK"/popart-*/enable.sh
          git checkout --quiet "$GITHUB_SHA^1"
          python -m pytest --cycle-dir="$RUNNER_TEMP/runs" ||
            echo "::warning::The base failed. Whatever it did not compile is not gated."
          git checkout --quiet --force "$GITHUB_SHA"
          python -m pytest --cycle-dir="$RUNNER_TEMP/runs" --cycle-baseline=last
          # If pva cannot read the compiler's reports, there is no memory, and so nothing has failed.
          grep --quiet ,memory, "$RUNNER_TEMP"/runs/*/summary.csv
      - name: Summarise
        if: ${{ !cancelled() }}
        run: python -m cyclecheck report "$RUNNER_TEMP/runs"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: tile-memory
          path: ${{ runner.temp }}/runs
