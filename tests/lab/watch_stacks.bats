#!/usr/bin/env bats
# shellcheck source=watch.bash
source "$BATS_TEST_DIRNAME/watch.bash"

setup_file() {
    only_when_full
    needs_tracing
    export LAB_QEMU_ARGS="-device nvme-subsys,id=shared,nqn=lab -device nvme,serial=two,subsys=shared,addr=16
        -blockdev null-co,node-name=namespace,size=67108864,latency-ns=10000000,read-zeroes=on
        -device nvme-ns,drive=namespace,shared=on"
    LAB_QEMU_ARGS=${LAB_QEMU_ARGS//$'\n'/ }
    CLOCK=real boot_watch_lab mkfs.xfs mkfs.btrfs
}

@test "flushes on a SCSI disk are syncs, and count as the kernel counts them" {
    recorded flushes
    lost_nothing
    workload sync '.ios == 6'
    counts_as_kernel flushes 1 "$(jq -r '.findings.devices[0].device' out)"
    holds ".findings.devices[0].flushes == $(counter flushes 1 16)"
}

@test "errors are counted and flagged" {
    recorded errors
    holds '.findings.devices[0].errors == 1'
    warns io-errors
}

@test "a request that never ends is not missed" {
    recorded stalled
    says 'is suspended, and has held a request'
    warns stalled
}

@test "thin volumes, multipath and multipath NVMe on slow disks blame the device" {
    for run in thin multipath nvme-paths; do
        recorded $run
        lost_nothing
        workload read '.ios >= 32 and .verdict == "device"'
        holds '.findings.slow_members == []'
    done
    recorded multipath
    says 'is in the paths of both \(dm-'
}

@test "of two partitions only the named one is the workload" {
    recorded partition
    workload read '.ios == 30'
    holds '.findings.devices[0].read_ios == 50'
}

@test "XFS, btrfs and overlayfs are followed from the call" {
    for run in xfs btrfs overlay; do
        recorded $run
        lost_nothing
        workload read '.ios == 30 and .timed == "calls" and .verdict == "volume"'
        [ $run = overlay ] || workload sync '.ios == 6 and .verdict == "volume"'
    done
}
