#!/bin/sh
# One task of a job array. All that a user has written arrives as arguments, so none of it is ever read as shell.
set -eu
start=$1 isakit=$2 folder=$3 count=$4
shift 4
cd "$start"
export RAYON_NUM_THREADS="${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}"
exec "$isakit" sweep --shard "$((SLURM_ARRAY_TASK_ID + 1))/$count" --task-folder "$folder" "$@"
