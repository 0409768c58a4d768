#!/usr/bin/env bats
load accept

setup_file() { only_when_full && boot_lab --clock virtual --file "$BATS_TEST_DIRNAME/accept.library"; }

@test "each faulty array of a shelf gets its own decision" {
    decided arrays member_slow_at_reads 'look at this' 'under-r2'
    decided arrays member_slow_at_writes 'look at this' 'under-w2'
    decided arrays lost_member reject 'lost a member'
    decided arrays missing_member reject 'DEGRADED.*slot 2 is empty'
    decided arrays unread_half reject 'the copies differ'
}
