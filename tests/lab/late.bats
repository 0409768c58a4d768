#!/usr/bin/env bats
load helpers

setup_file() {
    only_when_full
    STRATA=$(dirname "$STRATA")/asan/strata
    [ -x "$STRATA" ] || skip_file "it needs the build with ASan: make asan-programs"
    boot_lab
}

@test "a hung request that completes late touches no freed memory, in any command" {
    [ -s "$RECORDS/names" ]
    while read -r name; do
        echo "$name"
        recorded "$name"
        never_says 'Sanitizer|runtime error'
        exits 1
        holds 'any(.errors[]; .code == "hang") and all(.errors[]; .code != "died")'
    done <"$RECORDS/names"
}
