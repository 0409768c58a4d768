#!/usr/bin/env bats
load matrix

setup_file() { boot_matrix; }

@test "no fault ends in an all-clear that covers it" { no_false_all_clear; }

@test "of healthy runs, also starved or stopped, at most 1 in 100 is suspect" {
    cells_hold 'map(select(.harm == "none")) | all(.outcome | IN("calm", "wolf")) and
        (map(select(.outcome == "wolf")) | length) <= length / 100'
    [ -z "${FULL:-}" ] || cells_hold 'map(select(.harm == "none")) | length >= 100'
}
