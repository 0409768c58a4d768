#!/usr/bin/env bats
# What release 0.1.0 did, as recorded from its binary, and every later one must do too.
# The one exception is verify's data, which is now the stamp of version 2; exercise.bats checks version 1.
load helpers

FIXTURES=$ROOT/tests/fixtures

# digest ARGUMENT...: of the requests that a run on a file of zeros makes, and of what it leaves.
digest() {
    head -c 3000320 /dev/zero >disk
    "$STRATA" "$1" disk "${@:2}" --destroy --force --log log.csv >/dev/null
    [ "$(wc -l <log.csv)" -gt 1 ]
    # One request at a time has an order; at depth, completions come in any.
    local order=(cat)
    [[ $* != *--depth* && $* != *--threads* ]] || order=(sort)
    echo "$(cut -d, -f3-5 log.csv | LC_ALL=C "${order[@]}" | cksum) $(cksum <disk)"
}

@test "a seed gives the released offsets and data" {
    while IFS=$'\t' read -r arguments expected; do
        # shellcheck disable=SC2086 # a list of words
        [ "$(digest $arguments)" = "$expected" ] || { echo "differs: $arguments"; false; }
    done <"$FIXTURES/released-requests.tsv"
}

@test "the data is the same without --log, which takes a shorter way through the loop" {
    while IFS=$'\t' read -r arguments expected; do
        head -c 3000320 /dev/zero >disk
        # shellcheck disable=SC2086 # a list of words
        strata ${arguments%% *} disk ${arguments#* } --destroy --force
        [ "$(cksum <disk)" = "${expected#* * }" ] || { echo "differs: $arguments"; false; }
    done <"$FIXTURES/released-requests.tsv"
}

@test "every released command has its released options" {
    while IFS=$'\t' read -r command options; do
        # shellcheck disable=SC2086 # "fs bonnie" is two words
        strata $command --help
        for option in $options; do
            grep -qE -- "^ +(-., )?$option( |$)" out || { echo "$command lacks $option"; false; }
        done
    done <"$FIXTURES/released-options.tsv"
}

@test "results have their released keys" {
    make_file disk 8
    make_file other 8
    mkdir directory
    while IFS=$'\t' read -r arguments keys; do
        # shellcheck disable=SC2086 # a list of words
        strata $arguments --json
        # shellcheck disable=SC2016 # jq's variables
        holds '($keys | split(" ")) - [paths | map(strings) | join(".")]
            | if . == [] then true else debug | false end' --arg keys "$keys"
    done <"$FIXTURES/released-keys.tsv"
}
