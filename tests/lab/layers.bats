#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/layers.bash"

setup_file() {
    export LAB_QEMU_ARGS="-blockdev null-co,node-name=slower,size=268435456,latency-ns=30000000,read-zeroes=on
        -device scsi-hd,bus=virtio.0,scsi-id=0,lun=7,drive=slower"
    LAB_QEMU_ARGS=${LAB_QEMU_ARGS//$'\n'/}
    boot_lab --with e2fsck --with dd --with setpriv --with xfs_io --with mkfs.xfs \
        ${FULL:+--with mkfs.btrfs}
}

# The map held in every extent, and every paired read gave the same bytes at these levels.
reads_through() {
    exits 0
    holds '.findings.map | .checked_extents == .extents and .extents > 0'
    holds "[.measurements[] | select(.name | startswith(\"random\")).level] | join(\" \") == \"$1\""
    holds 'all(.findings.workloads[]; .mismatches == 0 and .pairs > 0)'
}

@test "slow media" {
    recorded media-30
    blames random-read media
    measures random-read media 30
}

@test "less slow media, and a healthy filesystem on a drive with a rate limit" {
    only_when_full
    recorded media-10
    blames random-read media
    recorded media-throttled
    blames random-read media
    blames sequential-read media
    blames write device
    holds 'all(.warnings[]; .code != "slow-backend")'
}

@test "a slow controller" {
    for ms in $(strengths 12 6); do
        recorded "controller-$ms"
        blames random-read controller
        measures random-read controller "$ms"
    done
}

@test "a cgroup throttle, for reads and for writes" {
    for iops in $(strengths 50 100); do
        recorded "throttle-$iops"
        blames random-read block
        of random-read ".clue | test(\"riops=$iops\")"
        of random-read ".total_ns * $iops / 1e9 | $(near_1)"
        blames write block
    done
}

@test "a cgroup throttle on a disk with no passthrough" {
    only_when_full
    recorded throttle-no-passthrough
    blames random-read block
}

@test "a small max_sectors_kb" {
    for kib in $(strengths 64 128); do
        recorded "split-$kib"
        blames sequential-read block
        of sequential-read ".raw_request_bytes == $kib * 1024"
        says "split [0-9]+ ways \(max_sectors_kb=$kib\)"
    done
}

@test "dm-delay under ext4, as long as dd finds it" {
    for ms in $(strengths 30 15); do
        recorded "delay-$ms-dd"
        seconds=$(sed -nE 's/.*copied, ([0-9.]+) s.*/\1/p' err)
        recorded "delay-$ms"
        blames random-read volume
        of random-read ".total_ns / ($seconds * 1e9 / 20) | $(near_1)"
        blames write volume
    done
}

@test "-o sync" {
    for ms in $(strengths 2 5); do
        recorded "sync-$ms"
        blames write filesystem
        of write '.device_writes > 2 and (.clue | test("-o sync"))'
    done
}

@test "a fragmented file" {
    for kib in $(strengths 16 32); do
        recorded "fragmented-$kib"
        blames sequential-read filesystem
        of sequential-read ".file_request_bytes < $kib * 1024 * 1.2 and .raw_request_bytes > 100000"
        holds ".findings.map.checked_extents >= 1024 / $kib"
        says 'is fragmented'
    done
}

@test "a contiguous file on the same disk" {
    only_when_full
    recorded contiguous
    blames sequential-read device
}

@test "a healthy filesystem on a slow disk is not blamed" {
    for n in $(strengths 1 2 3 4 5 6 7 8 9 10); do
        recorded "healthy-$n"
        blames random-read device
        of sequential-read '.verdict != "filesystem"'
        blames write device
        of write '.device_writes > 0.9 and .device_writes < 1.2'
        of create '.device_writes >= 2'
    done
}

@test "without root, counters stand in, and it says what root would add" {
    recorded unprivileged
    blames random-read device
    of random-read '.method == "counters"'
    says 'root can'
}

@test "data=journal is flagged as cached" {
    recorded journal
    warns cached
    blames random-read inconclusive
    blames write inconclusive
}

@test "after SIGKILL no file is left, and the filesystem is clean" {
    recorded left
    [ "$(<out)" = lost+found ]
    recorded fsck
    exits 0
}

@test "the map holds on a partition, and for xfs on dm-linear on a partition of a RAID5" {
    recorded throttle-50
    holds '.findings.map.checked_extents > 0 and .findings.workloads[0].mismatches == 0'
    recorded map-xfs
    reads_through 'file volume volume disk passthrough'
}

@test "the map holds for each md layout, dm stripes, 4K sectors, a loop device and btrfs" {
    only_when_full
    for name in raid0-c64 raid1 raid10-c64{,-pf2,-po2} raid4-c64 raid5-c64-pra raid6-c64 striped; do
        recorded "map-$name"
        reads_through 'file volume disk passthrough'
    done
    recorded map-loop
    reads_through 'file volume volume'
    for name in 4kn btrfs; do
        recorded "map-$name"
        reads_through 'file disk passthrough'
    done
}

@test "a map that the content belies is dropped" {
    only_when_full
    recorded wrong-map
    exits 0
    of random-read '.layers | length == 1 and .[0].kind == "flakey" and .[0].unsplit'
    says 'not the ones that the map promises'
}
