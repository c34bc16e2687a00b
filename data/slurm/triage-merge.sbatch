#!/bin/sh
#SBATCH --job-name=corewalk-merge
# usage: sbatch triage-merge.sbatch SHARDS OUTDIR [BASELINE]
# Exits 1 if the baseline lacks a bucket, and 2 if a shard is missing.
set -eu
shards=$1 folder=$2 baseline=${3:-}
corewalk=${COREWALK:-corewalk}
status=0
"$corewalk" triage --merge --json --output "$folder/triage.json" \
	${baseline:+--baseline "$baseline"} "$folder"/shard-*-of-"$shards".json || status=$?
[ $status -le 1 ] || exit $status
"$corewalk" triage --merge --format html --output "$folder/triage.html" "$folder/triage.json"
"$corewalk" triage --merge "$folder/triage.json"
exit $status
