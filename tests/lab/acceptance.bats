#!/usr/bin/env bats
load helpers

setup_file() { only_when_full && boot_lab --clock virtual; }

# step NAME REGEX: it exits with 0, and its report says so.
step() {
    recorded "$1"
    exits 0
    says "$2"
}

@test "a sound array passes each step of the manual's acceptance test" {
    step info raid5
    step healthy "Fit to accept"
    step burn-in "No damage"
    step stress "No damage"
    step sustain "It sustains"
    step load "The knee is at .* It keeps p99 under 50.* A writer at"
    step check "it passed this cut"
}

@test "it is called degraded without a disk, and has its data after the rebuild" {
    step degraded "DEGRADED.*slot 1 is empty.*Do not accept it"
    step cost "degraded.json is slower than"
    step rebuilt "No damage"
    step again "Fit to accept"
}
