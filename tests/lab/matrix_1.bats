#!/usr/bin/env bats
load matrix

setup_file() { boot_matrix; }

@test "no fault ends in an all-clear that covers it" { no_false_all_clear; }
