#!/usr/bin/env bats
# The tests' own tools must be able to fail: the lint, the helpers and the runner.
# shellcheck disable=SC2016 # shell code as text
load helpers

# plant LINE...: a file with one test. No line here may open with the word, or bats would take it.
plant() { printf '%s\n' '@test "planted" {' "$@" '}' >planted.bats; }

# suite LINE...: runs tests/run on that test alone.
suite() {
    mkdir -p tests/cli build
    cp "$ROOT/tests/run" tests
    plant "$@"
    mv planted.bats tests/cli
    ONLY='' BUILD=build tests/run cli
}

# unit SCRIPT: runs tests/run on a unit test that does this.
unit() {
    mkdir -p tests/unit build/tests/unit
    cp "$ROOT/tests/run" tests
    touch tests/unit/planted_test.c
    install <(printf '#!/bin/sh\n%s\n' "$1") build/tests/unit/planted_test
    ONLY='' BUILD=build tests/run unit
}

@test "the lint finds what bats would ignore, and a skip that strata decides" {
    command -v shfmt >/dev/null || skip "shfmt is not installed"
    local line
    for line in 'cmp a b && cmp c d' '! grep x y' '{ a; b && c; }' 'for i in 1; do a && b; done' \
        'if a; then b; else ! c; fi' 'a || { b && c; }' 'f() { ! a; b; }' 'case a in a) b && c ;; esac' \
        '[ "$status" != 4 ] || skip why' '"$STRATA" --version | grep x || skip why' 'jq -e .ok file'; do
        plant true "$line" true
        run -1 "$ROOT/tests/check-assertions" planted.bats
        [[ $output == planted.bats:3:* ]]
    done
    plant 'a && b || c' '! a || b' 'run ! a' '(a && b)' 'if a && ! b; then c; fi' 'a && return' \
        'f() { a && b; }' '[[ a && b ]]' 'echo "a && b"' 'type fio || skip why' 'a && b'
    "$ROOT/tests/check-assertions" planted.bats
}

@test "no assertion holds of nothing, nor by its last answer alone" {
    touch out err
    run -1 holds true
    run -1 never_says anything
    run -1 fits_80_columns
    echo '{"none": [], "some": [1, 2]}' >out
    holds 'all(.some[]; . > 0) and none(.none[]; true), (.some | all(. > 0))'
    local claim
    for claim in 'all(.none[]; true)' '.none | all(true)' '.none[] | true' '.some[] == 2' '.missing' 'syntax('; do
        run -1 holds "$claim"
    done
}

@test "a crash fails its test, whatever the test goes on to ask" {
    printf '#!/bin/sh\nexit 139\n' >crashes
    printf '#!/bin/sh\necho "ERROR: LeakSanitizer" >&2\n' >leaks
    chmod +x crashes leaks
    STRATA=./crashes run -1 strata
    STRATA=./leaks run -1 strata
}

@test "a kernel that cannot be had is a reason to skip, and an unknown one is an error" {
    mkdir bin
    install <(echo '#!/bin/sh') bin/apt-get # it knows no mirror
    PATH=$PWD/bin:$PATH run -77 "$ROOT/tests/lab/kernel" 6.12 amd64 "$PWD/kernel" loop
    [[ $output == *"Linux 6.12 "*"cannot be had"* ]]
    PATH=$PWD/bin:$PATH run -125 "$ROOT/tests/lab/kernel" 4.4 amd64 "$PWD/kernel" loop
    [ ! -e kernel ]
}

@test "the runner fails on a failure, on skips alone, and on a program that stops early" {
    run -0 suite true
    run -1 suite false
    run -1 suite 'skip why'
    [[ $output == *"0 passed, 0 failed, 1 skipped"* ]]
    run -0 unit 'printf "1..2\nok 1 - a\nnot ok 2 # SKIP b\n"'
    run -1 unit 'printf "1..2\nok 1 - a\nnot ok 2 # SKIP b\n"; exit 1'
    run -1 unit 'printf "1..2\nok 1 - a\n"'
}

@test "with KEEP a file that passed is counted and not run again, and one that failed is run again" {
    local counted="echo >>'$PWD/runs'"
    KEEP=$PWD/kept run -1 suite "$counted" false
    KEEP=$PWD/kept run -0 suite "$counted"
    KEEP=$PWD/kept run -0 suite "$counted"
    [[ $output == *"passed before"*"1 passed, 0 failed" ]]
    [ "$(wc -l <runs)" = 2 ]
}
