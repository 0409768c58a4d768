#!/usr/bin/env bats
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# The emulated controllers need the real clock.
setup_file() {
    only_when_full
    boot_lab --cpus 2
}

@test "interrupts are within 10% of those in /proc/interrupts" {
    for name in ide sata sas vscsi nvme; do
        recorded $name
        holds ".measurements[0].interrupts / $(<"$RECORDS/$name.raised") | . > 0.9 and . <= 1"
    done
}

@test "a controller's driver has its share, with its handler" {
    recorded handlers
    holds '.findings.workloads[0] | .processor_remark == null and .interrupts_per_io > 0
           and any(.processor[]; .layer == "driver" and .name == "nvme" and .share > 0.02)'
}

@test "another user gets the totals and the interrupts" {
    recorded user
    holds '.findings.workloads[0] | .processor == [] and .interrupts_per_io > 0'
    holds 'any(.findings.untested[]; test("^Processor time by layer.*root"))'
}

@test "five controllers get one matrix, and a slow disk is told from a slow controller" {
    recorded five
    fits_80_columns
    says "nvme +mptsas +$(ide_driver) +virtio_scsi +scsi_debug"
    says "IRQs/req"
    cp "$RECORDS/five.json" out
    holds '.findings.causes | map({"\(.input)": .lies_in}) | add | .["3"] == "disk" and .["4"] == "controller"'
}
