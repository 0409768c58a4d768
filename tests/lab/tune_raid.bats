#!/usr/bin/env bats
load tune

setup_file() { boot_tune --clock virtual; }

@test "bad values on RAID5 and on one member are undone, singly and in a pair" { regained raid5-{cache,member}; }
