#!/usr/bin/env bats
load accept

setup_file() { boot_kills; }

@test "25 kills, with the names shuffled, change no verdict" { each_ends_as_the_unbroken_run 25; }
@test "they cost under a minute each" { kills_cost_under_a_minute_each; }
