#!/usr/bin/env bash
# Runs command lines in turns, so that a machine whose speed drifts slows all alike. Prints each
# one's median time and peak memory, and their ratios to the first's. Output is discarded.
#
#     benches/turns.sh 'perf-gecko java.txt' 'perf-gecko --format processed java.txt'
#
# RUNS sets the number of turns. The memory is that of the largest process. Needs GNU time.
set -euo pipefail

[[ $# -gt 0 ]] || { echo "usage: $0 COMMAND..." >&2; exit 2; }
runs=${RUNS:-9}
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

median() { sort -n "$1" | sed -n "$(((runs + 1) / 2))p"; }

# Turn 0 fills the page cache, and is not counted.
for ((turn = 0; turn <= runs; turn++)); do
    for ((index = 1; index <= $#; index++)); do
        start=${EPOCHREALTIME/[.,]/}
        command time -f %M -o "$results/peak" sh -c "${!index}" >/dev/null 2>"$results/stderr" ||
            { echo "error: ${!index} failed" >&2; cat "$results/stderr" >&2; exit 1; }
        ((turn > 0)) || continue
        echo $((${EPOCHREALTIME/[.,]/} - start)) >>"$results/$index.time"
        cat "$results/peak" >>"$results/$index.memory"
    done
done

for ((index = 1; index <= $#; index++)); do
    echo "$(median "$results/$index.time") $(median "$results/$index.memory") ${!index}"
done | awk 'NR == 1 { time = $1; memory = $2 }
    { printf "%7.3f s %5.2f %6.1f MB %5.2f ", $1 / 1e6, $1 / time, $2 * 1024 / 1e6, $2 / memory
      sub(/^[0-9]+ [0-9]+/, ""); print }'
