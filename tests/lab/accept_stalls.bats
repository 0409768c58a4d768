#!/usr/bin/env bats
load accept

setup_file() { only_when_full && boot_lab --clock virtual --file "$BATS_TEST_DIRNAME/accept.library"; }

@test "disks that stall, briefly, for long or again and again, are suspect" {
    decided stalls short_stall 'look at this' '1 stall'
    decided stalls long_stall 'look at this' '1 stall'
    decided stalls periodic_stalls 'look at this' '[23] stalls'
}

@test "a RAID5 that keeps its data and loses its parity is rejected" {
    decided stalls wrong_parity reject 'the parity is wrong'
}
