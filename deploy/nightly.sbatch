#!/usr/bin/env bash
# From the repository to measure, with CYCLECHECK_HOME set to cyclecheck's checkout:
#   POPLAR_SDK=... HISTORY=... sbatch $CYCLECHECK_HOME/deploy/nightly.sbatch [pytest arguments]
#SBATCH --job-name=cyclecheck
#SBATCH --time=06:00:00
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --open-mode=append
# The login node's limit on locked memory can keep a Pod's driver from starting.
#SBATCH --propagate=NONE
cd "${SLURM_SUBMIT_DIR:?submit this with sbatch}" || exit

# Slurm runs a copy of this file, so its own path does not lead to the checkout.
night=${CYCLECHECK_HOME:-.}/deploy/night.sh
if [[ ! -x $night ]]; then
  echo "There is no $night. Set CYCLECHECK_HOME to cyclecheck's checkout." >&2
  exit 2
fi

# A requeued job keeps its id, which is in the command that its run recorded. `--cycle-resume=last`
# would take up last night's run, had this job been stopped before it began its own.
tag=junit_suite_name=slurm-$SLURM_JOB_ID
begun=$(grep --files-with-matches --no-messages "\"$tag\"" "$HISTORY"/*/run.json | tail -n 1)
if [[ -n $begun ]]; then
  "$night" -o "$tag" --cycle-resume="$(dirname "$begun")" "$@"
  status=$?
  # 4 is pytest's refusal, as when the checkout has moved on. Then the night starts afresh.
  [[ $status == 4 ]] || exit $status
fi
exec "$night" -o "$tag" "$@"
