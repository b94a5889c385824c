#!/usr/bin/env bash
# One night: measure strictly on IPUs, gate against the last night, and redraw the history.
# Run it from the repository whose tests are to be measured, and whose commit is to be recorded.
# POPLAR_SDK is the unpacked SDK, HISTORY is where runs are kept, and arguments go to pytest.
: "${POPLAR_SDK:?set it to the folder of the unpacked Poplar SDK}"
: "${HISTORY:?set it to a folder that lasts between nights}"

if [[ -z $POPLAR_SDK_ENABLED ]]; then
  # shellcheck source=/dev/null
  source "$POPLAR_SDK"/poplar-*/enable.sh || exit
elif [[ $(realpath "$POPLAR_SDK_ENABLED") != "$(realpath "$POPLAR_SDK")"/* ]]; then
  echo "Another SDK is enabled already: $POPLAR_SDK_ENABLED. Start from a shell without it." >&2
  exit 2
fi
# shellcheck source=/dev/null
source "$POPLAR_SDK"/popart-*/enable.sh || exit

# Whoever has an environment of their own names its interpreter.
python=$CYCLECHECK_PYTHON
if [[ -z $python ]]; then
  checkout=$(dirname "$(realpath "$0")")/..
  if [[ ! -e $checkout/cyclecheck/sdk.py ]]; then
    echo "$0 is not in cyclecheck's checkout. Set CYCLECHECK_PYTHON to a Python that has it." >&2
    exit 2
  fi
  python=$(make --directory="$checkout" --no-print-directory --silent python) || exit
fi

# A time limit ends pytest too, and what it measured should still be drawn.
trap : INT TERM
"$python" -m pytest -p cyclecheck.plugin -m requires_ipu --cycle-device=ipu --cycle-strict \
  --cycle-baseline=last --cycle-dir="$HISTORY" "$@"
status=$?
"$python" -m cyclecheck report "$HISTORY"
exit $status
