#!/usr/bin/env bats
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# shellcheck disable=SC2119 # the lab needs no options
setup_file() { boot_lab; }

RATE='first(.findings.comparisons[] | select(.metric == "iops"))'

# A verdict is allowed to be false now and then, so a small one passes. The long case is strict.
@test "two equal disks tie, or at worst differ by under 10%" {
    recorded equal
    exits 0
    holds "$RATE"' | .low != null and ((.verdict | IN("same", "inconclusive")) or
                                       (.ratio - 1 | fabs) < 0.1)'
}

@test "2.4 ms is found slower than 2.0 ms, live" {
    recorded unequal
    fails_with 1 slower
    holds "$RATE"' | .verdict == "slower" and .ratio > 0.75 and .ratio < 0.93'
}

@test "2.4 ms is found slower than 2.0 ms, from saved results" {
    recorded saved
    exits 0
    holds "$RATE"' | .verdict == "slower"'
}

@test "controllers are asked commands without data, and their stacks are told apart" {
    recorded controllers
    exits 0
    holds '[.measurements[] | select(.op == "ping" and .backend == "raw" and .ios > 0)] | length == 2'
    holds 'any(.findings.differences[];
           .what == "controller" and .baseline_value == "ata_piix" and .other_value == "mptsas")'
    says "disks themselves differ"
}

@test "unlike sector sizes, and a disk that takes no commands, are still compared like with like" {
    recorded sectors
    exits 0
    holds '(.findings.comparisons | length) == 14 and (.findings.ranking | length) == 3'
    holds '[.measurements[] | select(.name == "command") | .record_bytes] == [4096, 4096, 4096]'
    says "/dev/first takes no command without data"
}

@test "two equal disks tie throughout the standard minute" {
    only_when_full
    recorded standard
    exits 0
    holds 'all(.findings.comparisons[]; .verdict | IN("same", "inconclusive"))'
}
