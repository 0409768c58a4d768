#!/usr/bin/env bats
# The load at which nvme loses commands in resets.bats, on a kernel that has the fix.
load helpers

setup_file() {
    only_when_full
    only_on_the_usual_machine
    LAB_QEMU_ARGS="-set drive.nvme.throttling.iops-total=100" \
        boot_lab --kernel 6.12 --cpus 2 --file "$BATS_TEST_DIRNAME/resets.library"
}

@test "nvme survives 20 controller resets" {
    recorded nvme-controller
    exits 0
    holds '.findings | .damage == [] and .failures == [] and (.resets | length == 20 and all(.recovered_ns > 0))'
}
