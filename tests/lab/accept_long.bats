#!/usr/bin/env bats
load helpers

setup_file() { only_when_full && boot_lab --clock virtual --file "$BATS_TEST_DIRNAME/accept.library"; }

@test "a disk that hangs is rejected, one that stalls is suspect, and their neighbour is accepted" {
    file_holds "$RECORDS/stuck.json" '[.findings.targets[].decision] == ["accept", "reject", "look at this"]'
    file_holds "$RECORDS/stuck.json" 'any(.events[]; .target == 2 and .longest_ns > 10e9)'
}

@test "24 sound disks are accepted in under 64 MiB" {
    file_holds "$RECORDS/many.json" '.summary[-1] | startswith("PASS: accept all 24")'
    peak=$(awk '{ print $2 }' "$RECORDS/peaks" | sort -n | tail -n 1)
    echo "# peak: $peak KiB" >&3
    ! guest_is_sanitized || skip "the sanitizer's own memory hides strata's"
    [ "$peak" -lt 65536 ]
}
