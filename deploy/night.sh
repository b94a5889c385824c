#!/usr/bin/env bash
# One night: measure strictly on IPUs, gate against the last night, and redraw the history.
# POPLAR_SDK is the unpacked SDK, HISTORY is where runs are kept, and arguments go to pytest.
: "${POPLAR_SDK:?set it to the folder of the unpacked Poplar SDK}"
: "${HISTORY:?set it to a folder that lasts between nights}"
cd "$(dirname "$0")/.." || exit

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
python=${CYCLECHECK_PYTHON:-$(make --no-print-directory --silent python)} || exit

# A time limit ends pytest too, and what it measured should still be drawn.
trap : INT TERM
"$python" -m pytest -m requires_ipu --cycle-device=ipu --cycle-strict --cycle-baseline=last \
  --cycle-dir="$HISTORY" "$@"
status=$?
"$python" -m cyclecheck report "$HISTORY"
exit $status
