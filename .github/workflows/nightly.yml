# Needs a self-hosted runner labelled `ipu`, and the repository variable POPLAR_SDK: docs/nightly.md.
# To measure another repository, copy this file into it and set CYCLECHECK_REPOSITORY there too.
name: Nightly on IPUs

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly-ipu

jobs:
  measure:
    if: ${{ vars.POPLAR_SDK != '' }}
    runs-on: [self-hosted, ipu]
    timeout-minutes: 360
    env:
      POPLAR_SDK: ${{ vars.POPLAR_SDK }}
      CYCLECHECK_PYTHON: ${{ vars.CYCLECHECK_PYTHON }}
      HISTORY_SETTING: ${{ vars.CYCLECHECK_HISTORY }}
    steps:
      - uses: actions/checkout@v5
        with:
          path: measured
      - name: Check out cyclecheck beside it, so that it is neither collected nor counted as a change
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.CYCLECHECK_REPOSITORY || github.repository }}
          ref: ${{ vars.CYCLECHECK_REF }}
          token: ${{ secrets.CYCLECHECK_TOKEN || github.token }}
          path: tool
      - name: Clear last night away, and keep the history and the environment outside the workspace
        run: |
          rm -rf junit.xml site
          home="$HOME/cyclecheck/$GITHUB_REPOSITORY"
          echo "HISTORY=${HISTORY_SETTING:-$home/runs}" >> "$GITHUB_ENV"
          echo "VENV=$home/venv" >> "$GITHUB_ENV"
      - name: Measure
        timeout-minutes: 330
        working-directory: measured
        run: ../tool/deploy/night.sh -n 2 --junitxml=../junit.xml
      - name: Gather the site and tonight's run
        if: ${{ always() }}
        run: |
          # Measure draws the history itself, unless it was killed first.
          python=${CYCLECHECK_PYTHON:-$VENV-sdk-3.8/bin/python}
          if [ ! -e junit.xml ]; then "$python" -m cyclecheck report "$HISTORY"; fi
          mkdir site
          cd "$HISTORY"
          runs=(*Z-*/)
          cp -r index.html history.csv series "${runs[-1]}" "$GITHUB_WORKSPACE/site"
      - uses: actions/upload-artifact@v5
        if: ${{ always() }}
        with:
          name: report
          path: |
            junit.xml
            site
