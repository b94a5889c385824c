#!/usr/bin/env bash
# One step of `git bisect run`: bisect.sh BASELINE [pytest arguments]. See docs/nightly.md.
# A commit is bad only if the gate says so. One that cannot be measured, or judged, is skipped.
GOOD=0 BAD=1 SKIP=125 STOP=128

baseline=$1
shift
if [[ ! -f $baseline ]]; then
  echo "'$baseline' is no baseline file. Make one with: cyclecheck accept last --to FILE" >&2
  exit $STOP
fi
python=${CYCLECHECK_PYTHON:-python}
runs=$(mktemp -d) || exit $STOP
trap 'rm -rf "$runs"' EXIT
# Python would take one commit's bytecode for the next's, if they are checked out in one second.
export PYTHONDONTWRITEBYTECODE=1

"$python" -m pytest --cycle-strict --cycle-baseline="$baseline" --cycle-dir="$runs" "$@" && exit $GOOD
# Python exits with 1, as a regression does, when it cannot import cyclecheck. Then there is no run.
[[ -n $(ls "$runs") ]] || exit $SKIP
"$python" -m cyclecheck compare "$baseline" last --cycle-dir="$runs"
[[ $? == 1 ]] && exit $BAD
exit $SKIP
