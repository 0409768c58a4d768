#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq's variables
load helpers

setup_file() { only_when_full && boot_lab --clock virtual --file "$BATS_TEST_DIRNAME/accept.library"; }

@test "nothing is written that only shows the target's stamps, or has its name or its serial number" {
    for gone in moved member looped copied path twin; do
        [[ $gone != path && $gone != twin ]] || needs_scsi_debug
        recorded $gone
        fails_with 3 resume
        says 'nothing here is shown to be'
        cmp "$RECORDS/$gone-before.out" "$RECORDS/$gone-after.out"
    done
}

@test "a disk with no serial number is known by its stamps once it has been unplugged" {
    recorded returned
    exits 0
    holds '.targets[0].path == "/dev/bare"'
}

@test "disks are found by their serial numbers, and keep their first reading of health" {
    needs_scsi_debug
    recorded replugged
    exits 0
    holds '[.targets[].serial] == [$was[0].targets[].serial] and
        [.targets[].path] == ([$was[0].targets[].path] | reverse)' --slurpfile was "$RECORDS/unplugged.json"
    holds 'all(.findings.health[]; .before.temperature_c == 5 and .after.temperature_c > 5)'
}

@test "a kill in the midst of a long pass costs under a minute" {
    file_holds "$RECORDS/legs-killed.json" '.checkpoint.targets[0].exercise.course.offset |
        . > 0 and . <= $written and ($written - .) / 65536 * 0.9 < 40' --argjson written "$(<"$RECORDS/legs-written")"
    recorded legs
    exits 0
    holds '.findings.checked_bytes == 4194304'
}

@test "a kill in md's check, or in raid, costs under a minute" {
    repeated_s=$((($(<"$RECORDS/check-reached") - $(<"$RECORDS/check-resumed") / 2) / 30))
    echo "# md's check repeats $repeated_s s" >&3
    [ "$(<"$RECORDS/check-resumed")" -gt 0 ]
    [ "$repeated_s" -ge 0 ]
    [ "$repeated_s" -lt 60 ]
    # Timings that were taken again would differ.
    file_holds "$RECORDS/raid-2.json" '$first[0].checkpoint.targets[0].tape as $was | .checkpoint.targets[0].tape |
        ($was | length) > 1000 and . != $was and startswith($was)' --slurpfile first "$RECORDS/raid-1.json"
    file_holds "$RECORDS/array.json" '.verdict == "pass" and
        ([.checks[] | select(.outcome == "pass").name] | contains(["parity", "raid/member-reads", "raid/member-writes"]))'
}
