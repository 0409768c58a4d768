#!/usr/bin/env bats
# Two processors, of which one may submit while the other completes.
load helpers

setup_file() {
    only_when_full
    boot_lab --cpus 2
}

@test "a disk that answers at once is not blamed, though neither processor is always busy" {
    recorded quick
    holds '.findings.workloads[0] | .processor_bound and .verdict != "device"'
}

@test "a slow disk still is" {
    recorded slow
    holds '.findings.workloads[0] | .verdict == "device" and (.processor_bound | not)'
}
