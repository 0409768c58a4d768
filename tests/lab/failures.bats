#!/usr/bin/env bats
load helpers

setup_file() {
    [ -z "${FULL:-}" ] || export LAB_QEMU_ARGS="-device nvme-subsys,id=shared,nqn=shared \
        -device nvme,addr=16,serial=TWO,subsys=shared,id=left \
        -device nvme,addr=17,serial=TWO,subsys=shared \
        -blockdev driver=null-co,read-zeroes=on,node-name=a,size=8388608 \
        -device nvme-ns,bus=left,drive=a,nsid=1,shared=on \
        -blockdev driver=null-co,read-zeroes=on,node-name=b,size=8388608 \
        -device nvme-ns,bus=left,drive=b,nsid=2,shared=on"
    boot_lab
}

# loses NAME REGEX
loses() {
    recorded "$1"
    fails_with 1 degraded
    warns changed
    says "$2"
}

@test "a member that fails in mid-run fails the run, by name" {
    recorded stress
    exits 1
    says 'sb, a member of md[0-9], failed'
    never_says 'No damage'
    cp "$RECORDS/stress.json" out
    fails_with 1 degraded
    warns changed
    holds '.targets[0] | .changes[0].device == "sb" and .stack_after[0].degraded == 1'
}

@test "info marks the failed member" {
    recorded info
    holds '[.targets[0].stack[] | select(.member_state == "failed")] |
        length == 1 and .[0].name == "sb" and (.[0].summary | endswith("FAILED"))'
}

@test "a steady stack gives no warning, even if it is degraded" {
    for name in steady degraded-before quiet-SATA ${FULL:+quiet-IDE quiet-SAS quiet-MEGARAID quiet-NVME}; do
        recorded "$name"
        exits 0
        does_not_warn changed
    done
}

@test "a failed array is called that" {
    recorded failed-array
    exits 1
    says 'array md[0-9] has FAILED'
    never_says 'suspect the|No damage'
    file_holds "$RECORDS/failed-array.json" 'any(.errors[]; .code == "array-failed")'
    recorded failed-info
    says 'md[0-9] has failed'
}

@test "a lost path fails the run" {
    loses path "$(<"$RECORDS/second") \(serial [0-9]+\), a path of [a-z]+, failed"
}

@test "a disk that is deleted has been removed" {
    recorded removed
    fails_with 1 vanished
    says removed
    never_says shrunk
}

@test "a disk that hangs in the guard is a hang, also for --dry-run, and is never written" {
    recorded hung-guard
    holds '.status == "failed" and .errors[0].code == "hang"'
    says 'signatures on /dev/dm-[0-9]+ has had no answer.* Nothing was written'
    recorded hung-dry
    fails_with 1 hang
    [ "$(<"$RECORDS/hung-writes")" -eq 0 ]
}

@test "a signal ends the wait in the guard, and spares the older result" {
    recorded hung-signal
    exits 143
    holds '.status == "interrupted"'
    [ "$(<"$RECORDS/kept.json")" = old ]
}

@test "buffers beyond the machine's or the cgroup's memory are refused beforehand" {
    recorded machine
    fails_with 4 limit
    says 'the machine'
    recorded cgroup
    fails_with 4 limit
    says cgroup
}

@test "losses under raid, a filesystem, dm-raid and NVMe's own multipathing" {
    only_when_full
    loses raid 'rb, a member of md[0-9], failed'
    loses under-filesystem 'fc, a member of md[0-9], failed'
    loses dm-raid "flaky \\($(<"$RECORDS/flaky"), delay\\), a member of mirror, failed"
    loses nvme-path 'live paths went from 2 to 1'
}

@test "of several targets, the one that loses a member fails" {
    only_when_full
    loses burn-in 'bb, a member of md[0-9], failed'
    holds '[.findings.targets[].status] == ["failed", "ok"]'
}

@test "errors that the kernel got over are events" {
    only_when_full
    recorded recovered
    exits 0
    holds 'any(.events[]; .kind == "retry")'
}

@test "a path that hangs, as a target or as an output, is a hang" {
    only_when_full
    for name in hung-lookup hung-output hung-both; do
        recorded $name
        fails_with 1 hang
    done
}
