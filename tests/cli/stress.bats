#!/usr/bin/env bats
# stress for driver bugs, as far as files show it: --op, --shrink, and replaying a checked trace.
load helpers

TRACE=$ROOT/tests/fixtures/checked-trace-v1.csv

@test "scattered buffers carry the right bytes through each backend, and --op narrows the mix" {
    truncate -s 2M disk
    for backend in readwrite direct libaio io_uring; do
        [ $backend = readwrite ] || has_backend $backend || continue
        strata replay "$TRACE" disk --destroy --backend $backend --json
        exits 0
        holds '.verdict == "pass" and (.findings | .writes == 2 and .scattered == 2 and .fua_writes == 1)'
        # Each sector's stamp has its own offset, whichever piece it came from.
        for offset in 262144 266240 278016; do
            [ "$(od -An -tx1 -j $((offset + 9)) -N2 disk | tr -d ' ')" = \
                "$(printf %02x%02x $((offset >> 8 & 255)) $((offset >> 16)))" ]
        done
        truncate -s 0 disk
        truncate -s 2M disk
    done
    strata stress disk --destroy --time 300ms --op write --json
    exits 0
    holds '.findings | .writes > 0 and .scattered + .fua_writes + .zeroes + .discards == 0'
}

@test "options that cannot be met are refused before anything is written" {
    make_file disk 1
    cp disk before
    echo precious >notes
    refused() { strata "${@:3}" --destroy --json && fails_with "$1" "$2" && cmp disk before; }
    refused 4 unsupported stress disk --resets device
    refused 2 usage stress disk --reset-count 3
    refused 2 usage stress disk --op read
    refused 2 usage stress disk before --shrink trace
    refused 2 usage stress disk --shrink trace --max-errors 5
    refused 3 output stress disk --shrink notes
    refused 3 output stress disk --shrink disk
    cp "$TRACE" kept
    refused 3 output stress disk --log kept
    refused 4 backend stress disk --op zero --backend readwrite
    refused 2 range replay "$TRACE" disk --length 128K
    refused 2 usage replay "$TRACE" disk --scale
    { cat "$TRACE"; echo controller-reset,0,0,0,0,1,0; } >resetting
    refused 3 consent replay resetting disk
    sed 's/version 1/version 2/' "$TRACE" >later
    refused 2 trace replay later disk
    sed 's/^flush/flash/' "$TRACE" >mistyped
    refused 2 trace replay mistyped disk
    says 'line 5'
    strata replay "$TRACE" disk --json
    fails_with 3 consent
    [ "$(<notes)" = precious ]
}

@test "a checked trace reads the same as a spreadsheet saves it" {
    truncate -s 1M disk
    { printf '\357\273\277'; sed '1d; s/,/;/g; s/$/\r/; s/write/Write/' "$TRACE"; echo; } >saved
    strata replay saved disk --destroy --json
    exits 0
    holds '.findings | .trace_format == "checked" and .writes == 2 and .checked_bytes == 163840'
}

@test "a run that passes has no bug report, and saves no trace" {
    truncate -s 1M disk
    strata stress disk --destroy --time 300ms --shrink trace --json
    exits 0
    holds '.findings | .shrink == null and .bug_report == null and .failures == [] and .resets == []'
    [ ! -e trace ]
}
