#!/usr/bin/env bats
load helpers

setup_file() { only_when_full && boot_lab --clock virtual --file "$BATS_TEST_DIRNAME/accept.library"; }

@test "a sound RAID5 is accepted, and its pulled disk joins the verdict" {
    recorded array
    exits 0
    holds '[.checks[] | select(.outcome == "pass").name] | contains(["parity", "raid/member-reads", "raid/member-writes"])'
    strata report "$RECORDS"/{array,pulled}.json
    says 'INCONCLUSIVE: do not yet accept /dev/md0 .pulled-disk/rebuild not checked'
    strata report "$RECORDS"/{rebuilt,array,pulled}.json
    says 'pulled-disk +pass .*pulled-disk/rebuild +pass .* PASS: accept /dev/md0'
}
