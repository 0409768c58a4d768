#!/usr/bin/env bats
load tune

setup_file() { boot_tune --clock virtual; }

@test "a short queue under RAID5 is undone, on one member and on all" { regained reads-{member,members}; }

# Under writes md gathers stripes in waves, whose rate wanders by as much as these settings move it.
@test "bad values on RAID5 itself are undone, or tune says that it may have missed a gain" {
    recorded raid5-pair
    exits 0
    diff /dev/null "$RECORDS/raid5-pair.diff"
    echo "# raid5-pair: $(<"$RECORDS/raid5-pair.rates")" >&3
    file_holds "$RECORDS/raid5-pair.rates" '.tuned > 0.9 * .planted'
    jq -e '.tuned >= 0.9 * .best' "$RECORDS/raid5-pair.rates" ||
        holds '.summary | any(test("[Nn]oise could hide|time ran out"))'
}
