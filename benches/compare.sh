#!/usr/bin/env bash
# Times perf-gecko beside inferno-collapse-perf on files of `perf script` text.
#
#     benches/compare.sh FILE...
#
# The two take turns, so that a machine whose speed drifts slows both alike, and the median of
# each is printed. RUNS sets the number of turns, PERF_GECKO the binary.
set -euo pipefail

runs=${RUNS:-9}
[[ $# -gt 0 ]] || { echo "usage: $0 FILE..." >&2; exit 2; }
command -v inferno-collapse-perf >/dev/null || { echo "needs inferno: cargo install inferno" >&2; exit 1; }
if [[ -z ${PERF_GECKO:-} ]]; then
    root=$(dirname "$0")/..
    cargo build --quiet --release --manifest-path "$root/Cargo.toml"
    PERF_GECKO=${CARGO_TARGET_DIR:-$root/target}/release/perf-gecko
fi

microseconds() {
    local start=${EPOCHREALTIME/[.,]/}
    "$@" >/dev/null || return
    echo $((${EPOCHREALTIME/[.,]/} - start))
}

median() {
    printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"
}

# One row: FILE on CORES cores, under the command that follows them, if any.
compare() {
    local file=$1 cores=$2 ours=() theirs=()
    shift 2
    for ((run = 0; run < runs; run++)); do
        ours+=("$(microseconds "$@" "$PERF_GECKO" --quiet "$file")")
        theirs+=("$(microseconds "$@" inferno-collapse-perf --quiet -n "$cores" "$file")")
    done
    awk -v file="$(basename "$file")" -v cores="$cores" -v ours="$(median "${ours[@]}")" -v theirs="$(median "${theirs[@]}")" \
        'BEGIN { printf "%-16s %5d %9.3f s %7.3f s %7.2f\n", file, cores, ours / 1e6, theirs / 1e6, theirs / ours }'
}

printf '%-16s %5s %11s %9s %7s\n' file cores perf-gecko inferno speedup
for file in "$@"; do
    cat "$file" >/dev/null # into the page cache
    compare "$file" 1 taskset --cpu-list 0
    compare "$file" "$(nproc)"
done
