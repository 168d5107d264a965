#!/usr/bin/env bash
# Times perf-gecko beside other readers of each FILE: inferno for `perf script` text, and perf
# itself and samply for a perf.data.
#
#     benches/compare.sh FILE...
#
# PERF_GECKO names the binary, and BASELINE an earlier one to put first. See also turns.sh.
set -euo pipefail

[[ $# -gt 0 ]] || { echo "usage: $0 FILE..." >&2; exit 2; }
here=$(dirname "$0")
if [[ -z ${PERF_GECKO:-} ]]; then
    cargo build --quiet --release --manifest-path "$here/../Cargo.toml"
    PERF_GECKO=${CARGO_TARGET_DIR:-$here/../target}/release/perf-gecko
fi
export PERF_GECKO FILE

# The variables are expanded by the shell that runs each command.
for FILE in "$@"; do
    echo "$FILE"
    commands=()
    if [[ $(head -c 8 "$FILE" | tr -d '\0') == PERFILE2 ]]; then
        commands+=('perf script --no-inline -F +pid -i "$FILE"' '"$PERF_GECKO" -j1 "$FILE"')
        command -v samply >/dev/null && others=('samply import --save-only -o /dev/null "$FILE"') || others=()
    else
        others=('inferno-collapse-perf "$FILE"')
    fi
    [[ -z ${BASELINE:-} ]] || commands+=('"$BASELINE" "$FILE"')
    commands+=('"$PERF_GECKO" "$FILE"' '"$PERF_GECKO" --format processed "$FILE"' "${others[@]}")
    "$here/turns.sh" "${commands[@]}"
done
