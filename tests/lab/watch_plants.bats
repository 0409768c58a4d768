#!/usr/bin/env bats
# shellcheck source=watch.bash
source "$BATS_TEST_DIRNAME/watch.bash"

setup_file() { only_when_full && needs_tracing && boot_watch_lab fio mkfs.btrfs skdump; }

@test "vectored calls, libaio and io_uring are each timed from the call" {
    for engine in pvsync libaio io_uring; do
        recorded $engine
        lost_nothing
        holds '[.findings.workloads[].ios] | add == 100'
        workload read '.timed == "calls" and .device == "dm-0" and added("dm-0") > 8e6'
        workload write '.timed == "calls" and .device == "dm-0" and added("dm-0") > 8e6'
    done
}

@test "a healthy stack on a slow disk blames only the disk" {
    for run in healthy even even-counters; do
        recorded $run
        workload read '.verdict == "device"'
        workload write '.verdict == "device"'
        holds '.findings | .slow_members == [] and .neighbour == null and
               all(.workloads[]; .verdict | IN("device", "inconclusive"))'
    done
}

@test "a database's syncs are followed to a delay" {
    recorded sqlite-delay
    workload sync '.verdict == "volume" and .device == "dm-0"'
}

@test "dm-crypt on a fast disk is named, and its writes keep their process" {
    recorded crypt
    workload read '.verdict == "volume" and layer("volume").kind == "crypt"'
    workload write '.verdict == "volume"'
    holds '[.findings.processes[] | select(.name == "dd") | .write_bytes] | add == 20 * 512 * 1024'
}

@test "members that work side by side count once, and parity is amplification" {
    recorded fan-out
    workload read '.verdict == "volume" and added("md0") < 5e6 and layer("device").added_ns < 20e6'
    recorded even
    holds '.findings.amplification[] | select(.device == "md0") | .ratio / 2 - 1 | fabs < 0.05'
}

@test "the page cache's share is told, and writeback is its writer's" {
    recorded cached
    workload read '.cached_fraction >= 0.5 and .timed_ios > 0'
    recorded writeback
    holds '[.findings.processes[] | select(.name == "dd") | .write_bytes] | add == 2097152'
}

@test "the time for which a frozen queue holds requests is not the disk's" {
    recorded frozen
    # The kernel's count leaves that time out too. It is over the disk's 1 ms where two emulated
    # processors take turns, and the one that is to end a request has to wait for its own.
    workload read "layer(\"device\").added_ns | near($(counter frozen 1 4) * 1e6 / $(counter frozen 1 1))"
    workload read 'layer("block").added_ns > 0.1e6 and layer("block").queued_ns < 0.05e6'
    never_says '100% of the time'
}

@test "appends to a zone are writes" {
    recorded zoned
    holds ".findings.devices[0].write_bytes == $(counter zoned 1 7) * 512 and .findings.devices[0].write_bytes >= 1048576"
}

@test "asynchronous calls through overlayfs are followed to their end" {
    recorded overlay
    lost_nothing
    holds '[.findings.workloads[] | select(.timed == "calls") | .timed_ios] | add == 60'
}

@test "a query that the disk rejects is no I/O error" {
    needs_scsi_debug
    (($(<"$RECORDS/asked.after") > $(<"$RECORDS/asked.before")))
    for trace in all none; do
        recorded asked-$trace
        does_not_warn io-errors
    done
}
