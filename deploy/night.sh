#!/usr/bin/env bash
# One night: measure strictly on IPUs, gate against the last night, and redraw the history.
# POPLAR_SDK is the unpacked SDK, HISTORY is where runs are kept, and arguments go to pytest.
: "${POPLAR_SDK:?set it to the folder of the unpacked Poplar SDK}"
: "${HISTORY:?set it to a folder that lasts between nights}"
cd "$(dirname "$0")/.." || exit

# shellcheck source=/dev/null
[[ -n $POPLAR_SDK_ENABLED ]] || source "$POPLAR_SDK"/poplar-*/enable.sh || exit
# shellcheck source=/dev/null
source "$POPLAR_SDK"/popart-*/enable.sh || exit

options=(--cycle-device=ipu --cycle-strict "--cycle-dir=$HISTORY")
# A strict run fails without a baseline, and the first night has none.
if compgen -G "$HISTORY/*/summary.csv" >/dev/null; then
  options+=(--cycle-baseline=last)
fi

python=$(make --no-print-directory --silent python) || exit
"$python" -m pytest -m requires_ipu "${options[@]}" "$@"
status=$?
"$python" -m cyclecheck report "$HISTORY"
exit $status
