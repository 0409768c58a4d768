#!/usr/bin/env bats
# True answers on RAID5, thin volumes, btrfs, overlayfs and zoned disks.
load helpers

setup_file() {
    local image=$BATS_FILE_TMPDIR/zns.img
    truncate -s 12M "$image"
    LAB_QEMU_ARGS="-drive if=none,id=zns,format=raw,cache=unsafe,file=$image
        -device nvme,id=zoned,serial=ZNS,addr=16
        -device nvme-ns,drive=zns,bus=zoned,zoned=true,zoned.zone_size=2M,zoned.zone_capacity=1536K,zoned.max_open=2,zoned.max_active=2,logical_block_size=4096,physical_block_size=4096"
    LAB_QEMU_ARGS=${LAB_QEMU_ARGS//$'\n'/} boot_lab --timeout 300 --with mkfs.btrfs
}

# ran NAME: it ended well, with no warning but those that a loaded host causes.
ran() {
    recorded "$1"
    exits 0
    holds "[.warnings[].code] - [\"noisy\", \"cpu-bound\", \"depth\", \"shifted\"${2:+, $2}] == []"
}

@test "a RAID volume of LVM's kind counts each request once, though newer kernels book it twice" {
    recorded dm-raid
    holds '.measurements[0] | .device.read_bytes + .device.write_bytes == .bytes and
           (.device.read_ios + .device.write_ios - .ios | IN(0, 1))' # the last flush may be a write
    holds 'all(.warnings[]; .code != "busy")'
}

@test "auto reads RAID5 in whole chunks, and --backend all names io_uring where it is slow there" {
    ran raid5-auto
    holds '.measurements[0] | .force_async and .device.read_bytes == .bytes and
           .device.bottom.read_bytes == .bytes and .device.bottom.read_ios == 8 * 16'
    ran deep-auto
    holds '.measurements[0].backend == "libaio"'
    recorded raid5-all
    if raid5_slows_io_uring; then
        holds 'any(.warnings[]; .code == "slow-backend" and (.message | test("io_uring.*stripe cache")))'
    else
        never_says 'stripe cache'
    fi
}

@test "auto leaves the waiting to a degraded array's own thread" {
    recorded degraded-auto
    holds '.measurements[0].backend == "libaio"'
}

@test "a request that a striped volume refuses to io_uring is no failure of the disk" {
    recorded refused
    exits 0
    holds '.measurements[0].bytes == 4 * 1048576'
}

@test "md with iostats off is counted at its members, and their parity is no other traffic" {
    ran no-iostats
    holds '.measurements[0].device.read_ios == 100'
    ran no-iostats-write
}

@test "busy is for another volume on the same disk, not for retries or a failed read" {
    ran counted-twice
    recorded neighbour
    warns busy
    recorded failed-read
    fails_with 1 io
    does_not_warn busy
}

@test "btrfs on two disks is counted on both" {
    ran two-disks
    holds '.measurements[0].device.read_bytes == 409600'
}

@test "flushed writes to a scratch file reach the disk" {
    local name
    for name in btrfs-flushes ext4-flushes volume-flushes; do
        ran "$name"
        holds '.measurements[0].device.flushes >= 40'
    done
    [ "$(<"$RECORDS/ext4-kernel.out")" -ge 40 ]
}

@test "flushes that a write-back disk never saw are warned of" {
    recorded no-barrier
    warns unflushed
    ran write-through
}

@test "a named scratch file is gone after any signal that can be caught" {
    diff /dev/null "$RECORDS/left-by-SEGV.out"
    diff /dev/null "$RECORDS/left-by-ALRM.out"
    recorded named-KILL
    says '^strata-scratch-safe-to-delete-'
}

@test "overlayfs is followed to its disk, or said to hide it" {
    ran overlay
    holds '.measurements[0].device.read_ios == 100 and .targets[0].filesystem == "overlay"'
    holds '[.targets[0].stack[].name][:2] == ["overlay", "ext4"]'
    recorded container
    holds '.targets[0].controller_driver == "virtio_scsi"'
    recorded hidden
    says 'hidden from here'
}

@test "what was never written is sparse, and what was written is not" {
    local name
    for name in thin-empty thin-elsewhere unmapped trimmed; do
        ran "$name" '"sparse"'
        warns sparse
    done
    recorded half-mapped
    holds '.warnings[0].message | test("50% of the range is unmapped")'
    ran thin-written
    ran mapped-zeros
    ran nvme-written
}

@test "info shows the zones, and empty ones are sparse" {
    local name zones
    while read -r name zones; do
        recorded "$name-info"
        holds ".targets[0].zoned | .model == \"host-managed\" and .zone_bytes == 2097152 and
               .zones == $zones and .max_open_zones == 2"
        recorded "$name-empty"
        warns sparse
    done <<END
null 8
zbc 4
zns 6
END
    recorded container
    holds '.targets[0] | has("zoned") and .zoned == null'
}

@test "seq, sweep and verify work on zoned disks that have been written before" {
    local name mib
    while read -r name mib; do
        ran "$name-verify"
        holds ".findings | .damage == [] and .checked_bytes == $mib * 1048576"
        ran "$name-read"
        ran "$name-write" '"skipped", "slow-backend", "split"'
        holds '(.measurements | length >= 6) and all(.measurements[]; .ios == 40)'
        holds 'all(.measurements[]; .device == null or .device.write_bytes == .bytes)'
        ran "$name-sweep" '"skipped"'
    done <<END
null 9
zbc 8
zns 9
END
    ran conventional
}

@test "what cannot work on a zoned disk is refused before anything is written" {
    local name
    for name in random rewrite buffered stress; do
        recorded "zoned-$name"
        fails_with 4 zoned
    done
    recorded zoned-raid
    [ "$status" -ne 0 ]
    recorded zoned-part
    fails_with 2 zoned
    recorded zoned-consent
    fails_with 3 consent
    recorded zoned-untouched
    exits 0
}

@test "only the zones of the range are reset" {
    ran zoned-one
    recorded zoned-one-only
    holds '.findings.damage | length > 0 and all(.offset >= 4194304 and .offset + .length <= 6291456)'
}

@test "a failed write costs the rest of its zone, and no other" {
    recorded zoned-bad
    exits 1
    holds '.findings | [.unwritable[] | [.offset, .length]] == [[3145728, 1048576]] and
           [.damage[] | [.offset, .length]] == [[6200 * 512, 4096]]'
}
