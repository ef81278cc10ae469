#!/bin/bash
# A study as a job array, with no MPI at all:  slurm/array.sh STUDY.yaml SHARDS
# Run it again after a failure or a time limit: shards that are done exit at once.
# `reconcile slurm STUDY.yaml --array SHARDS` writes jobs that are sized from the study and requeue themselves.
set -euo pipefail
export STUDY=$1 SHARDS=$2
submit() {
    sbatch --parsable --kill-on-invalid-dep=yes --mem=2G --time=4:00:00 --signal=B:USR1@180 "$@" | cut -d';' -f1
}

joint=$(submit --wrap='exec reconcile run "$STUDY" --phase joint')
shards=$(submit --dependency="afterok:$joint" --array="1-$SHARDS" \
    --wrap='exec reconcile run "$STUDY" --shard "$SLURM_ARRAY_TASK_ID/$SHARDS"')
submit --dependency="afterany:$shards" --wrap='exec reconcile run "$STUDY" --phase merge'
