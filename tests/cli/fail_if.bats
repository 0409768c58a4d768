#!/usr/bin/env bats
# --fail-if. Bounds lie far from anything that a file could give.
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

seek() { strata seek data --backend readwrite --count 200 "$@"; }

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    make_file data 8
}

@test "a true condition fails the run, and a false one passes it, each with its figure" {
    seek --fail-if 'iops<5' --fail-if 'p99>1h' --fail-if 'rate < 1 KiB/s'
    exits 0
    says "Passed --fail-if 'iops<5': iops is [0-9]"
    fits_80_columns
    seek --depth 1,2 --fail-if 'iops<5' --fail-if 'MAX>=1ns' --json
    fails_with 1 condition
    holds '.status == "failed" and [.conditions[].met] == [false, true] and (.errors | length) == 1'
    holds '.conditions[0].value == ([.measurements[].iops] | min)'
    holds '.conditions[1].value == ([.measurements[].latency_ns.max] | max)'
}

@test "each figure reads its own key" {
    local figures=(mean p50 p90 p99 p999 max read.p50 response.p99) options=() figure
    for figure in "${figures[@]}"; do options+=(--fail-if "$figure>1h"); done
    seek --rate 2000 "${options[@]}" --fail-if 'rate>1T' --fail-if 'read.iops>1.5M' --json
    exits 0
    holds '[.conditions[].value] == (.measurements[0] | [(.latency_ns | .mean, .p50, .p90, .p99,
           .p999, .max, .p50), .response_ns.p99, .bytes_per_s, .iops])'
}

@test "a figure that was not measured does not pass" {
    seek --fail-if 'write.p99>1h' --fail-if 'findings.nothing>1' --json
    fails_with 1 condition
    holds '[.conditions[].met] == [null, null]'
    says 'did not measure write.p99'
}

@test "findings go by their keys, through lists too" {
    strata zones data --time 5ms --json --fail-if 'outer_bytes_per_s<1' \
        --fail-if 'findings.zones.offset>1M'
    fails_with 1 condition
    holds '[.conditions[].met] == [false, true] and .conditions[1].value == .findings.zones[-1].offset'
}

@test "warning is true of any warning" {
    truncate -s 16M data
    seek --fail-if warning --json
    fails_with 1 condition
    says 'warned of.* sparse'
}

@test "a slip is refused before anything is written" {
    local before condition
    before=$(cksum <data)
    for condition in '' iops 'iosp<5' 'iops<' 'iops<<5' 'iops=>5' 'iops<5ms' 'iops<nan' 'p99>10' 'p99>' \
        'p99>10M/s' 'rate<fast' 'reed.p99>1s' 'response.iops<1' 'findings.<1' 'warning>0' 'rpm<1' '<5'; do
        seek --op write --destroy --fail-if "$condition" --json
        fails_with 2 usage
    done
    [ "$(cksum <data)" = "$before" ]
    seek --fail-if 'iops>0' --dry-run
    exits 0
}

@test "the manual's check for etcd judges the flushes, one for each write" {
    local line
    line=$(grep -E '^ +strata seq /var/lib/etcd' "$ROOT/docs/measuring.md")
    line=${line//22M/100K}
    eval "${line/\/var\/lib\/etcd/.} --json"
    holds '.measurements[0].by_op as $op | $op.sync.ios >= $op.write.ios and $op.write.ios > 40
           and .conditions[0].value == $op.sync.latency_ns.p99
           and (.status == "failed") == ($op.sync.latency_ns.p99 > 1e7)'
}

@test "any percentile is taken, as --latency spells it, and read from the requests' own times" {
    seek --log log.csv --fail-if 'p75>1h' --fail-if 'read.p99.5>1h' --fail-if 'p99.9>1h' \
        --fail-if 'median>1h' --json
    exits 0
    holds '[.conditions[2:][].value] == (.measurements[0].latency_ns | [.p999, .p50])'
    holds '[.conditions[0].value / $ns[149], .conditions[1].value / $ns[198]] | all(. - 1 | fabs < 0.01)' \
        --slurpfile ns <(tail -n +2 log.csv | cut -d, -f6 | sort -n)
    for figure in p0 p101 p99.9.9 p; do
        seek --fail-if "$figure>1h" --json
        fails_with 2 usage
    done
}

@test "a finding is judged in every run" {
    strata fs postmark . --number 50 --transactions 20 --classic --runs 3 --json \
        --fail-if 'findings.transactions_per_s>0' --fail-if 'findings.transactions_per_s<0'
    fails_with 1 condition
    holds '[.conditions[].value] == ([.runs[].findings.transactions_per_s] | [max, min])'
    says 'in run [123], the worst of 3 that fail'
}

@test "the last sentence tells of a failure, whatever passed after it; and of the mean of --runs" {
    seek --fail-if 'p99>1ns' --fail-if 'iops<5' --json
    exits 1
    holds '.summary[-1] | test("^Failed --fail-if .p99>1ns.[.]$")'
    seek --runs 3 --json
    holds '.summary[-1] | test("3 runs, whose mean is [0-9.]+[kM]? a second")'
    seek --runs 2 --record 4K,8K --json
    holds '.summary[-1] | test("has the means")'
}
