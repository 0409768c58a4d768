#!/usr/bin/env bats
load tune

setup_file() { boot_tune --clock virtual; }

@test "bad values on a SCSI disk are undone, singly and in pairs" { regained scsi-{requests,depth,both,split}; }

@test "a bad value on the disk under a volume is undone" { regained lvm-depth; }

@test "with no options, a volume's bad value and its disk's are undone" {
    regained lvm-queued
    rate_regained lvm-buffered
}
