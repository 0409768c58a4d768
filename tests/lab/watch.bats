#!/usr/bin/env bats
# shellcheck source=watch.bash
source "$BATS_TEST_DIRNAME/watch.bash"

# shellcheck disable=SC2119 # it needs no further programs
setup_file() { boot_watch_lab; }

@test "it writes nothing" {
    [ -s "$RECORDS/written.before" ]
    cmp "$RECORDS/written.before" "$RECORDS/written.after"
}

# dm-delay overshoots, so the kernel's own times say what was planted.
@test "a delay under dm-crypt and ext4 is named, and its time is the kernel's" {
    needs_tracing
    recorded stack
    exits 0
    lost_nothing
    workload read '.ios == 60 and .verdict == "volume" and .device == "dm-0"'
    workload read "added(\"dm-0\") | near($((($(counter stack 2 4) - $(counter stack 3 4)) * 1000000 / 60)))"
    workload read '[.layers[] | .kind // .name] == ["filesystem", "crypt", "delay", "block", "device"]'
    holds '.findings | .command_status == 7 and .processes[0].name == "dd" and .processes[0].ios == 60'
    counts_as_kernel stack 1 dm-1
    counts_as_kernel stack 2 dm-0
    counts_as_kernel stack 3 disk
}

@test "counters alone find that delay too" {
    recorded stack-counters
    holds '.findings.source == "counters"'
    workload read '.ios == 60 and .verdict == "volume" and .device == "dm-0"'
}

@test "a slow member of RAID5 is named, by tracing and by counters" {
    for run in member member-counters; do
        recorded $run
        holds ".findings.slow_members == [\"$(name_of member)\"]"
        if can_trace; then workload read '.verdict == "device"'; else says 'count only those of its members'; fi
    done
    can_trace || return 0
    recorded member
    holds '.findings.devices[] | select(.device == "m1") | .latency_ns.p50 / 20e6 - 1 | fabs < 0.15'
}

@test "a command that times out is counted, and its time is the device's" {
    needs_tracing
    recorded timeouts
    warns io-errors
    holds '.findings.devices[0] | .timeouts == 1 and .requeues == 1'
    workload read 'layer("device").added_ns > 0.9 * .latency_ns.mean'
    never_says 'in the queue'
}

@test "a database's syncs are timed down to the disk, apart from its cached writes" {
    needs_tracing
    recorded sqlite
    lost_nothing
    workload sync '.ios >= 22 and .verdict == "device"'
    workload write '.cached_fraction > 0.9'
    holds 'any(.findings.processes[]; .name == "sqlite3") and .findings.amplification[0].ratio > 1'
    holds '[.findings.files[] | select(.syncs > 0) | .path | sub(".*/"; "")] | index("db") and index("db-journal")'
}

@test "what was recorded is what was counted, and its replay has the same requests" {
    needs_tracing
    recorded sqlite
    holds ".findings.devices[0] | [.read_ios, .flushes] ==
           [$(grep -c ,read, "$RECORDS/sqlite.csv" || :), $(grep -c ,flush, "$RECORDS/sqlite.csv")] and .flushes > 0"
    recorded replayed
    exits 0
    [ "$(cut -d, -f3-5 "$RECORDS/sqlite.csv" | sort)" = "$(cut -d, -f3-5 "$RECORDS/replayed.csv" | sort)" ]
}

@test "under LVM's RAID the time is the slow disk's, which is named by its serial number" {
    recorded mirror
    ! can_trace || lost_nothing
    workload write '.ios == 60 and .verdict == "device"'
    holds 'first(.findings.amplification[] | select(.name == "volume")) | .ratio == 2'
    holds '.summary[-1] | test("^sd[a-z] .serial [0-9]+. is [0-9.]+ times slower")'
}

@test "a slow leg that also serves the reads is pointed out, though it may only be at a limit" {
    needs_tracing
    recorded lopsided
    holds '.findings.causes == [] and (.summary[-1] | test("^first takes 8.* ms for a write and the other members 2"))'
}

@test "under mixed load on a deep stack no event is lost, and each level counts as the kernel does" {
    needs_tracing
    recorded mixed
    lost_nothing
    holds '.warnings == [] and .findings.unmatched_events == 0 and .findings.causes == []'
    holds '.findings.workloads[0:2] | all(.timed == "calls") and (map(.timed_ios) | add) == 512'
    counts_as_kernel mixed 1 "$(name_of top)" 2
    counts_as_kernel mixed 2 "$(name_of vault)" 2
    counts_as_kernel mixed 3 md9
}

@test "a volume that passes its bios on unseen is not blamed, and missing calls are told" {
    needs_tracing
    recorded passed-on
    workload read '.ios >= 32 and .verdict == "device" and layer("device").added_ns > 4e6'
    [ "$(<"$RECORDS/ftrace")" = 0 ] || return 0 # the newest kernels refuse that
    warns skipped
    says ftrace_enabled
}

@test "a kernel that cannot be traced has its counters read" {
    ! can_trace || skip "this one can be"
    recorded stack
    warns fallback
    workload read '.ios == 60 and .verdict == "volume" and .device == "dm-0"'
}
