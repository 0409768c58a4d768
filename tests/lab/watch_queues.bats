#!/usr/bin/env bats
# shellcheck source=watch.bash
source "$BATS_TEST_DIRNAME/watch.bash"

# Two processors, so that the tallies have shards.
setup_file() { only_when_full && needs_tracing && CLOCK=real LAB_CPUS=2 boot_watch_lab fio; }

@test "split bios and a deep queue on a slow disk blame the disk" {
    recorded split
    lost_nothing
    workload read '.ios == 20 and .verdict == "device" and layer("device").added_ns > 40e6'
    counts_as_kernel split 1 narrow
    recorded deep
    workload read '.verdict == "device" and layer("block").queued_ns > 2e6'
}

@test "a mount with sync is the filesystem's doing" {
    recorded sync
    workload write '.verdict == "filesystem"'
    says 'mounted with sync'
}

@test "a cgroup's throttle is named, with the time that its limit implies" {
    recorded throttle
    workload read '.verdict == "block" and (.latency_ns.mean | near(50e6)) and
                   layer("block").throttled_ns > 35e6'
    workload read 'first(.levels[] | select(.name == "block")).latency_ns.mean < 10e6'
    says 'db .dd. is held back by its cgroup'
}

@test "a noisy neighbour is named, with and without --pid" {
    for run in neighbour neighbour-pid; do
        recorded $run
        holds '.findings.neighbour | .name == "rsync" and .victim_name == "dd"'
    done
    workload read '.verdict == "block" and .bytes == .ios * 4096'
    says 'dd .* waits in the queue behind rsync'
}
