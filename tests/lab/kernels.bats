#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

setup_file() {
    only_when_full
    only_on_the_usual_machine
    export KEPT=${LAB_KEEP:-$BATS_FILE_TMPDIR}
    for kernel in 6.1 newest; do LAB_KEEP=$KEPT/$kernel boot_lab --clock virtual --kernel $kernel; done
}

@test "runs saved under two kernels differ in those, and in each default that sysfs says has moved" {
    strata compare "$KEPT"/{6.1,newest}/defaults.json --json
    exits 0
    { echo "host: kernel:$(<"$KEPT/6.1/kernel"):$(<"$KEPT/newest/kernel")" &&
        join -t: --nocheck-order "$KEPT"/{6.1,newest}/defaults | awk -F: '$2 != $3 {print "disk: " $0}'; } | sort >moved
    grep -q max_sectors_kb moved
    jq -r '.findings.differences[] | "\(.what):\(.baseline_value):\(.other_value)"' out |
        grep -E '^(host: kernel|disk: (max_sectors_kb|read_ahead_kb|nr_requests)):' | sort | diff moved -
    holds 'none(.findings.differences[]; .baseline_value == null or .other_value == null or .what == "host: memory")'
}
