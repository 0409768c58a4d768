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

@test "a healthy array has no warning" {
    for name in healthy ${FULL:+raid5}; do
        recorded "$name"
        holds '.warnings == [] and .findings.verdict == "healthy" and (.summary[-1] | test("^Fit to accept"))'
    done
}

@test "a slow disk is named by device, slot and serial number" {
    recorded late
    local name
    name="$(<"$RECORDS/late-disk.out") (slot 3, serial $(<"$RECORDS/late-serial.out"))"
    holds '.summary[-1] | startswith("Do not accept it yet: \($name) is slow")' --arg name "$name"
    holds '.findings | .verdict == "slow-member" and [.disks[] | select(.slow).slot] == [3]'
}

@test "a rebuild under a volume leads the conclusion, and is why no geometry was found" {
    recorded volume
    holds '.summary[0] | test("is DEGRADED and rebuilding.*[(]slot 2, serial .* is being filled")'
    holds '.findings.verdict == "degraded"'
    holds '.findings.advice.record_bytes == 3 * 65536'
    warns rebuilding
    never_says 'No array found|Fit to accept'
}

@test "LVM's arrays are found degraded or rebuilding, by raid and by info" {
    recorded lvm-degraded
    holds '.summary[0] | test("is DEGRADED: it lacks 1 of its 3 members; slot 1 is empty[.]$")'
    holds '.findings | .verdict == "degraded" and [.disks[].device] == ["/dev/db", "/dev/da"]'
    recorded lvm-rebuilding
    holds '.summary[0] | test("is DEGRADED and rebuilding.*/dev/ra [(]slot 2[)] is being filled")'
    recorded lvm-degraded-info
    says 'is degraded: it lacks 1 of its 3 members'
    recorded lvm-rebuilding-info
    says 'is rebuilding, which competes'
}

@test "health and layers know an LVM array's condition too" {
    recorded lvm-degraded-health
    says 'is degraded: it lacks 1 member'
    recorded lvm-degraded-layers
    says 'dm-[0-9]* is degraded'
    recorded lvm-rebuilding-layers
    says 'dm-[0-9]* is rebuilding'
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
    holds '.summary[-1] | startswith("Do not accept it: /dev/journal failed")'
    recorded replaced
    holds '.findings | .verdict == "degraded" and .state.degraded == 0'
    holds '.summary[-1] | startswith("Do not accept it: /dev/la failed")'
}

@test "an LVM array that is only getting in step lacks no member, nor does a healthy one" {
    local name
    for name in lvm-resync lvm-mirror; do
        recorded "$name"
        holds '.findings | .verdict == "rebuilding" and .state.degraded == 0'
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

@test "a failed member leads the conclusion, by device and slot" {
    recorded failed
    warns degraded
    holds '.summary[0] | test("^md0 is DEGRADED.*slot 1 is empty; /dev/a0m1 has failed")'
    holds '.summary[-1] | startswith("Do not accept it:")'
    never_says 'No array found'
}

@test "degraded RAID5: timing finds the geometry and the gap, and compare matches the runs" {
    only_when_full
    finds degraded 64 4
    holds '.findings.state | .degraded == 1 and .measured_missing == 1'
    holds '[.findings.members[] | select(.missing).index] == [1]'
    recorded compare
    holds '[.findings.comparisons[] | select(.metric == "iops")] | length == 8'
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
