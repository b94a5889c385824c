# Needs a self-hosted runner labelled `ipu`, and the repository variable POPLAR_SDK: docs/nightly.md.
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
      HISTORY_SETTING: ${{ vars.CYCLECHECK_HISTORY }}
    steps:
      - uses: actions/checkout@v5
      - name: Keep the history and the environment outside the workspace, which is cleaned
        run: |
          home="$HOME/cyclecheck/$GITHUB_REPOSITORY"
          echo "HISTORY=${HISTORY_SETTING:-$home/runs}" >> "$GITHUB_ENV"
          echo "VENV=$home/venv" >> "$GITHUB_ENV"
      - name: Measure
        timeout-minutes: 330
        run: deploy/night.sh -n 2 --junitxml=junit.xml
      - name: Gather the site and tonight's run
        if: ${{ always() }}
        run: |
          # Measure draws the history itself, unless it was killed first.
          if [ ! -e junit.xml ]; then "$VENV-sdk-3.8/bin/python" -m cyclecheck report "$HISTORY"; fi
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
