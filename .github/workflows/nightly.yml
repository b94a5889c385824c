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
      HISTORY: ${{ vars.CYCLECHECK_HISTORY }}
    steps:
      - uses: actions/checkout@v5
      - name: Keep the history outside the workspace, which is cleaned every night
        run: echo "HISTORY=${HISTORY:-$HOME/cyclecheck/$GITHUB_REPOSITORY}" >> "$GITHUB_ENV"
      - name: Measure
        run: deploy/night.sh -n 2 --junitxml=junit.xml
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            junit.xml
            ${{ env.HISTORY }}/index.html
            ${{ env.HISTORY }}/history.csv
