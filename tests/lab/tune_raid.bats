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
    # shellcheck disable=SC2016 # jq's
    holds '($rates[0] | .tuned >= 0.9 * .best) or (.summary | any(test("[Nn]oise could hide|time ran out")))' \
        --slurpfile rates "$RECORDS/raid5-pair.rates"
}
