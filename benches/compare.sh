#!/usr/bin/env bash
# Times each command of perf-gecko on each FILE, beside another reader: inferno for `perf script`
# text, and samply for a perf.data.
#
#     benches/compare.sh FILE...
#
# PERF_GECKO names the binary, and BASELINE an earlier one to add. COMMANDS replaces the list of our
# commands, and may be empty. See also turns.sh.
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
    commands=('"$PERF_GECKO" "$FILE"')
    if [[ $(head -c 8 "$FILE" | tr -d '\0') == PERFILE2 ]]; then
        commands+=('"$PERF_GECKO" --no-inline "$FILE"' 'samply import --save-only -o /dev/null "$FILE"')
    else
        commands+=('inferno-collapse-perf "$FILE"')
    fi
    [[ -z ${BASELINE:-} ]] || commands+=('"$BASELINE" "$FILE"')
    for command in ${COMMANDS---format=processed report tree callers folded}; do
        commands+=("\"\$PERF_GECKO\" $command \"\$FILE\"")
    done
    "$here/turns.sh" "${commands[@]}"
done
