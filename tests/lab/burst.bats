#!/usr/bin/env bats
# A disk that QEMU holds to 100 requests a second, after 6 s at 400. Its limit keeps the host's time.
load helpers

setup_file() {
    local limits=throttling.iops-total=100,throttling.iops-total-max=400,throttling.iops-total-max-length=6
    only_when_full
    LAB_QEMU_ARGS="-drive if=none,id=burst,format=raw,file=null-co://,file.size=268435456,$limits \
        -device scsi-hd,bus=virtio.0,scsi-id=0,lun=5,drive=burst" boot_lab
}

@test "a disk that bursts is given by its last rate" {
    recorded burst
    says 'Random reads: (9[5-9]|10[0-5])[.0-9]* a second for the last'
    cp "$RECORDS/burst.json" out
    warns shifted
    does_not_warn noisy
    holds '.measurements[0].phases | .[0].iops > 300 and (.[-1].iops - 100 | fabs) < 5'
}
