# shellcheck shell=bash
# For the benchmarks. Figures are medians of interleaved rounds, since machines drift.
#
#   needs fio fio || exit 0
#   heading "Checking"
#   interleave ours 'strata_figure .measurements[0].iops seek "$WORK/file"' peer 'fio_iops ...'
#   row "strata against fio" "$(ratio ours peer)" ">= 2"
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$(cd "${BUILD:-$ROOT/build}" && pwd)
STRATA=$BUILD/strata
FIO=${FIO:-fio}
ROUNDS=${ROUNDS:-7}

# WORK is on a disk, and MEMORY on tmpfs. A script adds to `undo` what else must be cleaned up.
WORK=$(mktemp -d "$BUILD/bench.XXXXXX")
MEMORY=$(mktemp -d /dev/shm/strata-bench.XXXXXX)
undo=:
trap 'eval "$undo"; rm -rf "$WORK" "$MEMORY"' EXIT

# needs PROGRAM PACKAGE
needs() {
    command -v "$1" >/dev/null || { echo "not measured: $1 is missing (package $2)" && false; }
}

heading() { printf '\n%s\n' "$*"; }

# pinned COMMAND...: on the last processor that we may use.
pinned() {
    local cpus
    cpus=$(taskset -cp $$)
    taskset -c "${cpus##*[ ,-]}" "$@"
}

# strata_figure JQ_PATH ARGUMENT...
strata_figure() { pinned "$STRATA" "${@:2}" --json 2>/dev/null | jq -er "$1"; }

# fio_figure JQ_PATH ARGUMENT...: the path starts at the job, as in .read.iops
fio_figure() {
    pinned "$FIO" --name=peer --output-format=json "${@:2}" | sed -n '/^{/,$p' | jq -er ".jobs[0]$1"
}

# interleave KEY COMMAND [KEY COMMAND]...: each command prints one line of figures. Every other round runs
# them in reverse order.
interleave() {
    local words=("$@") count=$(($# / 2)) round i pick
    for ((i = 0; i < count; i++)); do : >"$MEMORY/figures.${words[2 * i]}"; done
    for ((round = 0; round < ROUNDS; round++)); do
        for ((i = 0; i < count; i++)); do
            pick=$((round % 2 ? count - 1 - i : i))
            eval "${words[2 * pick + 1]}" >>"$MEMORY/figures.${words[2 * pick]}" ||
                { echo "failed: ${words[2 * pick + 1]}" >&2 && return 1; }
        done
    done
}

middle() {
    sort -g | awk '{v[NR] = $1} END {printf "%.6g\n", (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2}'
}

# median KEY [FACTOR]
median() { awk -v factor="${2:-1}" '{print $1 * factor}' "$MEMORY/figures.$1" | middle; }

# ratio KEY KEY [COLUMN]: the median of the rounds' own ratios.
ratio() {
    paste "$MEMORY/figures.$1" "$MEMORY/figures.$2" |
        awk -v column="${3:-1}" '{print $column / $(column + NF / 2)}' | middle
}

# best_of KEY...: the one with the highest median.
best_of() {
    local key
    for key in "$@"; do echo "$(median "$key") $key"; done | sort -g | tail -n 1 | cut -d' ' -f2
}

# row WHAT FIGURE [GOAL]: a goal is ">= N" or "<= N". A miss is shown, but is no failure.
row() {
    awk -v what="$1" -v figure="$2" -v goal="${3:-}" 'BEGIN {
        split(goal, part, " ")
        met = part[1] == ">=" ? figure + 0 >= part[2] + 0 : figure + 0 <= part[2] + 0
        shown = sprintf(figure + 0 >= 100 ? "%.0f" : "%.2f", figure)
        printf "  %-52s %9s  %s\n", what, shown, goal == "" ? "" : goal (met ? " met" : " MISSED")
    }'
}
