# shellcheck shell=bash
# For matrix_1.bats and matrix_2.bats, which share the rows of plants.library between them.
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# Leaves the judged cells in $CELLS, as one array.
boot_matrix() {
    local here=$BATS_TEST_DIRNAME cell
    cc -O2 -o "$BATS_FILE_TMPDIR/reset_device" "$here/reset_device.c"
    boot_lab --clock virtual --timeout "${FULL:+1}1800" --with "$BATS_FILE_TMPDIR/reset_device" \
        --file "$here/plants.library" --file "$here/matrix.library"
    needs_scsi_debug
    [ -z "${FILE_SKIPPED:-}" ] || return 0
    export CELLS=$RECORDS/cells.json
    while read -r cell; do
        cell=$RECORDS/$cell
        echo "[$(<"$cell.cell"), $(<"$cell.status"), [$(<"$cell.out")]]"
    done <"$RECORDS/planned" | jq '.[0] + {status: .[1], result: .[2][0]}' | jq -f "$here/matrix.jq" |
        jq -s 'map(.last = .result.summary[-1] | del(.result))' >"$CELLS"
}

# cells_hold JQ_EXPRESSION: if not, it lists the cells that are amiss.
cells_hold() {
    : >err
    jq -r '.[] | select(.outcome | IN("told", "undecided", "blind", "calm") | not) |
        "\(.row) \(.command): \(.outcome); exit \(.status); \(.last)"' "$CELLS" >out
    file_holds "$CELLS" "$1"
}

no_false_all_clear() {
    jq -r 'group_by(.outcome) | "# cells: " + (map("\(length) \(.[0].outcome)") | join(", "))' "$CELLS" >&3
    cells_hold 'all(.[] | select(.harm != "none"); .outcome | IN("told", "undecided", "blind"))'
    cells_hold 'all(group_by(.row)[] | select(.[0].harm != "none"); any(.outcome != "blind"))'
}
