#!/usr/bin/env bats
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# Under the virtual clock, QEMU before 8.1 never lets a second processor run beside so many timers.
setup_file() { boot_lab --clock virtual --cpus 1 ${FULL:+--with perf}; }

# shellcheck disable=SC2016 # jq's own
PART='def part($name): [.processor[] | select(.name == $name)] | first;'

@test "encryption's cost is the machine's, its thread is named, and the difference is the driver's" {
    recorded matrix
    exits 0
    fits_80_columns
    says "random, depth 32 +\*[0-9.]+k/s"
    says "volume +dm_crypt +- +[0-9.]+ [um]s +-"
    says "kernel thread(s, of which the busiest was)? [^ ]*kcryptd"
    cp "$RECORDS/matrix.json" out
    holds '.findings.matrix[] | select(.metric == "cpu_ns_per_io" and (.workload | startswith("cached")))
           | .values[1] > 15 * .values[0] and (.best | index(1) | not)'
    holds '[.findings.causes[] | [.input, .lies_in]] | sort == [[1, "driver"], [2, "device"]]'
    holds '.summary[-1] | test("dm-0 trails /dev/plain.*lies in the driver")'
    grep -q '<b>best</b>' "$RECORDS/matrix.html"
}

@test "where the processor sets the pace, layers names the scheduler, and none where there is none" {
    recorded bfq
    holds "$PART"'.findings.workloads[0] | .verdict == "block" and .processor_bound
           and (part("bfq") | .layer == "block" and .share > 0.12) and part("scsi_debug").layer == "driver"
           and ((.processor | map(.ns_per_io) | add) * .levels[0].iops / 1e9 | . > 0.9 and . < 1.1)'
    holds '.summary[-1] | test("processor sets the pace.*bfq (takes )?[0-9.]+ us")'
    recorded none
    holds "$PART"'.findings.workloads[0] | .processor != [] and part("bfq") == null'
    strata compare "$RECORDS"/{none,bfq}.out --json
    holds '[.findings.dearer[] | .input, .module] == [1, "bfq"]'
}

@test "without permission it gives the totals, and says so" {
    recorded hidden
    exits 0
    holds '.findings.workloads[0] | .processor == [] and .processor_ns > 0 and .verdict == "inconclusive"'
    holds 'any(.findings.untested[]; test("^Processor time by layer.*root"))'
}

@test "seek saves the split, for a comparison of before and after" {
    only_when_full
    strata compare "$RECORDS"/seek-{none,bfq}.out
    says "Dearer above all is bfq"
}

# beside_perf NAME
beside_perf() {
    recorded "$1-perf"
    perf script -f -i "$RECORDS/$1.data" --kallsyms "$RECORDS/$1.symbols" -F comm,time,ip,sym |
        awk -f "$BATS_TEST_DIRNAME/stacks.awk" "$RECORDS/$1.symbols" - >perf.json
    jq -s '{perf: .[0], split: .[1].findings.workloads[0], seek: .[2].measurements[0]}' perf.json \
        "$RECORDS/$1"-{split,perf}.out >out
}
# shellcheck disable=SC2016
shares_agree() {
    holds "$PART"'.split as $split | .perf.shares | length > 2 and
           all(to_entries[]; .key as $name | (($split | part($name).share // 0) - .value | fabs) < 0.05)'
}

@test "on a busy processor, shares are within 5 points of perf's, and totals within 10%" {
    only_when_full
    for name in bfq ext4; do
        beside_perf $name
        shares_agree
        holds '.perf.busy * 1e9 / .seek.iops / .seek.cpu.machine_per_request_ns | . > 0.9 and . < 1.1'
    done
}

# There perf's samples fall into step with the requests, and its totals stray by a quarter either way.
@test "on one that idles, the total is the time that the disk does not take" {
    only_when_full
    beside_perf crypt
    holds '.seek | .cpu.machine_per_request_ns / (1e9 / .iops - 200000) | . > 0.9 and . < 1.1'
    on_kernel newest || shares_agree
    beside_perf idling
    # Going to sleep overlaps the disk's 100 us.
    holds '.seek | .cpu.machine_per_request_ns - (1e9 / .iops - 100000) | . > 0 and . < 40000'
    on_kernel newest || shares_agree
}
