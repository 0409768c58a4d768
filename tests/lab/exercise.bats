#!/usr/bin/env bats
load helpers

setup_file() { boot_lab --with badblocks --with dumpe2fs; }

damage_is() { holds "[.findings.damage[] | [.offset / 512, .length / 512, .kind]] == $1"; }

stress_passed() {
    recorded "stress-$1-$2"
    exits 0
    holds '.findings | .checked_requests > 0 and .damage == [] and .complete'
}

raw_passed() {
    stress_passed "$1" raw
    recorded "verify-$1-raw"
    exits 0
    recorded "verify-$1-block"
    exits 0
    holds '.findings.checked_bytes == 4194304'
    does_not_warn cached
}

@test "stress passes on SAS, on NVMe and on 4K sectors" {
    for name in SAS NVME DISK4KN; do stress_passed $name auto; done
}

@test "stress keeps to the segments that megaraid_sas survives, and says so there alone" {
    stress_passed MEGARAID auto
    holds 'any(.warnings[]; .code == "segments")'
    recorded stress-SAS-auto
    does_not_warn segments
}

@test "stress passes through SCSI and NVMe commands, and the block layer reads what they wrote" {
    for name in SAS NVME; do raw_passed $name; done
}

@test "the same on the other controllers" {
    only_when_full
    for name in IDE SATA SCSI MEGARAID VSCSI DISK4KN; do
        stress_passed $name auto
        raw_passed $name
    done
}

@test "medium errors are narrowed to their sectors" {
    for name in scan raw verify; do
        recorded medium-$name
        fails_with 1 io
        damage_is '[[4099, 5, "unreadable"]]'
        holds '.findings.checked_bytes == 8388608'
    done
}

@test "the list of bad blocks is that of badblocks, and mke2fs takes it" {
    recorded few-scan
    damage_is '[[20001, 20, "unreadable"]]'
    for name in list peer filesystem; do
        recorded few-$name
        [ "$(xargs <out)" = "2500 2501 2502" ]
    done
}

@test "failed writes are narrowed too, and are not called corruption" {
    recorded few-verify
    fails_with 1 io
    damage_is '[[20001, 20, "unreadable"]]'
    holds '[.findings.unwritable[] | .offset / 512, .length / 512] == [20001, 20]'
}

@test "20 TB of dead disk are crossed, with exact ends" {
    recorded dead
    exits 1
    damage_is '[[2051, 39999995901, "unreadable"]]'
    warns presumed
    holds 'any(.errors[]; .code == "limit") and .measurements[0].device.read_ios < 1000'
}

@test "a slow region is listed and drawn" {
    recorded slow
    exits 0
    holds 'any(.findings.slow[]; .offset <= 4194304 and .offset + .length >= 6291456)'
    holds '.views[] | select(.kind == "map") | .legend[.cells[4194304 / .cell_bytes]].name == "slow"'
}

@test "dropped writes are stale, also with the same seed and through the page cache" {
    for name in dropped dropped-cached; do
        recorded $name
        fails_with 1 damage
        damage_is '[[0, 4096, "stale"]]'
        holds '.findings.damage[0] | .from_run == "1" and .from_pass == 1'
    done
    recorded dropped-stress
    fails_with 1 damage
    holds '.findings | all(.damage[]; .kind == "stale") and .history[0].requests != []'
}

@test "corruption in flight is found, also where the written buffer was changed with it" {
    recorded corrupt-read
    damage_is '[[0, 1, "corrupt"], [8, 1, "corrupt"], [16, 1, "corrupt"]]'
    holds '.findings.damage[1].differences | length == 1 and .[0].offset == 4196 and .[0].found == 255'
    recorded corrupt-write
    damage_is '[range(4) | [. * 8, 1, "corrupt"]]'
}

@test "a device that wraps around is given its real capacity" {
    recorded wraps
    exits 1
    holds '.findings | .real_capacity_bytes == 3145728 and all(.damage[]; .kind == "misplaced")'
}

@test "a disk in use can be scanned and stressed through its filesystem, but not overwritten" {
    recorded mounted-scan
    exits 0
    recorded filesystem
    exits 0
    recorded mounted-verify
    fails_with 3 in-use
}

ends_with() { # CASE ERROR_CODE_PATTERN
    for command in verify scan stress; do
        recorded "$1-$command"
        exits 1
        holds ".errors[-1].code | test(\"$2\")"
        holds '.findings | (.complete | not) and .resume != null'
        if [ "$1" = offline ]; then
            damage_is '[]'
        elif [ $command != stress ]; then
            holds '[.findings | .damage[], .unwritable[] | .offset, .length] == [1536, 512]'
        fi
    done
}

@test "a stall is reported, and the findings are kept" { ends_with stall hang; }

@test "so is a disk that shrinks" {
    only_when_full
    ends_with shrink "vanished|no-space"
}

@test "a disk that goes offline is reported as that, and not as bad sectors" {
    only_when_full
    ends_with offline vanished
}
