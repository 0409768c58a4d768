#!/usr/bin/env bats
# shellcheck source=watch.bash
source "$BATS_TEST_DIRNAME/watch.bash"

setup_file() { only_when_full && needs_tracing && boot_watch_lab blktrace blkparse script; }

@test "blktrace sees the same beside it, and its listing can be replayed" {
    recorded beside
    counts_as_kernel beside 1 disk
    recorded listing
    exits 0
    holds ".measurements[0].ios == $(counter beside 1 1)"
}

@test "a signal ends it with a summary, and the stream has each second's findings" {
    file_holds "$RECORDS/interrupted.json" '.status == "interrupted" and .findings.workloads[0].ios > 0'
    jq -se 'all(.workloads | length == 3) and ([.[].ios] | add > 0)' "$RECORDS/stream"
}

@test "nothing stays loaded after SIGKILL" {
    [ "$(<"$RECORDS/programs.during")" -gt 0 ]
    [ "$(<"$RECORDS/programs.after")" = 0 ]
}

@test "two watches compare by latency, --fail-if works, and the page has a heat map" {
    recorded compared
    holds 'any(.findings.comparisons[]; .verdict == "slower")'
    recorded condition
    fails_with 1 condition
    grep -q 'aria-label="heat map"' "$RECORDS/page.html"
}

@test "the summary fits a terminal, and the live view erases itself" {
    recorded text
    fits_80_columns
    says 'Syncs: .* of the time is in'
    recorded live
    [ "$(grep -c 'in the last second' out)" -ge 2 ]
    [ "$(grep -c 'in the last second' out)" = "$(grep -o $'\e\\[J' out | wc -l)" ]
    [ "$(grep -o $'\e\\[?7l' out | wc -l)" = "$(grep -o $'\e\\[?7h' out | wc -l)" ]
}

@test "without root it falls back to counters, and without a disk it says so" {
    recorded unprivileged
    exits 0
    holds '.findings.source == "counters"'
    warns fallback
    says 'needs root'
    recorded memory
    fails_with 4 path
}
