#!/usr/bin/env bats
load tune

# QEMU answers each request after 60 ms, which is long beside the host's noise.
setup_file() {
    local drive=if=none,format=raw,file=null-co://,file.size=268435456,file.latency-ns=60000000
    LAB_QEMU_ARGS="-drive $drive,id=slowata -device ahci,id=second,addr=1a -device ide-hd,bus=second.0,drive=slowata
        -drive $drive,id=slownvme -device nvme,addr=1b,serial=slow,drive=slownvme"
    LAB_QEMU_ARGS=${LAB_QEMU_ARGS//$'\n'/} boot_tune
}

@test "bad values on an ATA disk are undone, singly and in pairs" { regained ata-{depth,both,split}; }

@test "bad values on an NVMe disk are undone, singly and in a pair" { regained nvme-{requests,split}; }
