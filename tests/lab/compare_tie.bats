#!/usr/bin/env bats
# On the host's clock, one comparison of equal disks in twenty would rightly get a verdict.
load helpers

setup_file() { only_when_full && boot_lab --clock virtual; }

@test "two equal disks tie throughout the standard minute" {
    recorded standard
    exits 0
    holds '.findings.comparisons | length == 7 and all(.[]; .verdict | IN("same", "inconclusive"))'
}
