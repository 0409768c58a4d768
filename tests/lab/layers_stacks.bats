#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/helpers.bash"
source "$BATS_TEST_DIRNAME/layers.bash"

setup_file() { boot_layers_lab --clock virtual --with dd ${FULL:+--with mkfs.xfs --with mkfs.btrfs}; }

filesystems() { strengths ext4 xfs btrfs; }
blames_volume() { blames "$1" volume && of "$1" ".kind == \"$2\" and (.device | test(\"^(dm-|md)\"))"; }
has_rows() { of "$1" "[.layers[] | select(.name == \"volume\").kind] | join(\" \") == \"$2\""; }

dd_seconds() { recorded "$1-dd" && sed -nE 's/.*copied, ([0-9.]+) s.*/\1/p' err; }

# finds_delay STACK ROWS: the delay is blamed, and is as long as what it adds to dd's reads.
finds_delay() {
    for fs in $(filesystems); do
        for ms in $(strengths 15 30); do
            seconds="($(dd_seconds "$1-$fs-$ms") - $(dd_seconds "$1-$fs-0"))"
            recorded "$1-$fs-$ms"
            for workload in random-read write ${FULL:+create}; do
                blames_volume "$workload" delay
                has_rows "$workload" "$2"
            done
            of random-read ".layers[] | select(.kind == \"delay\").added_ns / ($seconds * 1e9 / 10) | near_1"
            does_not_warn busy
            does_not_warn cached
        done
    done
}

@test "a delay under crypt and thin" { finds_delay crypt_thin 'crypt thin thin-pool delay'; }
@test "a delay under a degraded array" {
    if md_counts; then
        finds_delay degraded 'raid5 delay'
    else
        recorded degraded-ext4-15
        blames_volume random-read delay
        lacks_counters write
    fi
    says 'md0 is degraded'
}

@test "a delay over crypt, under a snapshot's changes, and on both paths of a multipath volume" {
    only_when_full
    finds_delay over_crypt 'delay crypt'
    finds_delay snapshot 'snapshot delay'
    finds_delay multipath 'multipath delay'
}

@test "decryption" {
    for fs in $(filesystems); do
        for kib in $(strengths 256 128); do
            recorded "crypt-$fs-$kib"
            blames_volume sequential-read crypt
        done
    done
}

@test "healthy volumes on a slow controller are not blamed" {
    only_when_full
    for fs in $(filesystems); do
        recorded "healthy-$fs"
        blames random-read controller
        measures random-read controller 12
        blames write controller
    done
}

@test "a rebuild is the array's doing, and no other program's" {
    for fs in $(filesystems); do
        for stripes in $(strengths 256 1024); do
            recorded "rebuilding-$fs-$stripes"
            # The newest md lets reads through to its members, where they queue behind the rebuild's.
            # 6.12 holds them for seconds at first, which leaves too few for a verdict.
            if ! md_counts; then
                lacks_counters random-read
            elif on_kernel 6.12 newest; then
                of random-read '.layers[0] | .name == "filesystem" and .share < 0.05'
            else
                blames_volume random-read raid5
            fi
            says 'md0 is rebuilding, and .* [(]md/sync_speed_min'
            does_not_warn busy
        done
    done
}

# waits_for LAYER LIMIT: of 16 requests at most LIMIT are at a disk that takes as long as one read
# alone, and the rest of their time is waiting. Linux 7 leaves some of nr_requests unused.
waits_for() {
    of queued-read ".levels[0].gain / $2 | . > 0.6 and . < 1.1"
    of queued-read "(16e9 / .levels[0].iops - 1e9 / .levels[-1].single_iops) as \$wait_ns |
        .layers[] | select(.name == \"$1\").added_ns / \$wait_ns | near_1"
}

@test "queue_depth and nr_requests are named" {
    for fs in $(filesystems); do
        for plant in $(strengths queue_depth=1 queue_depth=2) $(strengths nr_requests=4 nr_requests=5); do
            recorded "${plant%=*}-$fs-${plant#*=}"
            blames queued-read block
            of queued-read ".clue | test(\"Scaling stops there.*$plant\")"
            waits_for block "${plant#*=}"
        done
    done
}

@test "a volume that cannot queue, on a disk that can" {
    for fs in $(filesystems); do
        for limit in $(strengths 1 2); do
            recorded "serial-$fs-$limit"
            blames_volume queued-read multipath
            of queued-read ".levels[-1].iops > 2 * .levels[-2].iops and (.clue | test(\"only $limit at\"))"
            waits_for volume "$limit"
        done
    done
}

@test "a disk that queues well stops nothing" {
    only_when_full
    for fs in $(filesystems); do
        recorded "parallel-$fs"
        of queued-read '.scales and (.verdict | IN("controller", "inconclusive"))' # the delay is in every command
    done
}

@test "io_uring on RAID5 is a driver slowdown that begins at the array, in the kernels that have it" {
    recorded backends
    if ! raid5_slows_io_uring; then
        does_not_warn slow-backend
        holds '[.findings.backends[].bytes_per_s] | length == 3 and min > 0.8 * max'
    else
        warns slow-backend
        holds '[.findings.backends[] | select(.slow) | .name, .slow_from] == ["io_uring", "md0"]'
    fi
}

@test "small files on btrfs cause the flushes that real ones do" {
    only_when_full
    recorded flushes-dd
    flushes=$(<out)
    recorded flushes
    of create ".device_flushes / $flushes | near_1"
}
