#!/usr/bin/env bash
# From the checkout: POPLAR_SDK=... HISTORY=... sbatch deploy/nightly.sbatch [pytest arguments]
#SBATCH --job-name=cyclecheck
#SBATCH --time=06:00:00
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --open-mode=append
cd "${SLURM_SUBMIT_DIR:?submit this with sbatch}" || exit

# A requeued job keeps its id, which is in the command that its run recorded. `--cycle-resume=last`
# would take up last night's run, had this job been stopped before it began its own.
tag=junit_suite_name=slurm-$SLURM_JOB_ID
begun=$(grep --files-with-matches --no-messages "\"$tag\"" "$HISTORY"/*/run.json | tail -n 1)
if [[ -n $begun ]]; then
  deploy/night.sh -o "$tag" --cycle-resume="$(dirname "$begun")" "$@"
  status=$?
  # 4 is pytest's refusal, as when the checkout has moved on. Then the night starts afresh.
  [[ $status == 4 ]] || exit $status
fi
exec deploy/night.sh -o "$tag" "$@"
