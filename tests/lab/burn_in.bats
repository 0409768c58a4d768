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
    says '3 of 5 FAILED: /dev/dm-0 .*, /dev/dm-1 .*, /dev/dm-2 \(hung\)\. 2 passed\.'
}

@test "a hang holds no other disk up" {
    recorded shelf
    holds 'all(.findings.targets[:2][]; .complete and .passes > 1)'
    recorded lines
    holds 'any(.[].targets; .[4].activity == "FAILED" and .[1].bytes_per_s > 0)' --slurp
    holds 'any(.[].targets; .[4].errors == 0 and .[4].bytes_per_s == 0 and .[1].bytes_per_s > 0)' --slurp
}

@test "compare does not rank a shelf with failures" {
    needs_scsi_debug
    recorded shelf-compared
    exits 1
}

@test "an array that loses a member does not pass" {
    only_when_full
    recorded array
    exits 1
    holds '[.findings.targets[] | .status] == ["ok", "failed"] and .findings.damage == []'
    holds '.findings.targets[1].reason | startswith("lost a member or a path")'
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

@test "a disk at half the speed of its like, or a fortieth, is suspect; another model is not" {
    for name in half fortieth; do
        recorded $name
        exits 1
        holds '[.findings.targets[].verdict] == ["pass", "pass", "suspect"] and .findings.damage == []'
    done
    recorded slow-writes
    guest_is_sanitized || holds '[.checks[] | select(.outcome == "suspect") | [.name, .target]] == [["write-pace", 1]]'
    recorded unlike
    exits 0
    holds '.findings.targets | .[0].bytes_per_s > 4 * .[1].bytes_per_s'
}

@test "like disks pass though strata is stopped and continued" {
    recorded paused
    exits 0
    holds '[.checks[] | select(.name | endswith("-pace")) | .outcome] | length == 6 and all(. == "pass")'
}

@test "two LUNs that are one medium both fail, also when only written or only checked" {
    for name in twins twins-written twins-checked; do
        recorded $name
        exits 1
        holds '[.findings.targets[].verdict] == ["fail", "fail", "pass"]'
        holds '[.checks[] | select(.name == "medium") | .outcome] == ["fail", "fail", "pass"]'
    done
}

@test "a printed command names a disk by its stable path" {
    recorded named
    holds '.findings.check | startswith("strata verify /dev/disk/by-id/wwn-1 ")'
}

@test "fake flash that fails writes gets its size, and no more is presumed bad than it claims" {
    recorded fake
    holds '.findings.real_capacity_bytes == 1048576'
    holds '.warnings[] | select(.code == "presumed") | .message | test(" 6(\\.[0-9]+)? MiB between")'
}

@test "a disk whose end cannot be read is refused as faulty, with what --force would mean" {
    recorded bad-end
    exits 3
    says 'dm-[0-9]+ holds a filesystem: .* faulty .* every target named'
}

@test "a pass says what it left out: the rest of the disk, or a mirror's other copy" {
    recorded part
    exits 0
    says 'PASS: all 1 MiB could be read; the other 1 MiB was left out\.'
    recorded part-of-each
    says 'PASS: all 2 passed .*; not checked on some or all: .*rest'
    recorded mirror-sound
    exits 0
    says 'PASS: all 9 MiB could be read, but from one copy of a mirror\.'
}

@test "a member with bad sectors is named, also in the runs after the one that met them" {
    [ "$(<"$RECORDS/mirror-list.out")" = "4000 8" ]
    recorded mirror-meets
    exits 1
    says 'the trouble was with (right|nullb[0-9]+)\.'
    recorded mirror-again
    exits 1
    says 'SUSPECT: the array md0 lists 4 KiB of bad blocks on (right|nullb[0-9]+)\.'
    recorded mirror-raid
    holds '.verdict == "suspect" and .findings.verdict == "suspect"'
    warns bad-blocks
}

@test "a stopped burn-in is no pass, but tells of its whole passes and resumes with its time" {
    for name in stopped-scan stopped-verify; do
        recorded $name
        exits 143
        holds '.findings.passes as $n | $n > 1 and (.summary[-1] | test("^INCONCLUSIVE: later-passes .* \($n) whole"))'
        holds '.findings.resume | test(" --time (59s|1m|60s)")'
    done
}

@test "a wait for one slow disk is not laid to the processors" {
    recorded laggard
    holds '[.findings.targets[].verdict] == ["pass", "pass", "pass", "suspect"] and .findings.limits == []'
}

@test "a measurement that ends in an error does not end on a rate" {
    recorded until-error
    exits 1
    says 'No headline rate is given: a request failed\.'
    never_says 'at best'
}

@test "24 disks take at most 64 MiB" {
    only_when_full
    local command kib
    ! guest_is_sanitized || skip "the sanitizer's own memory hides strata's"
    for command in verify stress scan; do
        recorded "24-$command"
        exits 0
        holds '[.findings.targets[] | select(.status == "ok")] | length == 24'
        holds 'none(.findings.limits[]; .kind != "processor")'
        kib=$(sort -k2n "$RECORDS/peak-$command.out" | awk 'END {print $2}')
        ((kib > 8192 && kib <= 65536))
    done
}
