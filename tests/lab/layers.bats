#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/layers.bash"

setup_file() { boot_layers_lab --clock virtual --with e2fsck --with dd --with setpriv --with xfs_io; }

@test "a slow controller" {
    for ms in $(strengths 12 6); do
        recorded "controller-$ms"
        blames random-read controller
        measures random-read controller "$ms"
        recorded "controller-queued-$ms"
        blames queued-read controller
        measures queued-read controller "$ms"
    done
}

@test "a cgroup throttle, for reads and for writes" {
    for iops in $(strengths 50 100); do
        recorded "throttle-$iops"
        blames random-read block
        of random-read ".clue | test(\"riops=$iops\")"
        of random-read ".total_ns * $iops / 1e9 | near_1"
        blames write block
    done
}

@test "a cgroup throttle on a disk with no passthrough" {
    only_when_full
    recorded throttle-no-passthrough
    blames random-read block
}

@test "a throttle of no fixed rate is named, and is not the filesystem's" {
    only_when_full
    recorded costed
    blames write inconclusive
    says 'io\.cost\.qos'
}

@test "a small max_sectors_kb" {
    for kib in $(strengths 32 64); do
        recorded "split-$kib"
        blames sequential-read block
        of sequential-read ".raw_request_bytes == $kib * 1024"
        says "split [0-9]+ ways \(max_sectors_kb=$kib\)"
    done
}

@test "what a driver spends on a large command is not the media's" {
    recorded split-large-dd
    seconds=$(sed -nE 's/.*copied, ([0-9.]+) s.*/\1/p' err)
    recorded split-large
    of sequential-read '.verdict == "block" or .verdict == "controller"'
    of sequential-read "[.layers[] | select(.name != \"block\").added_ns] | add / ($seconds * 1e9 / 4) | near_1"
    says 'split [0-9]+ ways .max_sectors_kb='
}

@test "dm-delay under ext4, as long as dd finds it" {
    for ms in $(strengths 30 15); do
        recorded "delay-$ms-dd"
        seconds=$(sed -nE 's/.*copied, ([0-9.]+) s.*/\1/p' err)
        recorded "delay-$ms"
        blames random-read volume
        of random-read ".total_ns / ($seconds * 1e9 / 20) | near_1"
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
        of sequential-read ".file_request_bytes < $kib * 1024 * 1.2 and .raw_request_bytes > 80000"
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

@test "the map holds on a partition" {
    recorded throttle-50
    holds '.findings.map.checked_extents > 0 and .findings.workloads[0].mismatches == 0'
}
