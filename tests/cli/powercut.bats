#!/usr/bin/env bats
# A file and a journal beside it share a disk, so the journal goes through a pipe, as to another host.
load helpers

FIXTURE=$ROOT/tests/fixtures/powercut-v1

write() { "$STRATA" powercut disk --journal - --destroy "$@" 2>err | cat >journal; }
check() { strata powercut disk --journal journal --check --json "$@"; }
is_later_than() { ((EPOCHSECONDS > $1)); }
from_fixture() { cp "$FIXTURE.bin" disk && cp "$FIXTURE.journal" journal; }

@test "a journal of version 1 is read whole, and judges its image" {
    from_fixture
    check
    exits 0
    holds '.findings | .acknowledged == 26 and .checked_bytes == 10240 and .lost == 0 and .damage == []'
    does_not_warn journal
    dd if=/dev/zero of=disk bs=512 seek=5 count=1 conv=notrunc status=none
    check
    fails_with 1 damage
    holds '.findings | .lost == 1 and .torn == 1 and
        (.damage | map([.offset, .length, .kind])) == [[2560, 512, "blank"]]'
}

@test "a journal reads alike after a terminal, an editor or a crash has been at it" {
    from_fixture
    { printf '\xef\xbb\xbfWelcome\r\n\r\n'; tr '[:lower:]' '[:upper:]' <"$FIXTURE.journal" | sed 's/ /  /; s/$/ \r\n/'; } >dos
    iconv -t UTF-16 "$FIXTURE.journal" >wide
    { cat "$FIXTURE.journal"; printf 'acknowledged 99'; head -c 4000 /dev/zero; } >crashed
    for name in dos wide crashed; do
        strata powercut disk --journal "$name" --check --json
        exits 0
        holds '.findings.acknowledged == 26'
        does_not_warn journal
    done
    strata powercut disk --journal - --check --json <journal
    holds '.findings.acknowledged == 26'
}

@test "a journal cut short anywhere claims no loss" {
    from_fixture
    local second
    second=$(head -n 2 journal | wc -c)
    for bytes in $(seq "$second" 13 "$(wc -c <journal)"); do
        head -c "$bytes" "$FIXTURE.journal" >journal
        check
        exits 0
        holds '.findings | .lost == 0 and .acknowledged + .unjournalled >= 24'
    done
    for bytes in 0 40 $((second - 5)); do
        head -c "$bytes" "$FIXTURE.journal" >journal
        check
        fails_with 2 journal
    done
}

@test "a changed line, a later version and another file are not believed" {
    from_fixture
    sed -i 's/^acknowledged 26/acknowledged 96/' journal
    check
    exits 0
    warns journal
    sed 's/^strata-powercut 1/strata-powercut 2/' "$FIXTURE.journal" >journal
    check
    fails_with 2 journal
    says "later version"
    sed 's/records 10/records 11/' "$FIXTURE.journal" >journal
    check
    fails_with 2 journal
    strata powercut disk --journal "$FIXTURE.bin" --check
    exits 2
}

@test "writes that are killed lose nothing, stay in the range, and the check writes nothing" {
    make_file disk 3
    cp disk before
    mkfifo pipe
    "$STRATA" powercut disk --journal pipe --destroy --offset 1M --length 1M --backend direct &
    exec 4<pipe
    for _ in 1 2 3 4; do read -r line <&4; echo "$line"; done >journal
    kill -KILL $!
    cat <&4 >>journal
    cmp -n 1048576 disk before
    cmp -i 2097152 disk before
    cp disk after
    check --destroy --html page.html
    exits 0
    holds '.findings | .acknowledged > 0 and .lost == 0 and .ending == "cut"'
    cmp disk after
    grep -q '<svg' page.html
}

@test "a run that ended by itself is no test of a cut, and its journal has stdout to itself" {
    make_file disk 1
    write --count 100 --sync fua
    grep -q "stopped before any cut" err
    [ "$(grep -cvE '^(strata-powercut|acknowledged|stopped) ' journal)" -eq 0 ]
    check --fail-if 'lost>0'
    exits 4
    holds '.findings | .acknowledged == 100 and .verdict == "inconclusive"'
    warns inconclusive
}

@test "an earlier run with the same seed does not pass for this one, nor a later one for a loss" {
    make_file disk 1
    write --count 300 --seed 1
    cp disk first
    mv journal first-journal
    eventually is_later_than "$EPOCHSECONDS" # a run's number tells its second
    sleep 0.02 # which the kernel counts by its ticks
    write --count 300 --seed 1
    strata powercut disk --journal first-journal --check --json
    fails_with 2 journal
    says "written again"
    cp first disk
    check
    fails_with 1 damage
    holds '.findings.lost == 256'
    says "Not one sector of this run"
}

@test "the writes end when the journal cannot be written" {
    make_file disk 1
    { "$STRATA" powercut disk --journal - --destroy -o out 2>err || echo $? >status; } | head -n 2 >/dev/null
    status=$(<status)
    fails_with 4 journal
}

@test "a journal that broke off with nothing cut is no test" {
    make_file disk 1
    { "$STRATA" powercut disk --journal - --destroy 2>err || true; } | head -n 4 >journal
    check
    exits 4
    holds '.verdict == "inconclusive" and (.findings | .verdict == "inconclusive" and
        .ending == "stopped" and .lost == 0 and .damage == [])'
}

@test "what cannot be a test is refused, and nothing is written" {
    make_file disk 1
    cp disk before
    echo precious >notes
    refused() { strata powercut "${@:3}" --json && fails_with "$1" "$2"; }
    refused 2 usage disk --destroy
    refused 2 usage . --journal /dev/null
    refused 2 usage disk --journal - --destroy
    refused 2 usage disk --journal /dev/null --destroy --sync none
    refused 2 usage disk --journal /dev/null --destroy --sync 100
    refused 2 usage disk --journal /dev/null --destroy --record 1000
    refused 2 usage disk --journal /dev/null --destroy --backend null
    refused 3 consent disk --journal /dev/null
    refused 3 output disk --journal disk --destroy
    refused 3 output disk --journal notes --destroy
    if [ "$(stat -f -c %T .)" != tmpfs ]; then
        refused 3 journal disk --journal beside --destroy
    fi
    strata powercut disk --journal /dev/null --destroy --count 256 --dry-run
    says "fill those 1 MiB, then write at most 1 MiB more"
    cmp disk before
    [ "$(<notes)" = precious ]
    [ ! -e beside ]
}

@test "a forgotten --check is named, and not only --destroy" {
    from_fixture
    strata powercut disk --journal journal --record 512 --json
    fails_with 3 consent
    says 'add --check'
}

@test "the journal of a cut is replaced only once it has been checked" {
    from_fixture
    make_file other 1
    make_memory_file 0 # as on another disk
    grep -v ^stopped journal | tee unchecked >"$IN_MEMORY"
    again() { strata powercut other --journal "$IN_MEMORY" --destroy --count 1 --json; }
    again
    fails_with 3 output
    says 'has not been checked'
    strata powercut other --journal "$IN_MEMORY" --check
    exits 2
    cmp "$IN_MEMORY" unchecked
    for _ in 1 2; do
        strata powercut disk --journal "$IN_MEMORY" --check --json
        exits 0
        does_not_warn journal
        [ "$(comm --nocheck-order -3 unchecked "$IN_MEMORY" | xargs)" = 'checked f7db0b34' ]
    done
    again
    exits 0
    again # that one stopped by itself, so nothing is to be learnt from it
    exits 0
}

@test "two runs at once do not share a journal" {
    [ -w /dev/shm ] || skip "no /dev/shm for a journal on another disk"
    truncate -s 1M first second
    journal=$(mktemp -p /dev/shm)
    "$STRATA" powercut first --journal "$journal" --destroy --time 2m >first.out 2>&1 &
    eventually has_lines "$journal" 2
    strata powercut second --journal "$journal" --destroy --count 1 --json
    kill -TERM $!
    wait $! || true
    mv "$journal" journal
    fails_with 3 output
    cmp -n 1048576 second /dev/zero
    strata powercut first --journal journal --check --json
    holds '.findings | .lost == 0 and .damage == []'
}
