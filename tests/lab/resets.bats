#!/usr/bin/env bats
# stress --resets on the emulated controllers. driver_bugs.bats has the short cases.
load helpers

setup_file() {
    only_when_full
    only_on_the_usual_machine
    local drive image=$BATS_FILE_TMPDIR/narrow.img
    truncate -s 8M "$image"
    LAB_QEMU_ARGS="-device megasas-gen2,id=narrow,addr=16,msix=off
        -drive if=none,id=narrow,format=raw,file=$image -device scsi-hd,bus=narrow.0,drive=narrow,vendor=LSI,product=MR9260"
    # Slow disks hold commands when a reset comes, and leave the host's processors idle.
    for drive in scsi sas megaraid vscsi nvme; do LAB_QEMU_ARGS+=" -set drive.$drive.throttling.iops-total=100"; done
    # With one processor a reset deadlocks sym53c8xx. docs/methods.md has the causes of this and of nvme's timeouts.
    LAB_QEMU_ARGS=${LAB_QEMU_ARGS//$'\n'/ } boot_lab --kernel 6.1 --cpus 2 --file "$BATS_TEST_DIRNAME/resets.library"
}

survived() {
    recorded "$1"
    exits 0
    holds '.findings | .damage == [] and .failures == [] and (.resets | length == 20 and all(.recovered_ns > 0))'
}

@test "a driver that has no such reset is unavailable, and nothing is written" {
    for name in {IDE,SATA}-{device,controller} NVME-device MEGARAID-device VSCSI-controller; do
        recorded "lacking-$name"
        fails_with 4 unsupported
        holds '.measurements == []'
    done
}

@test "mptsas survives 20 device resets" { survived mptsas-device; }
@test "mptsas survives 20 controller resets" { survived mptsas-controller; }
@test "megaraid_sas survives 20 controller resets" { survived megaraid_sas-controller; }
@test "virtio_scsi survives 20 device resets" { survived virtio_scsi-device; }

@test "sym53c8xx survives 20 controller resets, unless it loses commands: that is suspect, and no damage" {
    recorded sym53c8xx-controller
    if holds 'all(.events[]; .kind != "timeout")'; then
        survived sym53c8xx-controller
        return
    fi
    grep -q 'ABORT operation started' "$RECORDS/kernel"
    fails_with 1 suspect
    holds '.findings | .damage == [] and .failures == [] and (.resets | length == 20)'
}

@test "and 20 device resets, unless it aborts commands: those fail, and no data is called wrong" {
    if ! grep -q hostbyte=DID_ABORT "$RECORDS/kernel"; then
        survived sym53c8xx-device
        return
    fi
    recorded sym53c8xx-device
    exits 1
    holds '.findings | (.failures | length > 0 and all(.kind == "error")) and
        all(.damage[]; .kind == "unreadable" and .retry == "good") and (.bug_report | test("DID_ABORT"))'
}

@test "nvme loses commands on Linux 6.1, which is reported with the kernel's lines and is no damage" {
    grep -q 'nvme0: .* timeout,' "$RECORDS/kernel"
    recorded nvme-controller
    exits 1
    holds '.findings | .damage == [] and (.bug_report | test("nvme0: .* timeout,"))'
}

@test "a MegaRAID card with narrow list entries gets all the segments that it advertises" {
    [ "$(<"$RECORDS/narrow.segments")" = 80 ]
    recorded narrow
    exits 0
    does_not_warn segments
    holds '.findings | .scattered > 0 and .requests_over_limit > 0'
}

@test "scsi_debug survives 20 resets of each kind" {
    survived scsi_debug-device
    survived scsi_debug-controller
}
