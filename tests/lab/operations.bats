#!/usr/bin/env bats
# Discards, zeros, forced writes, flushes and polling on block devices.
load helpers

setup_file() { boot_lab; }

kernel() { file_holds "$RECORDS/$1.kernel" "$2" || show_run "the kernel counted $(<"$RECORDS/$1.kernel")"; }

# disk_got NAME COUNT BYTES: so many commands began with these bytes.
disk_got() {
    [ "$(awk -v bytes="$3" '$2 " " $3 == bytes {n = $1} END {print n + 0}' "$RECORDS/$1.commands")" = "$2" ] ||
        show_run "the disk got $(<"$RECORDS/$1.commands")"
}

@test "discards and zeros empty just their range, on every backend that has them" {
    for name in scsi-{discard,zero}-{auto-4,readwrite-1,raw-1,raw-4} scsi-zero-io_uring-4 \
        nvme-zero-{1,4} partition; do
        recorded "$name"
        exits 0
        recorded "$name-left"
        exits 0
    done
}

@test "the kernel counts the discards and zeros that strata reports" {
    recorded scsi-discard-auto-4
    holds '.measurements[0] | .by_op.discard.bytes == 1048576 and .device.discard_bytes == 1048576'
    does_not_warn cached
    kernel scsi-discard-auto-4 '.discard_sectors == 2048 and .write_sectors == 0'
    kernel scsi-zero-auto-4 '.write_sectors == 2048 and .discards == 0'
}

@test "a disk that cannot discard is exit code 4" {
    recorded no-discard
    fails_with 4 backend
}

@test "io_uring discards since Linux 6.12; before, it is exit code 4, and auto takes direct" {
    local auto=io_uring
    recorded scsi-discard-io_uring-4
    if on_kernel 5.10 6.1; then
        fails_with 4 backend
        auto=direct
    else
        exits 0
        recorded scsi-discard-io_uring-4-left
        exits 0
    fi
    recorded scsi-discard-auto-4
    holds ".measurements[0].backend == \"$auto\""
}

@test "forced writes carry the FUA bit, and need no flush" {
    for backend in direct libaio io_uring raw; do
        recorded fua-$backend
        exits 0
        disk_got fua-$backend 10 '2a 08'
        disk_got fua-$backend 0 '2a 00'
    done
    disk_got fua-raw 0 '35 00'
}

@test "the disk gets a flush after every so many writes" {
    for backend in direct libaio io_uring raw; do
        recorded every-$backend
        holds '.measurements[0].by_op | .write.ios == 12 and .sync.ios == 3'
        disk_got every-$backend 3 '35 00'
        disk_got every-$backend 12 '2a 00'
        [ $backend = raw ] || kernel every-$backend '.flushes == 3'
    done
}

@test "NVMe gets forced writes and dataset management commands" {
    for name in nvme-fua nvme-discard; do
        recorded $name
        exits 0
    done
    [ "$(grep -c 'nvme_cmd_write .*ctrl=0x4000' "$RECORDS/nvme.trace")" = 3 ]
    [ "$(grep -c 'nvme_cmd_dsm nr=0, attributes=4' "$RECORDS/nvme.trace")" = 8 ]
}

@test "polled completions raise no interrupt, and polled submission has its kernel thread" {
    recorded unpolled
    fails_with 4 backend
    says poll_queues
    for poll in none completion submission both paced; do
        recorded poll-$poll
        holds '.status == "ok" and .measurements[0].ios == 40'
    done
    # The reads that look for unwritten blocks beforehand are never polled.
    for poll in completion both; do
        [ $(($(<"$RECORDS/poll-none.interrupts") - $(<"$RECORDS/poll-$poll.interrupts"))) -ge 35 ]
    done
    [ -s "$RECORDS/poll-thread" ]
}

@test "a scan that was stopped finds no slow region there" {
    recorded stopped
    exits 0
    warns stopped
    holds '.findings.slow == [] and .measurements[0].latency_ns.max < 1e9'
}
