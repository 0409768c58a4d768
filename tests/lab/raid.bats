#!/usr/bin/env bats
# strata raid on real md arrays, held against what mdadm was told to build.
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

# The long cases write gigabytes to members that live in the guest's memory, which the virtual
# clock would make far slower.
setup_file() {
    if [ -n "${FULL:-}" ]; then LAB_QEMU_ARGS="-m 8192" boot_lab; else boot_lab --clock virtual; fi
}

# finds NAME CHUNK_KIB MEMBERS [LEVEL]
finds() {
    recorded "$1"
    exits 0
    does_not_warn disagreement
    holds ".findings.measured | .chunk_bytes == $2 * 1024 and .members == $3"
    holds ".findings.measured.level == ${4:+\"}${4:-null}${4:+\"}"
}

finds_no_array() {
    recorded "$1"
    exits 0
    holds '.findings | all(.measured[]; . == null) and (.inconclusive | length > 0)'
}

@test "reads alone find the geometry, and each member's device and slot" {
    finds healthy 64 4
    holds '[.findings.members[] | [.slot, .device]] == [range(4) | [., "/dev/a0m\(.)"]]'
}

@test "RAID5: geometry by timing, and as declared" {
    only_when_full
    finds raid5 64 4 raid5
    holds '.findings.declared | [.chunk_bytes, .members, .level] == [65536, 4, "raid5"]'
    holds '.findings.advice.mkfs_xfs == "mkfs.xfs -d su=64k,sw=3 /dev/md0"'
    holds '.measurements[0].backend == "direct"'
    does_not_warn flush
}

@test "a healthy array passes, with no warning, and is told what that covers" {
    for name in healthy ${FULL:+raid5}; do
        recorded "$name"
        holds '.warnings == [] and .findings.verdict == "healthy" and .verdict == "pass"'
        holds '.summary[-1] | startswith("PASS: the kernel shows no missing member; no member reads slower")'
        says 'one step of an acceptance test'
    done
}

@test "a slow disk is named by device, slot and serial number" {
    recorded late
    local name
    name="$(basename "$(<"$RECORDS/late-disk.out")") (serial $(<"$RECORDS/late-serial.out")) in slot 3"
    exits 0
    holds '.summary[-1] | startswith("SUSPECT: \($name) takes")' --arg name "$name"
    holds '.findings | .verdict == "slow-member" and [.disks[] | select(.slow).slot] == [3]'
}

@test "a slow disk of another model is not accused, and does not pass" {
    recorded unlike
    holds '.verdict == "inconclusive" and (.summary[-1] | test("unlike in slot 2 takes .* another model"))'
    does_not_warn slow-member
}

@test "a member that is slow only at writing is named, and its healthy twin passes" {
    recorded writes-40
    exits 0
    holds '.findings | .verdict == "slow-member" and [.disks[] | select(.slow).slot] == [2]'
    holds '.findings.disks[2] | .write_ns > 38e6 and .read_ns < 5e6'
    holds '.summary[-1] | test("^SUSPECT: w40m2 in slot 2 takes [^ ]* as long for a write")'
    recorded writes-0
    holds '.verdict == "pass" and (.summary[-1] | test("for a write"))'
    recorded healthy
    holds '.checks[] | select(.name == "member-writes").outcome == "not-run"'
    holds '.summary[-1] | test("write") | not'
}

@test "wrong parity that md's check found fails, and what its repair mended does not" {
    recorded parity-1-check
    exits 0
    holds '.verdict == "fail" and .findings.verdict == "mismatch"'
    holds '.findings.state.mismatched_sectors | . == $md[0] and . == 256' \
        --slurpfile md "$RECORDS/parity-1-check-count.out"
    warns mismatch
    [ "$(<"$RECORDS/parity-2-repair-count.out")" -gt 0 ]
    recorded parity-2-repair
    holds '.checks[] | select(.name == "redundancy").outcome == "not-run"'
    recorded parity-3-check
    holds '.checks[] | select(.name == "redundancy").outcome == "pass"'
}

@test "a rebuild under a volume is the answer, and is why no geometry was found" {
    recorded volume
    holds '.summary[-1] | test("^FAIL: .* is DEGRADED and rebuilding.*[(]serial .* in slot 2 is being filled")'
    holds '.findings.verdict == "degraded"'
    holds '.findings.advice.record_bytes == 3 * 65536'
    warns rebuilding
    never_says 'No array found|PASS'
}

@test "LVM's arrays are found degraded or rebuilding, by raid and by info" {
    recorded lvm-degraded
    holds '.summary[-1] | test("is DEGRADED: it lacks 1 of its 3 members; slot 1 is empty[.]$")'
    holds '.findings | .verdict == "degraded" and [.disks[].device] == ["/dev/db", "/dev/da"]'
    recorded lvm-rebuilding
    holds '.summary[-1] | test("is DEGRADED and rebuilding.*; ra in slot 2 is being filled")'
    recorded lvm-degraded-info
    says 'is degraded: it lacks 1 of its 3 members'
    recorded lvm-rebuilding-info
    says 'is rebuilding, which competes'
}

@test "health and layers know an LVM array's condition too" {
    recorded lvm-degraded-health
    says 'is degraded: it lacks 1 of its'
    recorded lvm-degraded-layers
    says 'lvm-degraded is degraded'
    recorded lvm-rebuilding-layers
    says 'lvm-rebuilding is rebuilding'
    recorded lvm-healthy-health
    never_says 'is degraded'
}

@test "a failed disk bars acceptance, also if it is the journal or a spare took over" {
    recorded journal
    holds '.findings | .verdict != "degraded" and .disks[-1].state == "journal"'
    recorded journal-failed-write
    exits 1
    recorded journal-failed-info
    says 'md20 can take no writes'
    recorded journal-failed
    holds '.findings | .verdict == "degraded" and .state.degraded == 0'
    holds '.summary[-1] | test("^FAIL: .*; journal has failed")'
    recorded replaced
    holds '.findings | .verdict == "degraded" and .state.degraded == 0'
    holds '.summary[-1] | test("^FAIL: .*; la has failed")'
    warns degraded
}

@test "an LVM array that is only getting in step lacks no member, nor does a healthy one" {
    local name
    for name in lvm-resync lvm-mirror; do
        recorded "$name"
        holds '.findings | .verdict == "rebuilding" and .state.degraded == 0'
        holds '.verdict == "inconclusive"'
        recorded "$name-info"
        says 'is resynchronising'
    done
    recorded lvm-healthy
    holds '.findings.state | .degraded == 0 and .sync_action == "idle"'
    recorded lvm-healthy-info
    never_says 'is degraded|competes'
}

@test "RAID5: a small write costs two reads and two writes, a full stripe no read" {
    only_when_full
    recorded raid5
    holds '.findings.penalty[0] | .name == "small-write" and .raid_thread_ns > 0
           and all(.member_read_bytes, .member_write_bytes; . > 7000 and . < 9000)'
    holds '.findings.penalty[2] | .name == "full-stripe" and .member_read_bytes < 20000
           and (.member_write_bytes / 262144 | . > 0.95 and . < 1.1)'
    holds '.findings.penalty[3] | .name == "misaligned-stripe" and .member_read_bytes > 65536'
}

@test "the report draws the collisions and the penalty curve" {
    only_when_full
    recorded raid5-text
    says 'Collisions.*Write penalty.*Random writes by size.*stride=16,stripe_width=48'
    fits_80_columns
}

@test "without --destroy nothing is written" {
    [ "$(<"$RECORDS/written-before.out")" -gt 0 ]
    cmp "$RECORDS/written-before.out" "$RECORDS/written-after.out"
}

@test "the array's settings stay" {
    only_when_full
    grep -q raid5 "$RECORDS/settings-before.out"
    cmp "$RECORDS/settings-before.out" "$RECORDS/settings-after.out"
}

@test "a failed member is the answer, by device and slot" {
    recorded failed
    warns degraded
    exits 0
    holds '.summary[-1] | test("^FAIL: md0 is DEGRADED.*slot 1 is empty; a0m1 has failed")'
    never_says 'No array found'
}

@test "degraded RAID5: timing finds the geometry and the gap, and compare puts that failure first" {
    only_when_full
    finds degraded 64 4
    holds '.findings.state | .degraded == 1 and .measured_missing == 1'
    holds '[.findings.members[] | select(.missing).index] == [1]'
    recorded compare
    holds '[.findings.failures[].input] == [1] and .findings.comparisons == []'
}

@test "a single disk is no array" {
    only_when_full
    finds_no_array single
}

@test "RAID0 with a slow member" {
    only_when_full
    finds raid0 16 3 raid0
    holds '[.findings.members[] | select(.slow).slot] == [2]'
}

@test "RAID6, healthy and without two members" {
    only_when_full
    finds raid6 128 6 raid6
    finds raid6-degraded 128 6 raid6
    holds '.findings.state.measured_missing == 2'
}

@test "other shapes and levels" {
    only_when_full
    finds raid5-asymmetric 512 5 raid5
    holds '[.findings.members[].slot] == [1, 2, 3, 4, 0]'
    finds raid6-narrow 4 4 raid6
    finds raid0-wide 4096 2
    finds raid10 256 4 raid10
    holds '[.findings.disks[].member] == [0, 0, 1, 1]'
    recorded raid1
    holds '.findings.measured | [.chunk_bytes, .members, .level] == [null, 2, "raid1"]'
}

@test "a partition at sector 63" {
    only_when_full
    finds partition 32 8 raid5
    holds '.findings.layout | .chunk_offset_bytes == 512 and .stripe_offset_bytes == 7 * 32768 - 63 * 512'
    warns misaligned
}

@test "members with long queues are driven from one queue, healthy and degraded" {
    only_when_full
    finds queued 32 8 raid5
    holds '.measurements[0].backend == "libaio"'
    finds queued-degraded 32 8
}

@test "flushes that return early are warned of" {
    only_when_full
    finds_no_array hasty
    warns flush
}

@test "a rebuild is recorded" {
    only_when_full
    recorded rebuilding
    holds '.findings.state.sync_action == "recover"'
    warns rebuilding
}

@test "disks that serve many requests at once are no arrays" {
    only_when_full
    finds_no_array slow
    finds_no_array nvme
}
