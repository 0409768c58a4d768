#!/usr/bin/env bats
# verify, stress and scan on files. Faults are planted with dd.
load helpers

stamped() { # MIB [OPTION]...
    truncate -s "$1M" disk
    strata verify disk --destroy --write-only "${@:2}"
    exits 0
}

plant() { # SOURCE FROM_SECTOR TO_SECTOR SECTORS
    dd if="$1" of=disk bs=512 skip="$2" seek="$3" count="$4" conv=notrunc status=none
}

flip() { # OFFSET MASK
    local byte
    byte=$(od -An -tu1 -j "$1" -N 1 disk)
    printf '%b' "\\0$(printf %o $((byte ^ $2)))" |
        dd of=disk bs=1 seek="$1" conv=notrunc status=none
}

damage_is() { holds "[.findings.damage[] | [.offset / 512, .length / 512, .kind]] == $1"; }

# Runs the command that the last result gave as this finding.
follow() { eval "$(jq -r ".findings.$1" out) --json"; }

@test "verify passes a sound file on every backend, and each reads the others' stamps" {
    truncate -s 3M disk
    for backend in readwrite direct libaio io_uring posixaio; do
        needs_backend $backend
        strata verify disk --destroy --backend $backend --depth 3 --threads 2 --record 64K \
            --passes 2 --json
        exits 0
        holds '.findings | .checked_bytes == 6291456 and .damage == [] and .complete'
        strata verify disk --check-only --json
        exits 0
        holds '.findings.pass == 2'
    done
}

@test "each planted fault is found, with its kind and place" {
    stamped 4 --seed 11
    cp disk other-run
    stamped 4 --seed 12
    cp disk first-pass
    stamped 4 --seed 12
    cp disk good
    flip $((100 * 512 + 77)) 8
    plant good 400 200 8
    plant good 200 400 8
    plant first-pass 2040 2040 16 # across two records
    plant other-run 3000 3000 1
    plant /dev/zero 0 5000 3
    dd if=first-pass of=disk bs=256 skip=12001 seek=12001 count=5 conv=notrunc status=none # torn
    cp disk before

    strata verify disk --check-only --json
    fails_with 1 damage
    damage_is '[[100, 1, "corrupt"], [200, 8, "misplaced"], [400, 8, "misplaced"],
        [2040, 16, "stale"], [3000, 1, "stale"], [5000, 3, "blank"],
        [6000, 1, "corrupt"], [6001, 2, "stale"]]'
    holds '.findings.damage | all(.retry == "same") and .[0].bits == 1 and
        .[0].differences[0].offset == 51277 and .[1].belongs_at == 204800 and
        .[3].from_run == "12" and .[3].from_pass == 1 and .[4].from_run == "11"'
    holds '.findings.real_capacity_bytes == null'
    cmp disk before

    strata verify disk --check-only
    says 'bit 3 of byte \+77'
    says 'belongs at 204,800'
    says 'from pass 1'
    fits_80_columns
}

@test "a run or a last pass that was lost entirely does not pass" {
    stamped 1 --seed 1
    cp disk old
    stamped 1 --seed 1 --json
    cp old disk
    follow check
    exits 1
    damage_is '[[0, 2048, "stale"]]'
    strata verify disk --check-only --seed 2 --json
    damage_is '[[0, 2048, "stale"]]'
    strata verify disk --check-only --passes 2 --json
    damage_is '[[0, 2048, "stale"]]'
}

@test "the stamp is written as the fixture has it, and the fixture checks" {
    head -c 2048 "$ROOT/tests/fixtures/stamp-v1.bin" >fixture
    strata verify fixture --check-only --backend readwrite --json
    exits 0
    holds '.findings | .run == "81985529216486895" and .pass == 3 and .checked_bytes == 2048'
    truncate -s 2048 disk
    strata verify disk --destroy --seed 81985529216486895 --passes 3 --backend readwrite
    head -c 2048 "$ROOT/tests/fixtures/stamp-v2-alone.bin" | cmp - disk
    truncate -s 1M large
    strata verify large --destroy --backend readwrite
    (($(gzip -c large | wc -c) > 1048576 * 90 / 100))
}

@test "a target whose end keeps nothing is given its usable size, and stray damage is not" {
    stamped 16
    cp disk good
    plant /dev/zero 0 100 8
    plant /dev/zero 0 32000 768
    strata verify disk --check-only --json
    holds '.verdict == "fail" and .findings.real_capacity_bytes == null'
    plant /dev/zero 0 6001 26767
    plant good 32700 32700 68 # as from a cache
    strata verify disk --check-only --json
    holds '.findings.real_capacity_bytes == 6001 * 512'
    cp good disk # every later sector is the last real one
    perl -e 'open F, "+<disk"; seek F, 4193792, 0; read F, $s, 512; seek F, 4194304, 0; print F $s x 24576'
    strata verify disk --check-only --json
    holds '.findings.real_capacity_bytes == 4194304'
}

@test "a target without stamps, or with stamps of a later version, is explained" {
    make_file disk 1
    strata verify disk --check-only --json
    fails_with 1 unstamped
    printf 'STRATA\3\0' | dd of=disk conv=notrunc status=none
    strata verify disk --check-only --json
    fails_with 4 unsupported
}

@test "nothing is written without consent, or outside the range" {
    make_file disk 3
    cp disk before
    for command in verify "stress --time 100ms"; do
        # shellcheck disable=SC2086
        strata $command disk --json
        fails_with 3 consent
        # shellcheck disable=SC2086
        strata $command disk --destroy --dry-run
        exits 0
    done
    cmp disk before
    strata verify disk --destroy --offset 1M --length 1028K
    exits 0
    strata stress disk --destroy --offset 1M --length 1028K --time 50ms
    exits 0
    cmp -n 1M disk before
    cmp -i 2052K disk before
}

@test "a tail that is no whole sector is checked, or else reported" {
    head -c 1000100 /dev/zero >disk
    strata verify disk --destroy --backend readwrite --json
    holds '.findings.checked_bytes == 1000100'
    [ "$(stat -c %s disk)" -eq 1000100 ]
    flip 1000099 1
    strata verify disk --check-only --backend readwrite --json
    holds '.findings.damage | length == 1 and .[0].differences[0].offset == 1000099'
    strata verify disk --check-only --json
    holds '.findings.damage != [] or any(.warnings[]; .code == "skipped")'
}

@test "--max-errors stops there, and the printed command finds the rest" {
    mkdir "it's here"
    cd "it's here"
    stamped 2
    for sector in 10 20 30 3000; do flip $((sector * 512)) 1; done
    mv disk "./-a \$disk's"
    strata verify "./-a \$disk's" --check-only --max-errors 2 --depth 1 --json
    exits 1
    damage_is '[[10, 1, "corrupt"], [20, 1, "corrupt"]]'
    follow resume
    damage_is '[[30, 1, "corrupt"], [3000, 1, "corrupt"]]'
}

@test "an interrupted verify resumes where it stopped" {
    truncate -s 4M disk
    launch_writer disk verify disk --destroy --passes 1000000 --record 16K --json
    reap TERM
    exits 143
    holds '.findings | .damage == [] and (.complete | not)'
    jq '.findings.resume |= sub("--passes [0-9]+"; "--passes 1")' out >edited
    mv edited out
    follow resume
    exits 0
    strata verify disk --check-only
    exits 0
}

@test "memory stays bounded however many places are bad" {
    stamped 16
    perl -e 'open F, "+<disk"; for (0 .. 16383) { seek F, $_ * 1024, 0; print F "x" }'
    strata verify disk --check-only --json
    warns unlisted
    holds '.findings | (.damage | length) == 10000 and .damaged_bytes.corrupt == 16384 * 512'
}

@test "stress passes on a file and in a directory, and leaves nothing behind" {
    truncate -s 1M disk
    strata stress disk --destroy --time 100ms --depth 64 --json
    exits 0
    holds '.findings | .checked_requests > 0 and .damage == [] and .complete'
    strata verify disk --check-only --json
    fails_with 2 usage
    mkdir place
    strata stress place --size 8M --time 100ms --backend readwrite
    exits 0
    fits_80_columns
    strata verify place --size 2M
    exits 0
    [ -z "$(ls -A place)" ]
}

@test "stress catches another writer, and prints the seed and the history" {
    truncate -s 1M disk
    launch_writer disk stress disk --destroy --time 2m --seed 4242 --max-errors 1 -o result
    # Any sooner, the guard would refuse the file. Through the page cache, Linux would fail a flush.
    while kill -0 "$PID" 2>/dev/null; do
        dd if=/dev/zero of=disk bs=32K seek=16 count=1 oflag=direct conv=notrunc status=none
    done
    reap
    exits 1
    says 'seed was 4242'
    says 'History of offset'
    sed -i '/^strata stress/d' out # a command is not wrapped
    fits_80_columns
    cp result out
    holds '.findings.damage[0] | .offset >= 524288 and .offset + .length <= 557056'
}

@test "a file that shrinks in mid-run fails the run" {
    truncate -s 1T disk
    launch scan disk --record 4K --json --log log
    await has_lines log 2
    truncate -s 1M disk
    reap
    fails_with 1 vanished
    holds '.findings | .checked_bytes > 0 and .damage == [] and .resume != null'
}

@test "scan reads everything, draws a map, and writes an empty list for a sound file" {
    make_file disk 3
    echo 5 >bad
    strata scan disk --badblocks bad --block-size 1K -o result
    exits 0
    says 'Surface'
    fits_80_columns
    [ ! -s bad ]
    cp result out
    holds '.findings.checked_bytes == 3145728 and .measurements[0].bytes == 3145728'
    cp disk before
    strata scan disk --badblocks ./disk
    exits 3
    cmp disk before
}

@test "arguments that make no sense are refused" {
    truncate -s 1M disk
    while read -r -a words; do
        strata "${words[@]}" --json
        fails_with 2 usage
    done <<'END'
verify disk --destroy --write-only --check-only
verify disk --destroy --resume-write 4K
verify disk --destroy --seed 1 --pass 1 --resume-write 2M
verify disk --destroy --backend null
verify disk --destroy --backend all
verify disk --destroy --record 1000 --backend readwrite
verify . --write-only
scan .
scan /dev/zero --length 1M
scan disk --block-size 4K
scan disk --badblocks bad --block-size 3K
END
    cmp -n 1M disk /dev/zero
}

@test "no false alarm in ten million checked requests" {
    [ -n "${FULL:-}" ] && [ -z "${SANITIZED:-}" ] || skip "a long case: make check-cli FULL=1"
    local backends=(auto libaio direct readwrite) records=(256K 16K 4K) checked=0 seed=0
    truncate -s 1M disk
    while ((checked < 10000000)); do
        strata stress disk --destroy --depth 64 --threads 4 --time 2 --seed $((++seed)) \
            --backend "${backends[seed % 4]}" --record "${records[seed % 3]}" --json
        exits 0
        checked=$((checked + $(jq .findings.checked_requests out)))
    done
    echo "# $checked reads, $seed seeds" >&3
}

@test "--log has every request of a verify" {
    head -c 1M /dev/zero >logged
    strata verify logged --destroy --record 256K --log log.csv
    exits 0
    [ "$(cut -d, -f3,5 log.csv | grep -c '^write,262144$')" = 4 ]
    [ "$(cut -d, -f3,5 log.csv | grep -c '^read,262144$')" = 4 ]
}
