#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

setup_file() { boot_lab --clock virtual; }

NEAR='def near($expected; $share): (. / $expected - 1 | fabs) < $share;'

@test "replay says 'kept up' of a disk that did" {
    recorded replay-sound
    exits 0
    holds '.findings.kept_up and (.summary[-1] | test("kept up"))'
}

@test "and not after a backlog, a stall or a hang" {
    for name in slow stall hang; do
        recorded replay-$name
        holds '.findings.kept_up == false'
        never_says 'kept up'
    done
    recorded replay-slow
    says 'piled up'
}

@test "replay leaves out the discards that a disk does not take" {
    recorded replay-trims
    exits 0
    holds '.findings.left_out == 1 and .measurements[0].ios == 3'
}

@test "sustain counts the time in which the disk was dead" {
    recorded sustain-sound
    holds "$NEAR"'.findings | .steady and (.sustained.iops | near(198; 0.03))'
    recorded sustain-stalls
    holds '.findings | .steady == false and .sustained.iops < 145 and .sustained.max_ns > 3.9e9'
    never_says 'It sustains'
}

# In M/D/1 the median is two service times at a load of about 0.75.
@test "one stall spoils neither load's ceiling nor its knee, and is told" {
    for name in sound stall; do
        recorded load-$name
        holds "$NEAR"'.findings | (.ceiling_iops | near(198; 0.03)) and (.knee_iops | near(150; 0.25))'
    done
    says 'stalled in 1 step'
    recorded load-sound
    never_says stall
}

@test "stalls that keep coming leave load without a ceiling" {
    recorded load-stalls
    holds '.findings | .ceiling_iops == null and .knee_iops == null'
    never_says 'The ceiling is'
}
