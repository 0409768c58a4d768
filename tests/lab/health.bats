#!/usr/bin/env bats
load helpers

setup_file() {
    # An NVMe drive that calls itself unreliable, and works.
    export LAB_QEMU_ARGS="-drive if=none,id=worn,format=raw,file=null-co://,file.size=4194304,file.read-zeroes=on"
    LAB_QEMU_ARGS+=" -device nvme,serial=worn,drive=worn,addr=16,smart_critical_warning=4"
    boot_lab --with smartctl
}

@test "SMART on EIDE and AHCI agrees with smartctl" {
    for name in IDE SATA; do
        recorded $name
        exits 0
        holds '.findings.status == "good"'
        # shellcheck disable=SC2016 # a variable of jq's
        holds '[.findings.attributes[] | [.id, .raw]] | length > 3 and
               . == [$peer[0].ata_smart_attributes.table[] | [.id, .raw.value]]' \
            --slurpfile peer "$RECORDS/smartctl-$name.out"
    done
    recorded twin
    holds '.findings | .status == "good" and .serial == "LAB-sata"'
}

@test "the NVMe log agrees with smartctl" {
    recorded NVME
    exits 0
    holds ".findings.temperature_c == $(jq .temperature.current "$RECORDS/smartctl-NVME.out")"
}

@test "SCSI log pages" {
    recorded debug
    exits 0
    holds '.findings | .status == "good" and .temperature_c == 38'
}

@test "no SMART is unavailable, with the reason" {
    for pair in 'SAS:no log pages' 'MEGARAID:verdict is missing' 'loop:no SMART' 'off:no SMART data'; do
        recorded "${pair%%:*}"
        fails_with 4 no-health
        holds '.findings.status == "unavailable"'
        says "${pair#*:}"
    done
    recorded still-off
    says 'Read SMART Data failed'
}

@test "a MegaRAID card tells of itself, its array and its drive, whose serial smartctl bears out" {
    local serial
    serial=$(jq .serial_number "$RECORDS/card-peer.out")
    for name in MEGARAID card-raid; do
        recorded $name
        holds '.findings.card | (.model | test("9260-8i")) and .serial == "QEMU123456" and
               .cache_bytes == 512 * 1048576 and .battery == "none" and .level == "raid0" and
               .members == 1 and .state == "optimal" and .write_policy == "write-through"'
        holds "[.findings.card.drives[] | [.slot, .serial, .member]] == [[\"0\", $serial, true]]"
    done
    holds '.findings.declared | .source == "card" and .chunk_bytes == null'
    recorded card-text
    fits_80_columns
    recorded card-nodes
    never_says strata
}

@test "a worn drive behind a card is named by its slot and serial number" {
    for name in card-worn card-worn-scan; do
        recorded $name
        holds '.verdict == "suspect" and (.summary[-1] | test("slot 0 .*serial LAB-megaraid"))'
    done
}

@test "the last self-test is read from the drive's log" {
    recorded SATA
    holds '.findings.self_test == null'
    recorded self-tested
    holds '.findings | .status == "good" and (.self_test | test("^short: Completed without error"))'
}

@test "each member of an array is asked, and a missing one is a warning" {
    recorded array
    holds '.findings | .status == "good" and [.members[].status] == ["good", "good", "good", "good"]'
    holds '.verdict == "pass" and [.checks[].name] == ["drives", "arrays"]'
    recorded array-text
    fits_80_columns
    recorded degraded
    holds '.findings | .status == "warning" and (.members | length) == 3'
    holds '.status == "ok" and .verdict == "suspect" and (.summary[-1] | test("^SUSPECT.*degraded"))'
}

@test "of several targets each has its verdict, and one that cannot tell is named by its serial" {
    recorded several
    fails_with 4 no-health
    holds '[.findings.targets[].verdict] == ["pass", "pass", "inconclusive"] and
           .verdict == "inconclusive" and .errors[0].target == 2'
    recorded several-text
    says 'serial LAB-sas'
    fits_80_columns
}

@test "a suspended disk is left so, unless --wake is given" {
    recorded asleep
    fails_with 4 no-health
    recorded still-asleep
    says suspended
    recorded woken
    holds '.findings.status == "good"'
}

@test "--health reports what a run changed" {
    recorded around
    exits 0
    does_not_warn health
    holds '.findings.health[0].changes[] | select(.name == "data-written") |
           (.after - .before - 8 * 1048576 | fabs) <= 512000'
}

@test "with --health, a drive that calls itself failing makes a burn-in suspect, but no measurement" {
    recorded worn-scan
    exits 0
    recorded worn-scan-health
    exits 1
    holds '.verdict == "suspect" and (.summary[-1] | test("^SUSPECT.*serial worn"))'
    recorded worn-seek-health
    exits 0
    warns health
}
