#!/usr/bin/env bats
# raw needs real disks: tests/lab/raw.bats has those.
load helpers

@test "raw refuses a file, and says what to use" {
    make_file data 1
    cp data original
    strata seq data --backend raw --op write --destroy --json
    fails_with 4 backend
    says '--backend direct'
    cmp data original
}
