#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq expands its own variables
load helpers

setup_file() { boot_lab; }

FAULTS='["md0 is degraded.*serial LAB-sata. has failed", "mirror is degraded.*serial LAB-sas. has failed",
         "mpatha has lost 1 of its 2 paths", "snap, a snapshot, is invalid", "thin-pool, a thin pool, is full"]'

# tells_each_fault JQ_LIST
tells_each_fault() {
    holds "[$1] as \$said | all(\$faults[]; . as \$fault | any(\$said[]; test(\$fault)))" --argjson faults "$FAULTS"
}

@test "a sound stack has no fault" {
    recorded list-sound
    holds 'all(.findings.disks[]; .fault == null)'
    recorded info-sound
    holds 'none(.findings.slowdowns[]; test("degraded|lost|full|invalid|offline"))'
    holds '["paths", "space in snapshots and thin pools"] - [.findings.checked[].name] == []'
    recorded health-sound
    holds 'none(.checks[]; .outcome == "suspect" or .outcome == "fail")'
}

@test "list, info and health each name every fault, and the failed disk by its serial number" {
    needs_scsi_debug
    recorded list-faulty
    tells_each_fault '.summary[]'
    holds 'any(.summary[]; test("serial LAB-sas. is offline"))'
    holds '.findings.disks[] | select(.name == "mirror") | .type == "raid1"'
    recorded info-faulty
    tells_each_fault '.summary[-6:][]'
    recorded health-faulty
    tells_each_fault '.checks[].reason'
    recorded array
    says 'SUSPECT.*LAB-sata'
    fits_80_columns
}

@test "a drive with two paths is asked once, by the one that works" {
    recorded multipath
    holds '.verdict == "suspect" and (.findings.members | length) == 1 and .findings.members[0].path != $dead' \
        --arg dead "$(cat "$RECORDS/dead-path.out")"
}

@test "health tells the member that is being rebuilt from the one to pull, until that is removed" {
    recorded rebuilding
    holds '.summary[-1] | test("LAB-ide. is being rebuilt, [0-9]+% done") and test("LAB-sata. has failed")'
    recorded rebuilt
    holds '.summary[-1] | test("^SUSPECT: md0 is complete.*LAB-sata. has failed")'
    recorded mended
    holds '.verdict == "pass"'
}

@test "health and info tell of wrong parity" {
    recorded parity
    holds '.verdict == "suspect" and (.summary[-1] | test("had " + $count + " sectors of wrong parity"))' \
        --arg count "$(cat "$RECORDS/mismatches.out")"
    recorded parity-info
    holds '(.summary[-1] | test("wrong parity")) and none(.findings.checked[]; .name == "the state of arrays")'
}

@test "without udev, list says that it does not know what unused disks hold" {
    recorded list-sound
    holds '.summary[-1] | test("need not be empty")'
}
