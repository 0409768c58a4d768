#!/usr/bin/env bats
# stress on drivers with planted bugs, its evidence, and its resets with their guard.
load helpers

setup_file() {
    cc -O2 -o "$BATS_FILE_TMPDIR/buggy_nbd" "$BATS_TEST_DIRNAME/buggy_nbd.c"
    boot_lab --clock virtual --with chrt --with "$BATS_FILE_TMPDIR/buggy_nbd"
}

# Every seed finds it, and 95% shrink it to five requests or fewer, and say what it takes.
shrinks_to() { # BUG CAUSE
    local seeds seed small=0
    seeds=$(repeats 1 5 100)
    for seed in $(seq "$seeds"); do
        recorded "$1-$seed"
        exits 1
        file_holds "$RECORDS/$1-$seed.json" '.findings.failures[0] | .kind == "damage" and .at_ns < 60e9'
        small=$((small + $(jq --arg cause "$2" '[.findings.shrink |
            select(.requests > 0 and .requests <= 5 and .repeats == 5 and .cause == $cause)] | length' "$RECORDS/$1-$seed.json")))
    done
    [ -z "${FULL:-}" ] || echo "# $1: $small of $seeds shrunk" >&3
    ((small * 100 >= seeds * 95))
    recorded "$1-1"
    says "It takes $2\\."
    recorded "$1-replay"
    fails_with 1 damage
    recorded "$1-sound"
    exits 0
}

@test "a sound driver passes with all that it advertises" {
    recorded sound
    exits 0
    holds '.findings | .fua_writes > 0 and .discards > 0 and .scattered > 0'
}

@test "discards that find the queue full do not fail a sound disk" {
    only_when_full
    for seed in 1 3; do
        recorded crowded-$seed
        exits 0
        holds '.findings.discards > 0'
    done
}

@test "a bug of length behind nbd is shrunk, and replay fails there alone" {
    shrinks_to length 'any write of over 64 KiB'
}

@test "so is a bug at 4 GiB" { shrinks_to wrap 'any write at or past 4 GiB'; }

@test "through raw, every failure has its command and its sense data, in the text too" {
    local json=$RECORDS/sense-raw.json
    recorded sense-raw
    exits 1
    file_holds "$json" '.findings.failures | length >= 2 and
        all(.command | test("^(28|88) ")) and all(.sense | test("^[f7]0 .. 03"))'
    jq -r '.findings.failures[] | "Command:    \(.command)", "Sense:      \(.sense)"' "$json" >wanted
    grep -E '^(Command|Sense):' out | diff wanted -
    jq -r .findings.bug_report "$json" | grep -E '^(Command|Sense):' | diff wanted -
}

@test "so have wrong data and a hang: the very bytes that the driver got" {
    local kind command
    for kind in hang damage; do
        recorded $kind-raw
        fails_with 1 $kind
        holds ".findings | .failures[0] as \$first | \$first.kind == \"$kind\" and
            (.bug_report | contains(\"Command:    \" + \$first.command)) and all(.failures[]; .command | length >= 29)"
        while read -r command; do
            grep -q " cmd $command *\$" "$RECORDS/commands.kernel"
        done < <(jq -r '.findings.failures[].command' out)
    done
    # shellcheck disable=SC2016 # jq's
    holds '.findings | (.failures | length - 10) as $more | .bug_report | test("Failures: +\($more) more")'
}

@test "sectors are the kernel's, and the block for a bug report names neither host nor disk" {
    recorded sense-auto
    exits 1
    cp "$RECORDS/sense-auto.json" out
    holds 'all(.findings.failures[]; .sector == 2048 + .offset / 512 and .sector <= 2100)'
    grep -q "sector $(jq '.findings.failures[0].sector' out) \|sector 2100 " "$RECORDS/sense.kernel"
    holds '.findings.bug_report | test("Driver: +scsi_debug") and test(" opts=2") and test("Medium Error")'
    # shellcheck disable=SC2016 # jq's
    holds 'first(.targets[0].stack[].serial | strings) as $serial | .host.name == "private-host" and
        (.findings.bug_report | test("private-host|\\b\($serial)\\b") | not)'
}

@test "requests that never ended are in the log, marked, and nothing is shrunk" {
    recorded hang
    fails_with 1 hang
    holds '.findings | .failures[0].kind == "hang" and .shrink == null and (.bug_report | test("no answer") and test("SUSPENDED"))'
    awk -F, -v offset="$(jq '.errors[0].offset // 0' out)" \
        '$7 == 115 && $4 == offset && $6 >= 1e9 {found = 1} END {exit !found}' "$RECORDS/hang.csv"
}

@test "a reset is refused while another disk of the controller is mounted, or only open" {
    needs_scsi_debug
    for use in 'mounted:mounted on' 'read:sleep'; do
        recorded "beside-${use%:*}"
        fails_with 3 in-use
        says "${use#*:}"
    done
    recorded partition
    fails_with 2 usage
    [ "$(<"$RECORDS/resets.before")" = 0 ]
}

@test "resets reach the driver, each recovery is timed, and their traces in the log are no trouble" {
    needs_scsi_debug
    for name in device device-raw; do
        recorded $name
        if on_kernel 5.10 6.1; then
            exits 0
        else # since Linux 6.4 scsi_debug forgets its commands at a device reset too
            fails_with 1 suspect
            holds '[.events[] | select(.harmless | not).kind] | unique == ["timeout"]'
        fi
        holds '.findings | .zeroes > 0 and (.resets | length == 2 and all(.recovered_ns > 0))'
    done
}

@test "commands that a controller reset loses are timeouts, which are trouble" {
    needs_scsi_debug
    recorded controller
    fails_with 1 suspect
    holds '.findings | .damage == [] and (.bug_report | test("Failure: .*timeout")) and any(.resets[]; .recovered_ns > 2e10)'
    holds "(.findings.resets | length) + 1 == $(<"$RECORDS/resets.after")" # with the one at rest
}
