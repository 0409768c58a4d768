#!/usr/bin/env bats
load helpers

setup_file() {
    (cd "$ROOT" && awk -f tests/lab/examples.awk README) | grep -v 'strata build' >"$BATS_FILE_TMPDIR/commands"
    boot_server --file "$BATS_FILE_TMPDIR/commands"
}

@test "strata installs from its package" {
    [ -n "${STRATA_DEB:-}" ] || skip "no package was given: make check-server"
    recorded installed
    says '^/usr/bin/strata'
}

@test "every command of the README works, and finds no fault with a sound server" {
    [ "$(wc -l <"$RECORDS/ran")" -ge 10 ]
    while IFS=$'\t' read -r number command _; do
        echo "$command"
        recorded "$number"
        exits 0
        never_says 'warning \((stall|hung|io-errors|degraded)|has held a request|FAILED'
    done <"$RECORDS/ran"
}

@test "the stack under the database is named as its administrator knows it" {
    recorded stack
    exits 0
    holds '[.targets[0].stack[] | select(.kind == "disk") | .serial] | sort == ["LAB-leg1", "LAB-leg2"]'
    holds '[.targets[0].stack[].names[]?] | contains(["vg/db", "vault", "md/data"])'
    holds '.targets[0].stack[0].name == "xfs"'
}

@test "no level of that stack can be overwritten, and the database works on" {
    local refusals=("$RECORDS"/refused-*.status) name
    [ "${#refusals[@]}" = 5 ]
    for name in "${refusals[@]##*/}"; do
        recorded "${name%.status}"
        fails_with 3 in-use
    done
    recorded database
    exits 0
    [ "$(<"$RECORDS/mirror.out")" = 0 ]
    recorded failed-units
    exits 0
    [ ! -s out ]
}
