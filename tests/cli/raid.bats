#!/usr/bin/env bats
# strata raid on files. What it finds on arrays is tested on simulations and in the lab.
load helpers

setup() {
    begin_test
    needs_direct_io
}

@test "without --destroy a file is only read, and the result has its shape" {
    make_file data 8
    before=$(cksum <data)
    strata raid data --time 300ms --json
    exits 0
    holds '.findings | all(.measured, .declared; has("chunk_bytes") and has("members"))'
    holds '.findings | .measured.level == null and .cache == null and .penalty == null'
    holds '.findings | .measured.chunk_bytes != null or (.inconclusive | length > 0)'
    holds '.measurements | length > 0 and all(.name == "random-read" and .op == "read")'
    holds '.verdict != "pass" and .findings.verdict != "healthy"'
    [ "$(cksum <data)" = "$before" ]
}

@test "--destroy writes within the range alone" {
    make_file data 10
    cp data before
    strata raid data --destroy --offset 1M --length 8M --time 1
    exits 0
    fits_80_columns
    says 'Geometry.*Random reads by depth'
    cmp -n 1048576 data before
    cmp -i 9437184 data before
    run ! cmp -s data before
}

@test "a dry run says what would be overwritten, and leaves it" {
    make_file data 8
    before=$(cksum <data)
    strata raid data --destroy --dry-run
    exits 0
    says 'OVERWRITE data'
    [ "$(cksum <data)" = "$before" ]
}

@test "a backend that misses the members, a short range and two targets are refused" {
    make_file data 8
    for backend in readwrite null; do
        strata raid data --backend $backend --json
        fails_with 2 backend
    done
    strata raid data data --json
    exits 2
    strata raid data --length 1M
    exits 2
    says 'at least 8 MiB'
}
