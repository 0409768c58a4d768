#!/usr/bin/env bats
# watch neither crashes nor costs a file.
# shellcheck source=watch.bash
source "$BATS_TEST_DIRNAME/watch.bash"

setup_file() {
    cc -o "$BATS_FILE_TMPDIR/forbid" "$BATS_TEST_DIRNAME/forbid.c"
    boot_watch_lab "$BATS_FILE_TMPDIR/forbid"
}

@test "the tracer can be loaded again and again" {
    recorded runs
    exits 0
    holds '(.runs | length) == 5'
    ! can_trace || holds '.findings.source == "trace"'
}

@test "under a filter that kills for bpf it reads the counters, and names the filter" {
    recorded filtered
    exits 0
    holds '.findings.source == "counters"'
    says 'system call filter'
    recorded insisting
    fails_with 4 permission
    says 'system call filter'
}

@test "--record replaces only a recording, and only by another" {
    needs_tracing
    recorded foreign
    fails_with 3 output
    seq 1000 | cmp - "$RECORDS/database"
    recorded mistyped
    exits 2
    [ "$(grep -c ',read,' "$RECORDS/day.before")" -eq 20 ]
    cmp "$RECORDS/day.before" "$RECORDS/day.after"
    [ "$(grep -c ',read,' "$RECORDS/day.csv")" -eq 5 ]
}
