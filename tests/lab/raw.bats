#!/usr/bin/env bats
load helpers

# With a second NVMe disk, of 4K sectors, that cannot read what lies at 2 MiB.
setup_file() {
    local fault=file.inject-error.0
    LAB_QEMU_ARGS="-blockdev raw,node-name=faulty,file.driver=blkdebug,$fault.event=read_aio"
    LAB_QEMU_ARGS+=",$fault.sector=4096,file.image.driver=null-co,file.image.read-zeroes=on"
    LAB_QEMU_ARGS+=" -device nvme,drive=faulty,serial=LAB-faulty,addr=16,logical_block_size=4096"
    LAB_QEMU_ARGS+=,physical_block_size=4096
    export LAB_QEMU_ARGS
    boot_lab --with cmp
}

passed() { recorded "$1" && exits 0; }

round_trip() {
    passed "$1-write"
    holds '.measurements[0] | .backend == "raw" and .bytes == 708 * 1024'
    passed "$1-written"
    passed "$1-rewrite"
    holds '.measurements[0].ios >= 2'
    passed "$1-read"
}

# controller NAME DRIVER CONTROLLER_DRIVER
controller() {
    recorded reference
    says differ
    round_trip "$1"
    round_trip "$1-part"
    recorded "$1-write"
    holds ".targets[0] | .driver == \"$2\" and .controller_driver == \"$3\""
}

@test "EIDE: raw and dd agree, on the disk and in a partition" {
    needs_eide
    controller IDE ata ata_piix
}
@test "AHCI: raw and dd agree" { controller SATA ata ahci; }
@test "SCSI: raw and dd agree" { controller SCSI scsi sym53c8xx; }
@test "SAS: raw and dd agree" { controller SAS scsi mptsas; }
@test "MegaRAID: raw and dd agree" { controller MEGARAID raid megaraid_sas; }
@test "virtio: raw and dd agree" { controller VSCSI scsi virtio_scsi; }
@test "4K sectors: raw and dd agree" { controller DISK4KN scsi virtio_scsi; }
@test "NVMe: raw and dd agree" { controller NVME nvme nvme; }

@test "the result says where records were split" {
    recorded SATA-write
    holds ".measurements[0].split_bytes == ($(<"$RECORDS/SATA.limit") | if . < 640 then . * 1024 else null end)"
    recorded NVME-write
    holds '.measurements[0].split_bytes | . > 256 * 1024 and . <= 512 * 1024'
}

@test "one thread keeps more than 16 commands in flight" {
    passed deep-sg
    holds '.measurements[0] | .ios == 400 and .threads == 1 and .achieved_depth > 17'
    passed deep-nvme
    holds '.measurements[0].ios == 400'
}

@test "a partition's end is the limit" {
    recorded past-partition
    exits 2
}

@test "the page cache does not serve what raw replaced" { passed cache; }

@test "the guard covers sg and ng nodes as it covers their twins" {
    recorded no-consent
    fails_with 3 consent
    recorded signature
    fails_with 3 signature
    for twin in sg ng; do
        recorded in-use-$twin
        fails_with 3 in-use
        passed spared-$twin
    done
}

@test "a stacked device is refused, with its member's name" {
    recorded stacked
    fails_with 4 backend
    says "members: $(<"$RECORDS/member.out")"
}

@test "a write past 2 TiB lands there" {
    passed huge-write
    recorded huge-written
    (($(<out) > 60000))
}

@test "a medium error is told in words, with its offset" {
    for depth in 1 4; do
        recorded medium-$depth
        fails_with 1 io
        holds '.errors[0] | .offset == 4096 * 512 and .length == 65536'
        says 'Medium Error: Unrecovered read error'
        recorded nvme-medium-$depth
        fails_with 1 io
        holds '.errors[0].offset == 4096 * 512'
        says 'Unrecovered read error \(NVMe status 0x281\)'
    done
}

@test "an aborted command fails the run, and a recovered error does not" {
    for depth in 1 4; do
        recorded aborted-$depth
        fails_with 1 io
        says 'Aborted Command'
    done
    passed recovered
    recorded recoveries
    (($(<out) > 0))
}

@test "what a short transfer left out is fetched" {
    passed short
    passed short-read
    recorded short-commands
    (($(<out) > 36)) # 16 reads, 16 writes and a flush would do otherwise
}

timed_out() { recorded "$1" && fails_with 1 io && says 'timed out \(host status 0x03\)'; }

@test "a timeout with status Good is an error, in the queue" { timed_out timeout-4; }

@test "a timeout with status Good is an error, by ioctl" {
    only_when_full
    timed_out timeout-1
}

@test "a disk that goes offline has vanished" {
    for moment in 1 4 already; do
        recorded offline-$moment
        fails_with 1 vanished
    done
}
