#!/bin/sh
#SBATCH --job-name=corewalk-triage
#SBATCH --cpus-per-task=1
#SBATCH --requeue
# usage: sbatch --array=1-SHARDS triage-shard.sbatch SHARDS OUTDIR [TRIAGE-FLAG...] PATH...
# The report appears whole or not at all, so a task may be killed and run again at any time.
set -eu
shards=$1 folder=$2
shift 2
exec "${COREWALK:-corewalk}" triage --json --jobs "${SLURM_CPUS_PER_TASK:-1}" \
	--shard "$SLURM_ARRAY_TASK_ID/$shards" \
	--output "$folder/shard-$SLURM_ARRAY_TASK_ID-of-$shards.json" "$@"
