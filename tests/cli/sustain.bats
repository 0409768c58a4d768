#!/usr/bin/env bats
# `sustain` and `load`. Their inference is tested on simulations; here, the commands around it.
load helpers

spans_100_ms() { awk -F, 'NR == 2 {first = $1} NR > 2 && $1 - first > 1e8 {found = 1} END {exit !found}' "$1"; }

@test "sustain takes its times, and gives its keys and a chart" {
    make_file disk 1
    strata sustain disk --min-time 7 --round 300ms --dry-run
    says 'five rounds of 300 ms are steady, but not before 7 s'
    launch sustain disk --backend null --rate 50000 --min-time 1h --round 10ms --json --log log --html page.html
    await has_lines log 2
    await spans_100_ms log
    reap TERM
    exits 143
    holds '.findings | .steady == false and .round_ns == 1e7 and .first.bytes_per_s > 0 and
        (.sustained | has("iops", "p99_ns")) and has("fell_after_ns", "fell_after_bytes", "held_ns")'
    holds '[.measurements[].name] == ["sustain", "sustained"]'
    grep -q 'Random read of 4 KiB' page.html
}

@test "a run that ends too soon is not steady, which fails only on request" {
    make_file disk 1
    strata sustain disk --count 50
    exits 0
    says "Not shown to be steady"
    fits_80_columns
    strata sustain disk --count 50 --fail-if steady=false --json
    fails_with 1 condition
}

@test "preconditioning writes all of the range and no more" {
    truncate -s 3M disk
    strata sustain disk --op write --pattern seq --precondition --offset 1M --length 1M --record 4K \
        --count 1 --destroy --json
    exits 0
    holds '.findings.precondition.written_bytes == 2097152'
    cmp -n 1048576 disk /dev/zero
    cmp -i 2097152:0 -n 1048576 disk /dev/zero
    [ "$(gzip <disk | wc -c)" -gt 1048576 ]
}

@test "load gives the curve, the target and the matrix" {
    strata load . --size 4M --time 20ms --latency ' P99.9 <= 10 s' --writes -o saved --html page.html
    exits 0
    says "p99 of reads beside a sequential writer"
    fits_80_columns
    cp saved out
    holds '.findings | .ceiling_iops > 0 and has("knee_iops") and has("within_latency_iops") and
        (.points | length >= 22 and all(has("offered_iops", "iops", "write_bytes_per_s", "p50_ns", "p99_ns")))'
    grep -q 'Latency against load' page.html
}

@test "a dry run gives the time and the bytes, and load stays under two minutes" {
    make_file disk 1
    cp disk before
    strata sustain disk --op write --bandwidth 1M --time 100 --precondition --destroy --dry-run
    says "write it twice over: 2 MiB.*at most 100 MiB.*about 100 s"
    for options in "" "--latency p99<1ms" "--writes" "--writes --latency 1ms"; do
        # shellcheck disable=SC2086 # several words
        strata load disk $options --destroy --dry-run --json
        holds '.findings.plan.duration_ns | . > 6e10 and . < 11e10'
    done
    says "It would write up to"
    cmp disk before
}

@test "bad input is refused before any I/O" {
    make_file disk 1
    refused() { strata "${@:3}" --json && fails_with "$1" "$2"; }
    refused 3 consent sustain disk --op write
    refused 3 consent load disk --writes
    refused 2 usage sustain disk --precondition --destroy
    refused 2 usage sustain disk --min-time 1h --time 1m
    refused 2 usage sustain disk --round 1m --time 2m
    refused 2 usage sustain disk --depth 1,2
    refused 2 usage load disk --rate 100
    refused 2 usage load disk --writes --op write --destroy
    for goal in 'p99<2' 'p99>2ms' 'p0<1ms' 'p101<1ms' 'iops<1ms' 'p99<' '' 'p99<0ms'; do
        refused 2 usage load disk --latency "$goal"
    done
}
