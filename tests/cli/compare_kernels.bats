#!/usr/bin/env bats
# What compare says of a loss between two saved results of one target.
# shellcheck disable=SC2016 # jq expands its own variables
# shellcheck source=compare.bash
source "$BATS_TEST_DIRNAME/compare.bash"

# on_kernel RELEASE DISK_SETTINGS KERNEL_SETTINGS: an edit for `saved`.
on_kernel() {
    echo ".host += {kernel: \"$1\", settings: $3} | (.targets[0].stack[] | select(.kind == \"disk\")).settings = $2"
}

@test "saved: a loss under another kernel is told with the settings that moved, and no others" {
    saved old.json 1 0.01 "$(on_kernel 6.1 '{nomerges: "0", gone: "1"}' '{clocksource: "tsc"}')"
    saved new.json 0.5 0.01 "$(on_kernel 7.3 '{nomerges: "2", come: "1"}' '{clocksource: "tsc", iommu: "pt"}') |
                             .host.memory_bytes *= 0.995"
    strata compare old.json new.json --json
    holds '[.findings.differences[].what] == ["disk: nomerges", "host: kernel", "kernel: iommu"]'
    holds '.summary[-1] | endswith("The kernel differs (6.1 against 7.3), and so do nomerges (0 against 2), " +
           "iommu (not set against pt): set them back to see whether one is the cause. " +
           "To rule out that the disk itself has slowed, measure again under 6.1 and compare all three.")'

    saved bare.json 0.5 0.01 '.host.kernel = "5.10"' # as 0.1.0 saved it
    strata compare old.json bare.json --json
    holds '[.findings.differences[].what] == ["host: kernel"]'
    holds '.summary[-1] | contains("The kernel differs (6.1 against 5.10). strata layers would find a slow member")'

    strata compare new.json old.json
    says "is faster"
    never_says "set them back"
    saved same.json 0.5 0.01 "$(on_kernel 6.1 '{nomerges: "2"}' '{clocksource: "tsc"}')"
    strata compare old.json same.json --json
    holds '.summary[-1] | endswith("). They differ in nomerges (0 against 2): set it back to see whether it is the cause.")'
}

@test "saved: the advice leaves out what cannot be set back, or cannot touch the workload" {
    load() { echo ".measurements[].workload = {backend: \"$1\", pattern: \"random\", record_bytes: $2, depth: 1, threads: 1}"; }
    advice() { # BACKEND RECORD
        saved old.json 1 0.01 "$(on_kernel 6.1 '{io_poll_delay: "0", read_ahead_kb: "128", max_sectors_kb: "512"}' {}) | $(load "$@")"
        saved new.json 0.5 0.01 "$(on_kernel 7.3 '{io_poll_delay: "-1", read_ahead_kb: "8", max_sectors_kb: "64"}' {}) | $(load "$@")"
        strata compare old.json new.json --json
    }
    advice direct 4096
    holds '.summary[-1] | contains("(6.1 against 7.3). strata layers would")'
    advice direct 1048576
    holds '.summary[-1] | contains("and so does max_sectors_kb (512 against 64): set it back")'
    advice readwrite 4096
    holds '.summary[-1] | contains("and so do max_sectors_kb (512 against 64), read_ahead_kb (128 against 8): set")'
}

@test "saved: a setting that moved on one member is told with its name" {
    members() { # NAME=NOMERGES...
        echo "\"$*\" as \$all | .targets[0].stack = [{depth: 0, kind: \"md\", name: \"md0\"}] +
              [\$all | splits(\" \") / \"=\" | {depth: 1, kind: \"disk\", name: .[0], settings: {nomerges: .[1]}}]"
    }
    saved old.json 1 0.01 "$(members sda=0 sdb=0 sdc=0)"
    saved new.json 0.5 0.01 "$(members sda=0 sdb=2 sdc=0)"
    strata compare old.json new.json --json
    holds '[.findings.differences[] | [.baseline_value, .other_value]] == [["0", "0, 2 on sdb"]]'
    says 'differ in nomerges .0 against 0, 2 on sdb.: set it back'
    saved renamed.json 0.25 0.01 "$(members sda=2 sdb=0 sdc=0)"
    strata compare new.json renamed.json --json
    holds '.findings.differences == []'
}

@test "saved: a degraded array, or another disk, is not laid at the kernel's door" {
    saved old.json 1 0.01 "$(on_kernel 6.1 '{nomerges: "0"}' {}) | .targets[0].serial = \"ONE\""
    for speed in 0.5 1; do
        saved new.json $speed 0.01 "$(on_kernel 7.3 '{nomerges: "2"}' {}) | .targets[0].serial = \"ONE\" |
            .targets[0].stack += [{depth: 0, kind: \"md\", name: \"md0\", degraded: 1, sync_action: \"idle\"}]"
        strata compare old.json new.json --json
        holds '.summary[-1] == "In new.json the array md0 was degraded: mend that first, and measure again."'
        never_says "set it back"
    done
    for state in '1 recover degraded and rebuilding' '0 reshape reshaping' '0 resync resynchronising'; do
        read -r missing action words <<<"$state"
        jq ".targets[0].stack[-1] += {degraded: $missing, sync_action: \"$action\"}" new.json >busy.json
        strata compare old.json busy.json --json
        holds ".summary[-1] == \"In busy.json the array md0 was $words: let that end, and measure again.\""
    done
    saved new.json 0.5 0.01 "$(on_kernel 7.3 '{nomerges: "2"}' {}) | .targets[0].serial = \"TWO\""
    strata compare old.json new.json --json
    holds '.summary[-1] | endswith("(6.1 against 7.3), but so do the disks, by their serial numbers.")'
    saved third.json 0.5
    strata compare --before old.json new.json --after third.json --json
    warns kernels
}

@test "saved: settings that cannot explain the loss are left out, and another stack is told instead" {
    reads='.measurements[].workload = {backend: "direct", op: "read", pattern: "random", record_bytes: 4096}'
    saved old.json 1 0.01 "$(on_kernel 6.1 '{iostats: "0", discard_max_bytes: "0", wbt_lat_usec: "0"}' {}) | $reads"
    saved new.json 0.5 0.01 "$(on_kernel 7.3 '{iostats: "1", discard_max_bytes: "9", wbt_lat_usec: "9"}' {}) | $reads"
    strata compare old.json new.json --json
    holds '.summary[-1] | contains("(6.1 against 7.3). strata layers")'
    for side in old new; do jq '.measurements[].workload.op = "write"' $side.json >$side-writes.json; done
    strata compare old-writes.json new-writes.json --json
    holds '.summary[-1] | contains("and so does wbt_lat_usec (0 against 9): set")'

    jq '.targets[0].stack += [{depth: 0, kind: "dm", name: "dm-0", type: "linear"}]' old.json >plain.json
    jq '.targets[0].stack += [{depth: 0, kind: "dm", name: "dm-0", type: "crypt"}]' new.json >crypt.json
    strata compare plain.json crypt.json --json
    holds '.summary[-1] | endswith("but so does the stack itself, in dm: type (linear against crypt).")'
}

@test "saved: a third result, under the old kernel again, tells whether going back is a cure" {
    third() { # SPEED DAY
        saved again.json "$1" 0.01 "$(on_kernel 6.1 '{nomerges: "0"}' {}) | .started = \"2026-01-0$2T00:00:00Z\""
        strata compare old.json new.json again.json --json
    }
    saved old.json 1 0.01 "$(on_kernel 6.1 '{nomerges: "0"}' {}) | .started = \"2026-01-02T00:00:00Z\""
    saved new.json 0.1 0.01 "$(on_kernel 7.3 '{nomerges: "2"}' {}) | .started = \"2026-01-04T00:00:00Z\""
    third 1 5
    holds '.summary[-1] | test("^Under 6.1 again .again.json.* so the loss comes with 7.3")'
    says "set it back"
    never_says "measure again"
    third 0.1 5
    holds '.summary[-1] | test("^Under 6.1 it has slowed too .again.json.*, at 0.10x.* is no cure")'
    never_says "set it back"
    third 0.33 5
    holds '.summary[-1] | contains("is only part of a cure")'
    # From before the update it cannot clear the disk, nor accuse it from before the first.
    for earlier in "1 3" "0.1 1"; do
        # shellcheck disable=SC2086 # two words
        third $earlier
        says "measure again under 6.1"
        never_says "Under 6.1"
    done
}
