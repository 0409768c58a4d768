#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/layers.bash"

setup_file() { boot_layers_lab --clock virtual --with mkfs.xfs; }

names() { of "$1" ".clue | test(\"$2\")"; }

@test "little read-ahead is the block layer's cost, and is named" {
    for fs in $(strengths ext4 xfs); do
        for kib in $(strengths 0 16); do
            recorded "ahead-$fs-$kib"
            blames buffered-read block
            names buffered-read "read_ahead_kb=$kib"
            of buffered-read ".file_request_bytes < ([$kib, 4] | max) * 1024 * 1.2"
        done
        recorded "ahead-$fs-direct"
        names sequential-read read_ahead_kb
    done
}

@test "the usual read-ahead is not blamed" {
    for fs in $(strengths ext4 xfs); do
        recorded "ahead-$fs-128"
        blames buffered-read controller
        of buffered-read '.clue | test("read_ahead_kb") | not'
        holds '.measurements[0].backend == "readwrite"'
    done
}

@test "a controller's delay is the controller's for writes too, and a cache that is off is named" {
    for fs in $(strengths ext4 xfs); do
        for ms in $(strengths 12 6); do
            recorded "controller-$fs-$ms"
            for workload in write sequential-write queued-write; do
                blames "$workload" controller
                measures "$workload" controller "$ms"
                of "$workload" "(.clue | test(\"write cache of sd. is off\")) == ($ms == 12)"
            done
            of queued-write .scales
        done
    done
}

@test "queued writes that wait for a short queue are the block layer's" {
    for fs in $(strengths ext4 xfs); do
        for setting in $(strengths queue_depth=1 queue_depth=2 nr_requests=4 nr_requests=5); do
            recorded "${setting%=*}-$fs-${setting#*=}"
            blames queued-write block
            names queued-write "$setting"
            # Since Linux 6.12 mq-deadline leaves the fifth of nr_requests unused, and 7 the fourth too.
            unused=0
            if on_kernel newest && [[ $setting == nr_* ]]; then unused=1; fi
            if on_kernel 6.12 && [[ $setting == nr_requests=5 ]]; then unused=1; fi
            of queued-write ".levels[0].gain / (${setting#*=} - $unused) | near_1"
        done
    done
}

# Without the array's counters there is no verdict, but the setting is still named.
blames_on_md() { if md_counts; then blames sequential-write "$1"; else lacks_counters sequential-write; fi; }

@test "whole stripes on a sound RAID5 need no reads, and no setting is named" {
    for fs in $(strengths ext4 xfs); do
        recorded "stripes-$fs"
        blames_on_md device
        of sequential-write '.record_bytes == 5 * 196608 and .device_reads < 0.5'
        holds '.targets[0].slowdowns == []'
    done
}

@test "a small stripe cache is the array's cost, and is named" {
    for fs in $(strengths ext4 xfs); do
        for entries in $(strengths 17 32); do
            recorded "cache-$fs-$entries"
            blames_on_md volume
            names sequential-write "stripe_cache_size=$entries"
        done
    done
}

@test "a partition off the stripe is the array's cost, and is named" {
    for fs in $(strengths ext4 xfs); do
        for start in $(strengths 2048 2176); do
            recorded "start-$fs-$start"
            blames_on_md volume
            names sequential-write "md0p1 is off the stripe"
            if md_counts; then of sequential-write '.device_reads >= 1'; fi
        done
    done
}

@test "so is a filesystem that is laid out for another stripe" {
    only_when_full
    for name in {ext4,xfs}-{32,80}; do
        recorded "layout-$name"
        blames_on_md volume
        names sequential-write "${name%-*} on /mnt/fs is off the stripe"
    done
}
