#!/usr/bin/env bats
# verify, stress and scan on a shelf of disks, some with planted faults.
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

setup_file() { boot_lab --clock virtual; }

@test "each fault fails its own disk, and the table says why" {
    recorded shelf
    exits 1
    holds '[.findings.targets[].status] == ["ok", "ok", "failed", "failed", "failed"]'
    holds '.findings.targets | .[0].serial == $serial and (.[2].reason | test("2 MiB blank"))
           and (.[3].reason | test("4 KiB unreadable")) and (.[4].reason | test("^hung"))' \
        --arg serial "$(<"$RECORDS/serial.out")"
    holds 'any(.errors[]; .code == "hang")'
    recorded shelf-text
    says "Results disk serial result rate why /dev/sd. $(<"$RECORDS/serial.out") pass .* FAIL .* hung"
    says '3 of 5 FAILED: /dev/dm-0, /dev/dm-1, /dev/dm-2\. 2 passed\.'
}

@test "a hang holds no other disk up" {
    recorded shelf
    holds 'all(.findings.targets[:2][]; .complete and .passes > 1)'
    recorded lines
    holds 'any(.[].targets; .[4].activity == "FAILED" and .[1].bytes_per_s > 0)' --slurp
    holds 'any(.[].targets; .[4].errors == 0 and .[4].bytes_per_s == 0 and .[1].bytes_per_s > 0)' --slurp
}

@test "compare does not rank a shelf with failures" {
    recorded shelf-compared
    exits 1
}

@test "an array that loses a member does not pass" {
    only_when_full
    recorded array
    exits 1
    holds '[.findings.targets[] | .status] == ["ok", "failed"] and .findings.damage == []'
    holds '.findings.targets[1].reason == "lost a member or path"'
}

@test "stress and scan judge each disk too" {
    only_when_full
    recorded stress
    exits 1
    holds '[.findings.targets[].status] == ["ok", "failed", "ok"]'
    recorded scan
    exits 1
    holds '[.findings.damage[] | [.target, .offset, .length]] == [[1, 3000 * 512, 4096]]'
}

@test "a controller that holds its disks back is named, and none where there is none" {
    recorded narrow
    exits 0
    holds '[.findings.limits[] | [.kind, .name]] == [["controller", "scsi_debug"]]'
    recorded wide
    exits 0
    holds '.findings.limits == []'
}

@test "24 disks take at most 64 MiB" {
    only_when_full
    local command kib
    for command in verify stress scan; do
        recorded "24-$command"
        exits 0
        holds '[.findings.targets[] | select(.status == "ok")] | length == 24'
        holds 'all(.findings.limits[]; .kind == "processor")'
        kib=$(sort -k2n "$RECORDS/peak-$command.out" | awk 'END {print $2}')
        ((kib > 8192 && kib <= 65536))
    done
}
