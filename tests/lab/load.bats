#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

setup_file() { boot_lab --clock virtual; }

@test "a writer runs beside the reads, and neither is taken for other traffic" {
    recorded writes
    exits 0
    holds '[.findings.points[] | select(.offered_write_bytes_per_s > 0)] | length == 12 and
        all(.write_bytes_per_s > 0)'
    holds '.findings.ceiling_iops <= 200'
    does_not_warn busy
    warns noisy
}

# In M/D/1, p90 is three service times at a load of 0.58.
@test "the rate at a latency target is within 10% of queueing theory, found in under two minutes" {
    recorded curve
    exits 0
    holds '.findings | (1e9 / .ceiling_iops) as $service | (.within_latency_iops / .ceiling_iops) as $load |
        (30e6 / $service - 1) as $wait |
        def share: (1 - .) * ((. * $wait | exp) - . * ($wait - 1) * (. * ($wait - 1) | exp));
        ($load / 1.1 | share) > 0.9 and ($load / 0.9 | share) < 0.9'
    holds '[.measurements[].elapsed_ns] | add < 115e9'
}

@test "a planted 5 ms measures 5 ms, and depth is reached by queue or by threads" {
    recorded five-ms
    holds '[.measurements[].latency_ns | .min >= 5e6 and .p50 < 5.3e6] == [true, true, true]'
    recorded deep
    holds '[.measurements[].achieved_depth | . > 7 and . <= 8] == [true, true, true]'
}
