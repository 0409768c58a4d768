#!/usr/bin/env bats
load helpers

setup_file() {
    cc -O2 -o "$BATS_FILE_TMPDIR/stale_sectors" "$BATS_TEST_DIRNAME/stale_sectors.c"
    boot_lab --with "$BATS_FILE_TMPDIR/stale_sectors"
}

cuts() { seq "$(repeats 2 7 50)"; }

@test "with flushes and FUA honoured, no cut loses anything" {
    for n in $(cuts); do
        recorded "honest-$n-writes"
        exits 1
        recorded "honest-$n"
        exits 0
        holds '.findings | .verdict == "kept" and .acknowledged >= 1024 and .lost == 0 and .damage == []'
    done
}

@test "with them dropped, every cut loses just the ranges that another reader finds" {
    for n in $(cuts); do
        recorded "lying-$n"
        fails_with 1 damage
        holds '.findings | .verdict == "failed" and .lost > 0 and .damaged_in_flight <= 64 and
            (.lost + .damaged_in_flight) * 4096 == ([.damage[].length] | add)'
        jq -r '.findings.damage[] | "\(.offset) \(.length)"' out |
            awk 'NR > 1 && $1 != end {print start, end - start} NR == 1 || $1 != end {start = $1}
                 {end = $1 + $2} END {print start, end - start}' | diff - "$RECORDS/lying-$n.stale"
    done
}

@test "a check sends no write, discard or flush, even with --destroy" {
    recorded text
    exits 1
    says "does not keep what it acknowledged"
    fits_80_columns
    [ "$(wc -l <"$RECORDS/check.writes")" -ge 2 ]
    [ "$(uniq "$RECORDS/check.writes" | wc -l)" -eq 1 ]
}

@test "another disk under the name is not said to have lost anything" {
    recorded other-disk
    fails_with 2 journal
    says "holds nothing of this journal's run"
    holds '.findings.lost == null'
}

@test "a journal is refused on the target's disk, by whatever way it lies there" {
    recorded apart
    exits 0
    holds '.warnings == []'
    for name in sibling volume loop; do
        recorded "$name"
        fails_with 3 journal
    done
    recorded redirected
    exits 3
    says "on the same disk"
}

@test "RAID5 keeps all through a cut, and shows its write hole once it lacks a member" {
    only_when_full
    ! on_kernel newest || skip "Linux 7 hangs for ever when a second member of RAID5 vanishes under writes"
    recorded whole-array
    exits 0
    holds '.findings.verdict == "kept"'
    jq -se 'all(.[].findings; .reverted == 0) and any(.[]; .findings.damaged_at_rest > 0 and
        any(.summary[]; contains("write hole")))' "$RECORDS"/degraded-array-*[0-9].out
}
