#!/usr/bin/env bats
load helpers

setup_file() {
    only_when_full
    STRATA=$(dirname "$STRATA")/asan/strata
    sanitized || skip_file "it needs the build with ASan: make asan-programs"
    boot_lab
}

@test "a hung request that completes late touches no freed memory, in any command" {
    [ -s "$RECORDS/names" ]
    while read -r name; do
        echo "$name"
        recorded "$name"
        exits 1
        holds 'any(.errors[]; .code == "hang") and none(.errors[]; .code == "died")'
    done <"$RECORDS/names"
}
